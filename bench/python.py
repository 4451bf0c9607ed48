"""The Python package beside the same work in Rust, and beside the boosting libraries. It needs the wheel."""

import json
import subprocess
from functools import partial

from common import DATA, ROOT, WORK, Targets, arrays, chosen, np, pd, timed

import gannet
from boosters import PEERS, RATE, SHAPES, for_catboost

ROWS, TREES, OVERHEAD = 1_000_000, 200, 1.2


def scan(targets: Targets) -> None:
    corpus = pd.read_csv(DATA / "url/train.csv.zst", engine="pyarrow", usecols=["url", "label"])
    is_benign = corpus["label"].isin([0, "benign"])
    sides = [(is_benign, ROWS - ROWS // 100), (~is_benign, ROWS // 100)]
    column = pd.concat(corpus["url"][side].sample(count, random_state=0) for side, count in sides)
    column = column.sample(frac=1, random_state=0).reset_index(drop=True)
    urls = column.tolist()
    (WORK / "million.txt").write_text("\n".join(urls))
    rust, from_list, from_column = [], [], []
    for _ in range(5):
        output = subprocess.check_output([ROOT / "target/release/examples/scan_list", WORK / "million.txt"])
        rust.append(json.loads(output)["seconds"])
        from_list.append(timed(lambda: gannet.scan(urls))[0])
        from_column.append(timed(lambda: gannet.scan(column))[0])
    for name, seconds in (("a list", min(from_list)), ("a pandas column", min(from_column))):
        targets.at_most(
            f"scan of {name}, {seconds:.2f} s, over Rust's {min(rust):.2f} s", seconds / min(rust), OVERHEAD
        )
    valid = [
        url for url, score in zip(urls, gannet.scan(urls[:100_000])["score"], strict=False) if score >= 0
    ]
    seconds = min(timed(lambda: [gannet.score(url) for url in valid])[0] for _ in range(3))
    targets.at_most("microseconds for gannet.score", 1e6 * seconds / len(valid), 20)


def booster(learner: str, targets: Targets) -> None:
    """A million rows to fit and the same million to predict, as a row-major array."""
    data = arrays("urls", ROWS)
    x, y = data.features("train"), data.labels("train")
    same = type(data)(WORK / "urls-million")
    same.folder.mkdir(exist_ok=True)
    for name in ("train.x", "train.y", "test.x", "categorical"):
        (same.folder / name).unlink(missing_ok=True)
        (same.folder / name).symlink_to(data.folder / name.replace("test", "train"))
    settings = {**SHAPES[learner], "trees": TREES, "rate": RATE}
    model = getattr(gannet, f"{learner.capitalize()}Classifier")(**settings, random_state=0)
    rust, ours = [], []
    for _ in range(2):
        figures = same.measure(learner, **settings)
        rust.append((figures["fit"], figures["predict"]))
        ours.append(
            (timed(lambda: model.fit(x, y))[0], min(timed(lambda: model.predict(x))[0] for _ in range(3)))
        )
    rows = for_catboost(x, data.categorical) if learner == "oblivious" else x
    fit, (_, predict) = timed(lambda: PEERS[learner](rows, y, data.categorical, TREES))
    theirs = (fit, min(timed(lambda: predict(rows))[0] for _ in range(2)))
    for job, native, own, peer in zip(
        ("fit", "predict"), np.min(rust, 0), np.min(ours, 0), theirs, strict=True
    ):
        targets.at_most(f"{learner} {job}, {own:.3g} s, over Rust's {native:.3g} s", own / native, OVERHEAD)
        targets.faster(f"{learner} {job} against {PEERS[learner].__name__}", own, peer, 2)


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts, results = {"scan": scan} | {name: partial(booster, name) for name in SHAPES}, Targets()
    for part in chosen(__doc__, list(parts)):
        parts[part](results)
    results.finish()
