"""The same work on each set of vector instructions: its time, and whether the scores agree."""

import os

from common import DATA, OUTPUT, WORK, Array, Targets, fastest, gannet, main, np, pd

PATHS = ("plain", "avx2", "widest")


def agree(targets: Targets, what: str, *scan: object) -> None:
    seconds: dict[str, float] = {}
    scores: list[Array] = []
    for path in PATHS:
        os.environ["GANNET_SIMD"] = path
        seconds[path] = fastest("scan", *scan, "--format", "csv", runs=2)
        scores.append(pd.read_csv(OUTPUT, usecols=["score"])["score"].fillna(0).to_numpy())
    print(f"       {what}:", ", ".join(f"{path} {own:.2f} s" for path, own in seconds.items()))
    targets.at_most(f"{what}: the widest gap between scores", float(np.ptp(scores, axis=0).max()), 1e-5)


def urls(targets: Targets) -> None:
    agree(targets, "builtin:url", DATA / "url/test.csv.zst")


def learners(targets: Targets) -> None:
    table, model = WORK / "vectors.csv", WORK / "vectors.gannet"
    pd.read_csv(DATA / "tables/vrbancic/dataset_full.zip", nrows=10_000).to_csv(table, index=False)
    brief = {"leafwise": [], "oblivious": [], "svm": [], "knn": [], "mlp": ["--set=epochs=3"]}
    for learner, settings in brief.items():
        gannet("train", table, "-o", model, "--holdout", 0, "--learner", learner, *settings)
        rows = WORK / "vectors-scanned.csv"
        pd.read_csv(table, nrows=10_000 if learner in ("leafwise", "oblivious") else 500).to_csv(
            rows, index=False
        )
        agree(targets, learner, rows, "--model", model)


if __name__ == "__main__":
    main(__doc__, {"urls": urls, "learners": learners})
