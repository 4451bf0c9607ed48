"""Writes what scikit-learn, imbalanced-learn, the boosting libraries and PyTorch make of small
synthetic inputs. The Rust tests compare gannet with these files, so they need no Python."""

import copy
import json
from pathlib import Path
from typing import Any

from common import ROOT, Array, np, pd

import torch
from torch import nn

from torch_networks import images, log_loss, network, vgg19_base

REFERENCES = ROOT / "crates/gannet-learn/tests/references"
TABLES = ROOT / "crates/gannet-io/tests/tables"


def write(name: str, content: dict[str, Any], folder: Path = REFERENCES) -> None:
    def plain(value: Any) -> Any:
        values = value.detach().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)
        if values.dtype == np.float32:
            return [float(f"{number:.7g}") for number in values.ravel()]
        return values.ravel().tolist() if values.ndim else values.item()

    lines = (
        f"{json.dumps(key)}:{json.dumps(value, default=plain, separators=(',', ':'))}"
        for key, value in content.items()
    )
    (folder / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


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


def baselines() -> None:
    from scipy import stats
    from sklearn.decomposition import PCA
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    random = np.random.default_rng(3)
    normal = random.normal(size=(1000, 6))
    normal[:, 5] += 2 * normal[:, 4]
    signal = normal[:, 0] + normal[:, 1] * normal[:, 2] + 0.4 * random.normal(size=1000)
    rows = np.round(np.where([0, 1, 0, 1, 0, 0], np.exp(normal * 0.8), normal), 3).astype(np.float32)
    x, test, two, four = (
        rows[:900],
        rows[900:],
        (signal[:900] > 0).astype(int),
        np.digitize(signal[:900], [-1, 0, 1]),
    )
    content = {"x": x, "test": test, "two": two, "four": four}
    for k in (2, 7):
        content[f"knn_{k}"] = KNeighborsClassifier(k).fit(x, four).predict(test)
    content["svm_four"] = SVC(C=10, gamma=0.1, break_ties=True).fit(x, four).predict(test)
    for kernel, gamma in (("linear", 1.0), ("rbf", 0.1), ("sigmoid", 0.002)):
        machine = SVC(C=10, kernel=kernel, gamma=gamma, tol=1e-5).fit(x, two)
        content[kernel] = machine.decision_function(test).astype(np.float32)
    bent = rows.astype(float)
    for column in np.flatnonzero(np.abs(stats.skew(x)) > 0.5):
        shifted = np.maximum(bent[:, column] + 1 - x[:, column].min(), 1)
        bent[:, column] = stats.boxcox(shifted, stats.boxcox(shifted[:900])[1])
    scaled = StandardScaler().fit(bent[:900]).transform(bent)
    content["scaled"] = scaled[900:].astype(np.float32)
    content["shares"] = PCA().fit(scaled[:900]).explained_variance_ratio_
    content["projected"] = np.abs(PCA(0.9).fit(scaled[:900]).transform(scaled[900:])).astype(np.float32)
    write("baselines.json", content)


class Arranged(nn.Module):
    """Turns flat rows with each pixel's channels together into images, or back."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.view(-1, 5, 5, 2).permute(0, 3, 1, 2) if x.dim() == 2 else x.permute(0, 2, 3, 1).flatten(1)


def image_layers() -> nn.Module:
    first = [nn.Linear(7, 50), Arranged(), nn.Conv2d(2, 3, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*first, nn.Conv2d(3, 9, 3, padding=1), nn.ReLU(), Arranged(), nn.Linear(36, 1))


def vgg19() -> None:
    """Directions in which no linear function of the base's outputs varies over some payloads. The
    weights come from a formula, so the test can write the same ones as a safetensors file."""
    base, start = vgg19_base(2).double(), 0
    for layer in base:
        if isinstance(layer, nn.Conv2d):
            for parameter in layer.parameters():
                at = torch.arange(start, start := start + parameter.numel())
                spread = (
                    ((at * at % 10_007).double() / 10_007 - 0.47) * 2 * (6 / 9 / layer.in_channels) ** 0.5
                )
                parameter.data = spread.view(parameter.shape)
    random = np.random.default_rng(4)
    payloads = ["x" + "".join(random.choice(list("!0AZaz~"), length)) for length in range(24)]
    shades = np.array([np.resize(list(payload.encode()), 7500) for payload in payloads]) / 255
    outputs = base(images(torch.from_numpy(shades))).flatten(1).detach().numpy()
    directions = np.linalg.svd(np.column_stack([outputs, np.ones(len(payloads))]))[0][:, 17:]
    content = {"payloads": payloads, "beyond_span": list(directions.T)}
    write("vgg19.json", content, ROOT / "crates/gannet/tests/references")


def networks() -> None:
    torch.manual_seed(0)
    x = torch.randn(21, 7)
    content: dict[str, Any] = {"inputs": x}
    for name, sizes, outputs in (
        ("mlp", [20, 9], 3),
        ("cnn", [5], 1),
        ("lstm", [16], 1),
        ("bilstm", [16], 3),
        ("image", [], 1),
    ):
        model = image_layers() if name == "image" else network(name, 7, sizes, outputs)
        labels = torch.arange(21) % max(outputs, 2)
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
    with pd.ExcelWriter(folder / "flows.xlsx", engine="openpyxl") as workbook:
        table.to_excel(workbook, sheet_name="flows", index=False, startrow=2, startcol=1)
        workbook.sheets["flows"]["B1"] = "Flows of the week"


if __name__ == "__main__":
    metrics()
    learners()
    samplers()
    baselines()
    networks()
    vgg19()
    tables(TABLES)
