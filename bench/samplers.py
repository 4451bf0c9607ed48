"""The samplers beside imbalanced-learn's, on the training rows of the Vrbančič table."""

from common import THREADS, Array, Targets, arrays, chosen, np, timed

from imblearn.over_sampling import ADASYN, SMOTE
from imblearn.under_sampling import OneSidedSelection, TomekLinks

PEERS = {
    "smote": SMOTE(random_state=0),
    "adasyn": ADASYN(random_state=0),
    "tomek": TomekLinks(n_jobs=THREADS),
    "oss": OneSidedSelection(random_state=0, n_jobs=THREADS),
}


def is_tied(x: Array, row: int) -> bool:
    """Whether the row, or its nearest neighbour, has two equally near. A twin ties with the row itself."""
    for _ in ("the row", "its neighbour"):
        distances = ((x - x[row]) ** 2).sum(1)
        distances[row] = np.inf
        row, (first, second) = int(distances.argmin()), np.partition(distances, 1)[:2]
        if first in (0, second):
            return True
    return False


def main() -> None:
    targets, data = Targets(), arrays("vrbancic")
    x, y = data.features("train").astype(np.float64), data.labels("train")
    for name in chosen(__doc__, list(PEERS)):
        peer = PEERS[name]
        theirs, _ = timed(lambda: peer.fit_resample(x, y))  # noqa: B023
        ours = data.measure(name)
        targets.faster(f"{name} (in {ours['megabytes']:.0f} MB)", ours["fit"], theirs, 4)
        if name == "tomek":
            differing = np.setxor1d(peer.sample_indices_, data.output(np.uint32))
            what = f"tomek: of {len(y) - len(peer.sample_indices_)} rows removed, differing without a tie"
            targets.at_most(what, sum(not is_tied(x, row) for row in differing), 0)
    targets.finish()


if __name__ == "__main__":
    main()
