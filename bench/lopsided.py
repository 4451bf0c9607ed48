"""G-mean on the Vrbančič table at the phishing paper's three ratios, as means of three splits."""

import json

from common import DATA, Targets, chosen, gannet

RATIOS = (0.529, 0.299, 0.149)
TARGETS = {"leafwise": (0.970, 0.965, 0.960), "ddqn": (0.960, 0.955, 0.950), "mlp": None}


def settings(learner: str, ratio: float) -> list[str]:
    """With fewer minority rows, trees learn them by heart unless they are held back."""
    weights = [] if learner == "ddqn" else ["class_weights=balanced"]
    return weights + (["l2=100", "column_sample=0.4"] if learner == "leafwise" and ratio < 0.5 else [])


def main() -> None:
    targets = Targets()
    for learner in chosen(__doc__, list(TARGETS)):
        for index, ratio in enumerate(RATIOS):
            options = [f"--learner={learner}", f"--imbalance={ratio}", "--json"]
            options += [f"--set={setting}" for setting in settings(learner, ratio)]
            output = gannet("compare", DATA / "tables/vrbancic/dataset_full.zip", *options)
            [result] = json.loads(output)["results"]
            what = f"{learner} at {ratio}, fitted in {result['train_seconds']:.1f} s"
            if least := TARGETS[learner]:
                targets.at_least(what, result["g_mean"], least[index])
            else:
                print(f"       {what:<52} {result['g_mean']:.4f}", flush=True)
    targets.finish()


if __name__ == "__main__":
    main()
