"""Writes what scikit-learn, imbalanced-learn, the boosting libraries and PyTorch make of small
synthetic inputs. The Rust tests compare gannet with these files, so they need no Python."""

import copy
import json
from pathlib import Path
from typing import Any

from common import ROOT, Array, np, pd

import torch

from torch_networks import log_loss, network

REFERENCES = ROOT / "crates/gannet-learn/tests/references"
TABLES = ROOT / "crates/gannet-io/tests/tables"


def write(name: str, content: dict[str, Any]) -> None:
    def plain(value: Any) -> Any:
        values = value.detach().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)
        if values.dtype == np.float32:
            return [float(f"{number:.7g}") for number in values.ravel()]
        return values.ravel().tolist() if values.ndim else values.item()

    lines = (
        f"{json.dumps(key)}:{json.dumps(value, default=plain, separators=(',', ':'))}"
        for key, value in content.items()
    )
    (REFERENCES / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def metrics() -> None:
    from imblearn.metrics import geometric_mean_score, make_index_balanced_accuracy, specificity_score
    from sklearn import metrics

    random = np.random.default_rng(0)
    truth = (random.random(600) < 0.3).astype(int)
    scores = np.round(1 / (1 + np.exp(1 - 2 * truth - random.normal(size=600))), 2)
    decided = (scores > 0.6).astype(int)
    rates, recalls, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    iba = make_index_balanced_accuracy(alpha=0.1, squared=True)(geometric_mean_score)
    binary = {
        "precision": metrics.precision_score(truth, decided),
        "recall": metrics.recall_score(truth, decided),
        "f1": metrics.f1_score(truth, decided),
        "specificity": specificity_score(truth, decided),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, decided),
        "g_mean": geometric_mean_score(truth, decided, average="binary"),
        "iba": iba(truth, decided, average="binary"),
        "mcc": metrics.matthews_corrcoef(truth, decided),
        "roc_auc": metrics.roc_auc_score(truth, scores),
        "pr_auc": metrics.average_precision_score(truth, scores),
        "recall_at_5_percent": recalls[rates <= 0.05].max(),
    }
    # Class 4 is never decided, class 5 is never true, and class 6 is neither.
    classes = random.integers(0, 5, 300)
    guesses = np.where(
        (random.random(300) < 0.6) & (classes != 4), classes, random.choice([0, 1, 2, 3, 5], 300)
    )
    several = {
        average: list(
            metrics.precision_recall_fscore_support(classes, guesses, average=average, zero_division=0)[:3]
        )
        for average in ("macro", "weighted")
    }
    several["accuracy"] = metrics.accuracy_score(classes, guesses)
    content = {"truth": truth, "scores": scores, "decided": decided, "binary": binary}
    write("metrics.json", content | {"classes": classes, "guesses": guesses, "several": several})


def learners() -> None:
    """Columns have few distinct values, so that binning loses nothing and the trees must agree."""
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree import DecisionTreeClassifier
    from xgboost import XGBClassifier

    random = np.random.default_rng(1)
    x = random.integers(0, 9, (900, 5)).astype(np.float32)
    signal = x[:, 0] - 0.7 * x[:, 1] + 0.15 * x[:, 2] * x[:, 3] + random.normal(size=900) * 1.5
    two, three = (signal > 4).astype(int), np.digitize(signal, [1, 5])
    weights = random.integers(2, 40, 900) / 16
    holed = np.where(random.random(x.shape) < 0.1 + 0.1 * two[:, None], np.nan, x)
    prior = float(np.average(two, weights=weights))
    shape = {"n_estimators": 8, "learning_rate": 0.3, "reg_lambda": 2, "reg_alpha": 0.5}
    plain_catboost = {"bootstrap_type": "No", "random_strength": 0}
    plain_catboost |= {"score_function": "L2", "leaf_estimation_iterations": 1, "boost_from_average": True}
    oblivious = CatBoostClassifier(1, 0.3, 4, 0, verbose=False, allow_writing_files=False, **plain_catboost)

    def fitted(model: Any, rows: Array, labels: Array, method: str = "predict_proba") -> Array:
        scores = getattr(model.fit(rows, labels, sample_weight=weights), method)(rows[:120])
        return np.asarray(scores, np.float32)

    def adaboost() -> Any:
        return AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=12, learning_rate=0.5)

    def gbm() -> Any:
        return GradientBoostingClassifier(n_estimators=8, learning_rate=0.3, max_depth=3)

    leafwise = LGBMClassifier(num_leaves=7, min_child_samples=0, min_child_weight=1, verbose=-1, **shape)
    content = {
        "x": x.astype(int),
        "missing": np.flatnonzero(np.isnan(holed)),
        "weights": weights,
        "two": two,
        "three": three,
        "xgboost": fitted(XGBClassifier(max_depth=3, base_score=prior, **shape), holed, two),
        "lightgbm": fitted(leafwise, holed, two),
        "lightgbm_unweighted": leafwise.fit(x, three).predict_proba(x[:120]).astype(np.float32),
        "catboost": fitted(oblivious, x, two),
        "gbm": fitted(gbm(), x, two),
        "gbm_three": fitted(gbm(), x, three),
        "adaboost": fitted(adaboost(), x, two, "predict"),
        "adaboost_three": fitted(adaboost(), x, three, "predict"),
        "logistic": fitted(LogisticRegression(tol=1e-10, max_iter=1000), x, two),
        "logistic_three": fitted(LogisticRegression(tol=1e-10, max_iter=1000), x, three),
    }
    write("learners.json", content)


def samplers() -> None:
    from imblearn.over_sampling import SMOTE
    from imblearn.under_sampling import TomekLinks
    from sklearn.neighbors import NearestNeighbors

    random = np.random.default_rng(2)
    labels = random.choice(3, 400, p=[0.6, 0.25, 0.15])
    x = np.round((random.normal(size=(400, 3)) + labels[:, None]) * [3000, 1000, 10] + [4e6, 0, 0])
    tomek = TomekLinks()
    tomek.fit_resample(x, labels)
    smallest = x[labels == 2]
    content = {
        "x": x.astype(int),
        "labels": labels,
        "tomek": tomek.sample_indices_,
        "smote_counts": np.bincount(SMOTE().fit_resample(x, labels)[1]),
        "class_2_neighbours": np.flatnonzero(labels == 2)[
            NearestNeighbors(n_neighbors=5).fit(smallest).kneighbors()[1]
        ],
        "strangers": (labels[NearestNeighbors(n_neighbors=5).fit(x).kneighbors()[1]] != labels[:, None]).sum(
            1
        ),
    }
    write("samplers.json", content)


def networks() -> None:
    torch.manual_seed(0)
    x = torch.randn(21, 7)
    content: dict[str, Any] = {"inputs": x}
    for name, sizes, outputs in (
        ("mlp", [20, 9], 3),
        ("cnn", [5], 1),
        ("lstm", [16], 1),
        ("bilstm", [16], 3),
    ):
        model, labels = network(name, 7, sizes, outputs), torch.arange(21) % max(outputs, 2)
        # PyTorch gives each gate two biases where one will do.
        for key, parameter in model.named_parameters():
            if "bias_hh" in key:
                parameter.requires_grad_(False).zero_()
        log_loss(model(x), labels).backward()
        learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
        content[name] = {
            "weights": torch.cat([parameter.flatten() for parameter in learned]),
            "gradient": torch.cat(
                [parameter.grad.flatten() for parameter in learned if parameter.grad is not None]
            ),
            "outputs": model(x),
        }
        for rule in ("adam", "rmsprop"):
            trained = copy.deepcopy(model)
            adam = torch.optim.AdamW(trained.parameters(), 0.003, weight_decay=0.1)
            optimizer = adam if rule == "adam" else torch.optim.RMSprop(trained.parameters(), 0.003)
            for _ in range(5):
                optimizer.zero_grad()
                log_loss(trained(x), labels).backward()
                torch.nn.utils.clip_grad_norm_(trained.parameters(), 0.05 if rule == "adam" else 1e9)
                optimizer.step()
            content[name][rule] = trained(x)
    write("pytorch.json", content)


def tables(folder: Path) -> None:
    """One small table as pandas saves it in the binary formats."""
    table = pd.DataFrame(
        {
            "bytes": [1200, 35, 7],
            "rate": [0.5, None, 1234.25],
            "service": ["http", "café", None],
            "label": ["benign", "attack", "benign"],
        }
    )
    table.to_parquet(folder / "flows.parquet", row_group_size=2)
    with pd.ExcelWriter(folder / "flows.xlsx") as workbook:
        table.to_excel(workbook, sheet_name="flows", index=False, startrow=2, startcol=1)
        workbook.sheets["flows"]["B1"] = "Flows of the week"


if __name__ == "__main__":
    metrics()
    learners()
    samplers()
    networks()
    tables(TABLES)
