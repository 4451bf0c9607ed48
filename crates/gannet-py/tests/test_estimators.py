import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import TomekLinks
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import gannet
from gannet import _native, samplers

SAMPLERS = [getattr(gannet, name) for name in samplers.__all__]
#: Smaller than the defaults, since the checks fit each learner about a hundred times.
SMALL = {
    "vote": {"trees": 10},
    "stack": {"trees": 10},
    "mlp": {"hidden": (32,), "updates": 100, "rate": 0.02},
    "cnn": {"filters": 16, "updates": 100, "rate": 0.02},
    "lstm": {"units": 16, "updates": 100, "rate": 0.03},
    "bilstm": {"units": 16, "updates": 100, "rate": 0.03},
    "dqn": {"hidden": (32,), "updates": 300, "rate": 0.01},
    "ddqn": {"hidden": (32,), "updates": 300, "rate": 0.01},
    "vgg19": {"updates": 5, "batch": 16, "hidden": (), "settings": {"side": 32, "width": 2}},
    "costly": {"trees": 40, "hidden": (16,), "updates": 300, "batch": 64},
}
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "bins, scales and random draws go by rows, not by weight"
}
UNTRAINED = {"check_classifiers_train": "a VGG-19 that learns takes too long to fit a hundred times"}


def estimator(name, **parameters):
    return getattr(gannet, f"{name.capitalize()}Classifier")(**parameters)


@pytest.mark.parametrize("name", _native.LEARNERS)
def test_scikit_learns_checks(name):
    expected = EXPECTED_FAILURES | (UNTRAINED if name == "vgg19" else {})
    results = check_estimator(
        estimator(name, **SMALL.get(name, {})), expected_failed_checks=expected, on_fail=None
    )
    assert len(results) > 40
    assert {r["check_name"]: str(r["exception"])[:300] for r in results if r["status"] == "failed"} == {}
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(expected)


@pytest.mark.parametrize("name", _native.LEARNERS)
def test_every_parameter_is_a_setting_of_its_learner(name):
    with pytest.raises(ValueError, match="the settings here are") as refusal:
        estimator(name, settings={"bogus": 1}).fit([[0], [1]], [0, 1])
    own = (
        set(estimator(name).get_params())
        - set(gannet._classifier.Classifier().get_params())
        - {"costs", "price"}
    )
    assert own <= set(str(refusal.value).split(" are ")[1].split(", "))


def test_a_fit_is_the_command_lines_and_saves_for_it(flows, command, tmp_path):
    X, y = flows
    X.assign(label=y).to_csv(tmp_path / "flows.csv", index=False)
    command("train", "flows.csv", "-o", "theirs.gannet", "--set", "trees=20", "--holdout", 0)
    model = gannet.LeafwiseClassifier(trees=20).fit(X, y)
    model.save(tmp_path / "ours.gannet")
    assert (tmp_path / "ours.gannet").read_bytes() == (tmp_path / "theirs.gannet").read_bytes()
    scores = [row["score"] for row in command("scan", "flows.csv", "--model", "ours.gannet")]
    assert list(model.classes_) == ["attack", "normal"]
    assert model.predict_proba(X)[:, 0] == pytest.approx(scores)
    assert np.array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(1)])
    assert model.feature_importances_.argmin() == 1


def test_every_container_and_layout_gives_the_same_model(flows):
    X, y = flows
    for tables in (
        [
            X,
            pl.from_pandas(X),
            pa.table(X),
            X.convert_dtypes(),
            X.astype({"service": "category", "bytes": object}),
        ],
        [
            (x := X.iloc[:, :2].to_numpy()),
            np.ascontiguousarray(x, np.float32),
            x.repeat(2, 0)[::2],
            x.astype(">f8"),
            x.tolist(),
        ],
    ):
        results = [
            gannet.ObliviousClassifier(trees=10).fit(table, y).predict_proba(table) for table in tables
        ]
        assert all(np.array_equal(result, results[0]) for result in results)


def test_unclear_labels_fit_but_need_the_threat_named_to_be_saved(flows, tmp_path):
    X, y = flows[0], flows[1].map({"attack": "left", "normal": "right"})
    with pytest.raises(ValueError, match="`positive`"):
        gannet.GbmClassifier(trees=5).fit(X, y).save(tmp_path / "model.gannet")
    detector = gannet.GbmClassifier(trees=20, positive="left").fit(X, y).to_detector()
    assert ((detector.scan(X)["verdict"] == "malicious") == (y == "left")).mean() > 0.9


def test_costs_decide_what_is_read(flows):
    X, y = flows
    costs = {"bytes": 1, "rest": (1000, ["seconds", "service"])}
    model = gannet.CostlyClassifier(costs=costs, price=0.01, trees=20, updates=400).fit(X, y)
    assert model.score(X, y) > 0.8
    rows = model.to_detector().scan(X)
    assert {purchase["group"] for bought in rows["bought"] for purchase in bought} == {"bytes"}
    assert 0 < rows["cost"].mean() <= 1


def test_pipelines_and_searches():
    X, y = make_classification(600, weights=[0.85], random_state=0)
    steps = [("scale", StandardScaler()), ("model", gannet.DepthwiseClassifier(trees=20))]
    search = GridSearchCV(Pipeline(steps), {"model__rate": [1e-4, 0.3]}, scoring="f1", cv=3, n_jobs=2).fit(
        X, y
    )
    assert search.best_params_ == {"model__rate": 0.3}
    plain, balanced = gannet.LogisticClassifier(), make_pipeline(gannet.SMOTE(), gannet.LogisticClassifier())
    assert balanced.fit(X, y).predict(X).sum() > plain.fit(X, y).predict(X).sum()


@pytest.mark.parametrize("kind", SAMPLERS)
def test_samplers_keep_containers_and_real_rows(kind, flows):
    X, y = flows
    sampler = kind()
    rows, labels = sampler.fit_resample(X, y)
    assert list(rows.columns) == list(X.columns) and labels.name == "label"
    assert (labels == "attack").mean() > (y == "attack").mean()
    assert set(rows["service"]) == set(X["service"]) and rows["bytes"].between(0, 1600).all()
    first = ~pd.Index(sampler.sample_indices_).duplicated()
    assert rows["bytes"][first].tolist() == X["bytes"].take(sampler.sample_indices_[first]).tolist()
    in_polars, _ = kind().fit_resample(pl.from_pandas(X), pl.from_pandas(y))
    assert in_polars["bytes"].to_list() == rows["bytes"].tolist()
    assert kind().fit_resample(X.iloc[:, :2].to_numpy(np.float32), y.to_numpy())[0].dtype == np.float32


def test_every_sampler_is_there_and_tomek_links_are_imbalanced_learns():
    assert {kind.method for kind in SAMPLERS} == set(_native.SAMPLERS) - {"none"}
    X, y = make_classification(800, n_features=5, weights=[0.8], flip_y=0.1, random_state=1)
    for ours, theirs in zip(
        gannet.TomekLinks().fit_resample(X, y), TomekLinks().fit_resample(X, y), strict=True
    ):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("parameters", "fitting", "error", "cause"),
    [
        ({"trees": -1}, {}, ValueError, "trees takes a number"),
        ({"preset": "fast"}, {}, ValueError, "preset"),
        ({"random_state": -1}, {}, ValueError, "Seed"),
        ({"positive": "worm"}, {}, ValueError, "worm"),
        ({"categorical": ["port"]}, {}, ValueError, "port"),
        ({}, {"sample_weight": -np.ones(600)}, ValueError, "negative"),
        ({}, {"y": ["normal"] * 600}, ValueError, "one class"),
        ({}, {"y": ["normal", None] * 300}, ValueError, "needs a label"),
        ({}, {"X": pd.DataFrame({"day": pd.date_range("2020", periods=600)})}, TypeError, "`day`"),
    ],
)
def test_bad_input_names_its_cause(flows, parameters, fitting, error, cause):
    with pytest.raises(error, match=cause):
        gannet.LeafwiseClassifier(**parameters).fit(**{"X": flows[0], "y": flows[1], **fitting})


def test_root_class_weights_lie_between_equal_and_balanced(flows):
    def share_of_attacks(weights):
        model = gannet.LogisticClassifier(class_weights=weights).fit(*flows)
        return model.predict_proba(flows[0])[:, 0].mean()

    assert share_of_attacks("equal") < share_of_attacks("root") < share_of_attacks("balanced")
