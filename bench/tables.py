"""Made-up tables of awkward shapes, and one table in every format, through each interface."""

import gzip
import io
import subprocess
import sys
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from common import OUTPUT, WORK, Arrays, Targets, best, fastest, main, np, pd, run, timed

import gannet
import lightgbm
import polars as pl
import xgboost
import zstandard
from boosters import PEERS, RATE, SHAPES, auc


class Shape(NamedTuple):
    rows: int
    columns: int
    classes: int = 2
    trees: int = 50
    categories: int = 0
    zeros: float = 0.0


TABLES = {
    "small": Shape(500, 20),
    "tall": Shape(2_000_000, 8),
    "wide": Shape(3000, 2000, trees=20),
    "sparse": Shape(50_000, 400, zeros=0.95),
    "classes": Shape(15_000, 30, classes=100, trees=5),
    "categories": Shape(200_000, 12, categories=5000),
}
PEER_START = [sys.executable, "-c", "import polars, xgboost"]
MODEL = WORK / "table.gannet"


def made_up(shape: Shape) -> pl.DataFrame:
    """Classes that a few columns and their products decide, with noise."""
    draw = np.random.default_rng(0)
    if shape.categories:
        levels = np.geomspace(4, shape.categories, shape.columns)
        values = (levels * draw.random((shape.rows, shape.columns)) ** 3).astype(np.int64)
        effects = draw.normal(size=shape.categories)[values]
    else:
        values = draw.normal(size=(shape.rows, shape.columns)).round(3).astype(np.float32)
        effects = values = np.where(draw.random(values.shape) < shape.zeros, 0, values)
    telling = effects[:, : shape.columns // 2 if shape.zeros else 8]
    terms = np.hstack([telling, telling * np.roll(telling, 1, axis=1)])
    scores = terms @ draw.normal(size=(terms.shape[1], shape.classes))
    labels = (scores + draw.normal(size=scores.shape)).argmax(1)
    table = pl.DataFrame(values, schema=[f"x{index}" for index in range(shape.columns)], orient="row")
    if shape.categories:
        table = table.select(("v" + pl.all().cast(pl.String)).name.keep())
    return table.with_columns(
        label=np.where(labels == 0, "benign", np.char.add("attack", labels.astype(str)))
    )


def coded(table: pl.DataFrame) -> tuple[Any, Any, Any]:
    """What a peer makes of a table: its features, its classes, and which columns hold categories."""
    categorical = np.array([kind == pl.String for kind in table.dtypes[:-1]])
    own = [
        pl.col(name).cast(pl.Categorical(pl.Categories.random()))
        for name, kind in table.schema.items()
        if kind == pl.String
    ]
    table = table.with_columns(column.to_physical() for column in own)
    return table[:, :-1].cast(pl.Float32).to_numpy(order="c"), table[:, -1].to_numpy(), categorical


def peer_scan(model: xgboost.Booster, table: pl.DataFrame, explained: float = 0) -> None:
    """XGBoost is the faster peer at scoring. It explains that share of the rows, by the method of gannet."""
    x = coded(table)[0]
    scores = model.inplace_predict(x).reshape(len(x), -1)
    pl.DataFrame({"score": scores.max(1), "class": scores.argmax(1)}).write_ndjson(WORK / "peer.jsonl")
    if count := int(len(x) * explained):
        rows = xgboost.DMatrix(x[:count], feature_types=model.feature_types, enable_categorical=True)
        parts = model.predict(rows, pred_contribs=True, approx_contribs=True).reshape(
            count, scores.shape[1], -1
        )
        reasons = parts[np.arange(count), scores[:count].argmax(1)]
        if explained < 1:
            reasons = np.take_along_axis(reasons, np.argpartition(-reasons, 3)[:, :3], 1)
        pl.DataFrame({"reasons": reasons}).write_ndjson(WORK / "reasons.jsonl")


def train(path: Path, learner: str, trees: int) -> float:
    settings = [
        f"--set={key}={value}" for key, value in {**SHAPES[learner], "trees": trees, "rate": RATE}.items()
    ]
    return run("train", path, "-o", MODEL, "--learner", learner, "--holdout", 0, *settings).seconds


def shaped(name: str, targets: Targets) -> None:
    """The peers are timed in a running Python, with their libraries already imported."""
    shape, path = TABLES[name], WORK / "table.csv"
    table = made_up(shape._replace(rows=shape.rows * 5 // 4))
    x, y, categorical = coded(table)
    table[: shape.rows].write_csv(path)
    x, y, test, truth = x[: shape.rows], y[: shape.rows], x[shape.rows :], y[shape.rows :]
    data = Arrays(WORK / "shaped").save(x, y, test, truth, categorical)
    reading = best(lambda: coded(pl.read_csv(path)))

    for learner in ("leafwise", "depthwise"):
        what, settings = f"{name}: {learner}", {**SHAPES[learner], "trees": shape.trees, "rate": RATE}
        fit, (peer, predict) = timed(partial(PEERS[learner], x, y, categorical, shape.trees))
        batch, rust = best(partial(predict, test)), data.measure(learner, singly=1, **settings)
        targets.faster(f"{what}, fit in Rust", rust["fit"], fit, 1)
        targets.faster(f"{what}, predict in Rust", rust["predict"], batch, 1)
        targets.at_least(
            f"{what}, ROC AUC", auc(truth, data.output(np.float64)), auc(truth, predict(test)) - 0.005
        )
        model = getattr(gannet, f"{learner.capitalize()}Classifier")(
            categorical=np.flatnonzero(categorical).tolist(), **settings
        )
        targets.faster(f"{what}, fit in Python", timed(partial(model.fit, x, y))[0], fit, 1)
        targets.faster(f"{what}, predict in Python", best(partial(model.predict_proba, test)), batch, 1)
        targets.faster(f"{what}, gannet train", train(path, learner, shape.trees), reading + fit, 1)
        if isinstance(peer, lightgbm.Booster):
            peer.save_model(WORK / "peer.txt")
            theirs = best(lambda: lightgbm.Booster(model_file=WORK / "peer.txt"))
            targets.faster(f"{what}, loading", best(partial(gannet.Detector.load, MODEL)), theirs, 1, "ms")

    peer.save_model(WORK / "peer.ubj")
    booster = partial(xgboost.Booster, model_file=WORK / "peer.ubj")
    targets.faster(
        f"{name}: depthwise, loading", best(partial(gannet.Detector.load, MODEL)), best(booster), 1, "ms"
    )
    # A command cannot be as quick on a few rows as a library that is already loaded.
    start = best(lambda: subprocess.run(PEER_START, check=True)) if name == "small" else 0
    ours = fastest("scan", path, "--model", MODEL)
    findings = OUTPUT.read_text().count('"malicious"') / shape.rows
    theirs = best(lambda: peer_scan(booster(), pl.read_csv(path), min(findings, 0.999)), 2)
    targets.faster(f"{name}: gannet scan, {findings:.0%} with reasons", ours, start + theirs, 1)
    table[: min(shape.rows, 1_000_000 // shape.columns)].write_csv(path)
    ours = fastest("scan", path, "--model", MODEL, "--explain", runs=2)
    theirs = best(lambda: peer_scan(booster(), pl.read_csv(path), 1), 2)
    targets.faster(f"{name}: gannet scan --explain", ours, start + theirs, 1)


def formats(targets: Targets) -> None:
    """Each file is scored to JSON Lines. The peer reads it with Polars, and workbooks with calamine."""
    table, trees = made_up(Shape(200_000, 30)), 200
    # One row in a hundred is a threat, and only threats get reasons.
    table = pl.concat([table.filter(label="benign"), table.filter(label="attack1")[:1000]]).sample(
        fraction=1, shuffle=True, seed=0
    )
    text = table.write_csv().encode()
    attributes = "".join(f"@attribute {name} numeric\n" for name in table.columns[:-1])
    arff = f"@relation rows\n{attributes}@attribute label {{benign,attack1}}\n@data\n".encode()

    def zipped(path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("rows.csv", text)

    def writing(content: bytes) -> Callable[[Path], object]:
        return lambda path: path.write_bytes(content)

    ways: dict[str, tuple[Callable[[Path], object], Callable[[Path], pl.DataFrame]]] = {
        "csv": (writing(text), pl.read_csv),
        "csv.gz": (writing(gzip.compress(text, 6)), pl.read_csv),
        "csv.zst": (writing(zstandard.compress(text)), pl.read_csv),
        "zip": (zipped, lambda path: pl.read_csv(zipfile.ZipFile(path).read("rows.csv"))),
        "utf16.csv": (
            writing(text.decode().encode("utf-16")),
            lambda path: pl.read_csv(io.BytesIO(path.read_text("utf-16").encode())),
        ),
        "jsonl": (table.write_ndjson, pl.read_ndjson),
        "parquet": (table.write_parquet, pl.read_parquet),
        "arff": (
            writing(arff + text.partition(b"\n")[2]),
            partial(pl.read_csv, skip_rows=arff.count(b"\n"), has_header=False),
        ),
        "xlsx": (table[:20_000].write_excel, pl.read_excel),
    }
    (WORK / "rows.csv").write_bytes(text)
    train(WORK / "rows.csv", "depthwise", trees)
    booster = PEERS["depthwise"](*coded(table), trees)[0].get_booster()
    for name, (write, read) in ways.items():
        write(path := WORK / f"rows.{name}")
        theirs = best(lambda: peer_scan(booster, read(path)))  # noqa: B023
        targets.faster(f"gannet scan of rows.{name}", fastest("scan", path, "--model", MODEL), theirs, 1)
    frame, detector = pd.read_csv(WORK / "rows.csv").drop(columns="label"), gannet.Detector.load(MODEL)
    theirs = best(lambda: booster.inplace_predict(frame, validate_features=False))
    targets.faster("Detector.scan of a pandas frame", best(lambda: detector.scan(frame)), theirs, 1)


if __name__ == "__main__":
    main(__doc__, {name: partial(shaped, name) for name in TABLES} | {"formats": formats})
