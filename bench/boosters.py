"""The boosters beside XGBoost, LightGBM, CatBoost and scikit-learn, at equal settings."""

import ctypes
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from common import THREADS, WORK, Array, Arrays, Figures, Targets, arrays, main, np, pd, timed

TREES = {"urls": 200, "vrbancic": 200, "kdd": 30}
SHAPES: dict[str, dict[str, Any]] = {
    "depthwise": {"depth": 8, "l2": 1},
    "leafwise": {"leaves": 63, "l2": 1},
    "oblivious": {"depth": 8, "l2": 3},
}
RATE = 0.1
MAX_STEP = 5
Predict = Callable[[Any], Array]


def memory(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1024 if found else float("nan")


def xgboost(x: Array, y: Array, categorical: Array, trees: int) -> tuple[Any, Predict]:
    from xgboost import XGBClassifier

    model = XGBClassifier(
        n_estimators=trees,
        max_depth=8,
        learning_rate=RATE,
        max_bin=255,
        n_jobs=THREADS,
        enable_categorical=True,
        feature_types=["c" if flag else "q" for flag in categorical],
    )
    return model.fit(x, y), model.predict_proba


def lightgbm(x: Array, y: Array, categorical: Array, trees: int) -> tuple[Any, Predict]:
    import lightgbm

    classes = int(y.max()) + 1
    settings: dict[str, Any] = {"num_leaves": 63, "learning_rate": RATE, "lambda_l2": 1, "verbose": -1}
    settings |= {"num_threads": THREADS, "objective": "binary"}
    if classes > 2:
        # Without a limit on its steps, as gannet has, LightGBM diverges on rare classes.
        settings |= {"objective": "multiclass", "num_class": classes, "max_delta_step": MAX_STEP}
    rows = lightgbm.Dataset(x, y, categorical_feature=np.flatnonzero(categorical).tolist())
    model = lightgbm.train(settings, rows, trees)
    return model, lambda rows: np.asarray(model.predict(rows, num_threads=THREADS))


def catboost(x: Any, y: Array, categorical: Array, trees: int) -> tuple[Any, Predict]:
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(
        iterations=trees,
        depth=8,
        learning_rate=RATE,
        border_count=254,
        # Like gannet, it then encodes each categorical column alone, which is also far faster.
        max_ctr_complexity=1,
        thread_count=THREADS,
        verbose=False,
        allow_writing_files=False,
        cat_features=np.flatnonzero(categorical).tolist(),
    )
    return model.fit(x, y), model.predict_proba


def for_catboost(x: Array, categorical: Array) -> Any:
    """CatBoost is fastest on columns, and takes categories only as integers or text."""
    if not categorical.any():
        return np.asfortranarray(x)
    return (
        pd.DataFrame(x)
        .astype(dict.fromkeys(np.flatnonzero(categorical), "int32"))
        .astype(dict.fromkeys(np.flatnonzero(categorical), "category"))
    )


def lightgbm_row_seconds(model: Any, rows: Array) -> float:
    """The C API's single-row fast path, less what an empty call from Python costs."""
    from lightgbm.basic import _LIB

    config, length, out = ctypes.c_void_p(), ctypes.c_int64(), (ctypes.c_double * 256)()
    width = ctypes.c_int32(rows.shape[1])
    _LIB.LGBM_BoosterPredictForMatSingleRowFastInit(
        model._handle, 0, 0, -1, 0, width, b"num_threads=1", ctypes.byref(config)
    )
    pointers = [ctypes.c_void_p(row.ctypes.data) for row in rows]
    predict, empty = _LIB.LGBM_BoosterPredictForMatSingleRowFast, _LIB.LGBM_GetLastError
    size = ctypes.byref(length)
    calls = [timed(lambda f=f: [f(config, row, size, out) for row in pointers])[0] for f in (predict, empty)]  # type: ignore[misc]
    return (calls[0] - calls[1]) / len(rows)


PEERS = {"depthwise": xgboost, "leafwise": lightgbm, "oblivious": catboost}


def run_peer(learner: str, data: Arrays, trees: int) -> Figures:
    """Runs in a process of its own, so that its peak memory is its own."""
    __import__(PEERS[learner].__name__)
    x, test, y = data.features("train"), data.features("test"), data.labels("train")
    if learner == "oblivious":
        x, test = (for_catboost(part, data.categorical) for part in (x, test))
    Path("/proc/self/clear_refs").write_text("5")
    before = memory("VmRSS")
    fit, (model, predict) = timed(lambda: PEERS[learner](x, y, data.categorical, trees))
    figures = {"fit": fit, "megabytes": memory("VmHWM") - before}
    seconds, scores = min((timed(lambda: predict(test)) for _ in range(3)), key=lambda run: run[0])
    if learner == "leafwise":
        figures["row"] = lightgbm_row_seconds(model, test[:2000])
    return figures | {"predict": seconds, "auc": auc(data.labels("test"), scores)}


def auc(labels: Array, scores: Array) -> float:
    """With several classes, each against the rest, weighted by its rows."""
    from sklearn.metrics import roc_auc_score

    scores = scores.reshape(len(labels), -1)
    if scores.shape[1] <= 2:
        return float(roc_auc_score(labels, scores[:, -1]))
    present, rows = np.unique(labels, return_counts=True)
    return float(np.average([roc_auc_score(labels == c, scores[:, c]) for c in present], weights=rows))


def libraries(name: str, targets: Targets) -> None:
    data, row = arrays(name), {}
    rows = len(data.labels("test"))
    for learner, shape in SHAPES.items():
        # CatBoost takes 20 seconds a tree on the 23 classes of KDD.
        trees = 3 if (name, learner) == ("kdd", "oblivious") else TREES[name]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            theirs = pool.submit(run_peer, learner, data, trees).result()
        ours = data.measure(learner, trees=trees, rate=RATE, **shape)
        what = f"{name}: {learner} against {PEERS[learner].__name__}"
        targets.faster(f"{what}, fit", ours["fit"], theirs["fit"], 2)
        targets.faster(f"{what}, batch", ours["predict"] / rows, theirs["predict"] / rows, 2, "us")
        our_auc = auc(data.labels("test"), data.output(np.float64))
        detail = f"{our_auc:.5f} against {theirs['auc']:.5f}"
        targets.check(f"{what}, ROC AUC", detail, our_auc >= theirs["auc"] - 0.001)
        targets.at_most(f"{what}, MB", ours["megabytes"], theirs["megabytes"])
        row[learner] = ours["row"]
        row["lightgbm"] = theirs.get("row", row.get("lightgbm"))
    for learner in [learner for learner in SHAPES if name != "kdd" or learner != "oblivious"]:
        targets.faster(f"{name}: {learner} against lightgbm, one row", row[learner], row["lightgbm"], 1, "us")


def scikit_learn(targets: Targets) -> None:
    from sklearn import ensemble

    histogram = ensemble.HistGradientBoostingClassifier(
        max_depth=5, max_leaf_nodes=None, early_stopping=False
    )
    for name, rows in (("vrbancic", None), ("urls", 100_000), ("urls", None)):
        data = arrays(name, rows)
        x, y, test, truth = (
            data.features("train"),
            data.labels("train"),
            data.features("test"),
            data.labels("test"),
        )
        contests: list[tuple[str, dict[str, Any], Any, int]] = [
            ("gbm", {"preset": "paper", "depth": 5, "min_rows": 20}, histogram, 2)
        ]
        if len(y) <= 100_000:
            contests += [
                ("gbm", {"preset": "paper"}, ensemble.GradientBoostingClassifier(), 20),
                ("adaboost", {"preset": "paper"}, ensemble.AdaBoostClassifier(), 20),
            ]
        for learner, settings, peer, times in contests:
            seconds, _ = timed(lambda: peer.fit(x, y))  # noqa: B023
            what = f"{name} {len(y)}: {learner} against {type(peer).__name__.removesuffix('Classifier')}"
            targets.faster(what, data.measure(learner, **settings)["fit"], seconds, times)
            ours = float((data.output(np.float64).reshape(-1, 2).argmax(1) == truth).mean())
            theirs = peer.score(test, truth)
            targets.check(f"{what}, accuracy", f"{ours:.4f} against {theirs:.4f}", ours >= theirs - 0.003)


def adaboost_on_bins(targets: Targets) -> None:
    """Where the cuts fall sways fifty stumps by half a point, so both also get the same cuts."""
    from sklearn.ensemble import AdaBoostClassifier

    data = arrays("urls", 100_000)
    x, y, test = data.features("train"), data.labels("train"), data.features("test")
    for column in range(x.shape[1]):
        cuts = np.unique(np.quantile(x[:, column], np.linspace(0, 1, 254)))
        x[:, column], test[:, column] = (np.searchsorted(cuts, part[:, column]) for part in (x, test))
    binned = Arrays(WORK / "urls-binned").save(x, y, test, data.labels("test"))
    binned.measure("adaboost", preset="paper")
    is_same = binned.output(np.float64).reshape(-1, 2).argmax(1) == AdaBoostClassifier().fit(x, y).predict(
        test
    )
    targets.at_least("adaboost on the same bins: agreement", float(is_same.mean()), 0.999)


def stack(targets: Targets) -> None:
    data = arrays("urls", 730_000)
    for preset in ({"preset": "paper"}, {}):
        targets.at_most(
            f"six-way stack on 730,000 rows {preset}, s", data.measure("stack", **preset)["fit"], 60
        )


if __name__ == "__main__":
    tables = {name: partial(libraries, name) for name in TREES}
    main(__doc__, {**tables, "scikit-learn": scikit_learn, "adaboost": adaboost_on_bins, "stack": stack})
