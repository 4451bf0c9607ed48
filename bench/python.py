"""The Python package beside the same work in Rust, and beside the boosting libraries. It needs the wheel."""

import json
import subprocess
from functools import partial

from common import DATA, ROOT, WORK, Targets, arrays, best, main, np, pd, timed

import gannet
from boosters import PEERS, RATE, SHAPES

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
    seconds = best(lambda: [gannet.score(url) for url in valid], 3)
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
        ours.append((timed(lambda: model.fit(x, y))[0], best(lambda: model.predict(x), 3)))
    fit, (peer, _) = timed(lambda: PEERS[learner](x, y, data.categorical, TREES))
    theirs, name = (fit, best(lambda: peer.predict(x), 2)), PEERS[learner].__name__
    jobs = zip(("fit", "predict"), np.min(rust, 0), np.min(ours, 0), theirs, strict=True)
    for job, native, own, other in jobs:
        targets.at_most(f"{learner} {job}, {own:.3g} s, over Rust's {native:.3g} s", own / native, OVERHEAD)
        targets.faster(f"{learner} {job} against {name}", own, other, 2)
    if learner == "oblivious":
        # CatBoost is fastest on columns.
        columns = np.asfortranarray(x)
        own, other = (best(lambda m=m: m.predict(columns), 5) for m in (model, peer))  # type: ignore[misc]
        targets.faster(f"{learner} predict by column against {name}", own, other, 2)


if __name__ == "__main__":
    main(__doc__, {"scan": scan} | {name: partial(booster, name) for name in SHAPES})
