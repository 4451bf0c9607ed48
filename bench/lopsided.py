"""G-mean on the Vrbančič table at the phishing paper's three ratios, as means of three splits."""

import json

from common import DATA, Targets, chosen, gannet

RATIOS = (0.529, 0.299, 0.149)
# Each learner's settings, and its targets if it has any.
LEARNERS: dict[str, tuple[list[str], tuple[float, ...]]] = {
    "leafwise": (["class_weights=balanced", "l2=100", "column_sample=0.4"], (0.970, 0.965, 0.960)),
    "ddqn": ([], (0.960, 0.955, 0.950)),
    "mlp": (["class_weights=balanced"], ()),
}


def main() -> None:
    targets = Targets()
    for learner in chosen(__doc__, list(LEARNERS)):
        settings, least = LEARNERS[learner]
        options = [f"--learner={learner}", f"--imbalance={','.join(map(str, RATIOS))}", "--json"]
        options += [f"--set={setting}" for setting in settings]
        output = gannet("compare", DATA / "tables/vrbancic/dataset_full.zip", *options)
        for index, result in enumerate(json.loads(output)["results"]):
            what = f"{learner} at {result['imbalance']}, fitted in {result['train_seconds']:.1f} s"
            if least:
                targets.at_least(what, result["g_mean"], least[index])
            else:
                print(f"       {what:<52} {result['g_mean']:.4f}", flush=True)
    targets.finish()


if __name__ == "__main__":
    main()
