"""Every learner as a scikit-learn classifier. The parameters are the learners' own settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._classifier import Classifier

__all__ = [
    "AdaboostClassifier",
    "BilstmClassifier",
    "CnnClassifier",
    "CostlyClassifier",
    "DdqnClassifier",
    "DepthwiseClassifier",
    "DqnClassifier",
    "GbmClassifier",
    "KnnClassifier",
    "LeafwiseClassifier",
    "LogisticClassifier",
    "LogitboostClassifier",
    "LstmClassifier",
    "MlpClassifier",
    "ObliviousClassifier",
    "StackClassifier",
    "SvmClassifier",
    "Vgg19Classifier",
    "VoteClassifier",
]


@dataclass(kw_only=True, eq=False, repr=False)
class _Trees(Classifier):
    trees: int | None = None
    depth: int | None = None
    leaves: int | None = None
    rate: float | None = None
    bins: int | None = None
    l1: float | None = None
    l2: float | None = None
    min_gain: float | None = None
    row_sample: float | None = None
    column_sample: float | None = None
    patience: int | None = None
    validation: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _FreeTrees(_Trees):
    min_rows: int | None = None
    min_hessian: float | None = None


class DepthwiseClassifier(_FreeTrees):
    """Second-order boosted trees grown by depth, as in XGBoost."""

    learner = "depthwise"


class LeafwiseClassifier(_FreeTrees):
    """Second-order boosted trees grown best leaf first, as in LightGBM."""

    learner = "leafwise"


class ObliviousClassifier(_Trees):
    """Boosted trees with one test a depth and ordered target statistics, as in CatBoost."""

    learner = "oblivious"


class GbmClassifier(_FreeTrees):
    """Friedman's gradient boosting."""

    learner = "gbm"


class AdaboostClassifier(_FreeTrees):
    """AdaBoost (SAMME)."""

    learner = "adaboost"


@dataclass(kw_only=True, eq=False, repr=False)
class LogitboostClassifier(_FreeTrees):
    """LogitBoost, on trees or on linear steps."""

    learner = "logitboost"
    weak: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class VoteClassifier(_FreeTrees):
    """A vote among `members`, which are learners' names."""

    learner = "vote"
    members: Sequence[str] | None = None
    voting: str | None = None
    weights: Sequence[float] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class StackClassifier(_FreeTrees):
    """Logistic regression on the out-of-fold probabilities of `members`."""

    learner = "stack"
    members: Sequence[str] | None = None
    folds: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _Scaled(Classifier):
    scaling: str | None = None
    preprocess: Sequence[str] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticClassifier(_Scaled):
    """Logistic regression."""

    learner = "logistic"
    l2: float | None = None
    iterations: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class KnnClassifier(_Scaled):
    """The vote of the `k` nearest rows."""

    learner = "knn"
    k: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class SvmClassifier(_Scaled):
    """A support vector machine."""

    learner = "svm"
    kernel: str | None = None
    c: float | None = None
    gamma: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _Network(_Scaled):
    hidden: Sequence[int] | None = None
    updates: int | None = None
    batch: int | None = None
    rate: float | None = None
    dropout: float | None = None
    weight_decay: float | None = None
    patience: int | None = None
    validation: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _Supervised(_Network):
    epochs: float | None = None


class MlpClassifier(_Supervised):
    """A network of dense layers."""

    learner = "mlp"


@dataclass(kw_only=True, eq=False, repr=False)
class CnnClassifier(_Supervised):
    """A convolution along the row."""

    learner = "cnn"
    filters: int | None = None
    width: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _Recurrent(_Supervised):
    units: int | None = None


class LstmClassifier(_Recurrent):
    """An LSTM that reads one column a step."""

    learner = "lstm"


class BilstmClassifier(_Recurrent):
    """An LSTM in each direction."""

    learner = "bilstm"


class Vgg19Classifier(_Supervised):
    """VGG-19, on each row laid out as an image."""

    learner = "vgg19"


@dataclass(kw_only=True, eq=False, repr=False)
class _Agent(_Network):
    discount: float | None = None
    epsilon: float | None = None


class DqnClassifier(_Agent):
    """Deep Q-learning on the imbalanced-classification game."""

    learner = "dqn"


class DdqnClassifier(_Agent):
    """Double deep Q-learning on the imbalanced-classification game."""

    learner = "ddqn"


@dataclass(kw_only=True, eq=False, repr=False)
class CostlyClassifier(Classifier):
    """An agent that reads only the columns that are worth their cost, row by row.

    `costs` gives a column's cost, as in `{"age": 3}`, or a group's cost and columns, as in
    `{"dns": (1, ["ttl", "mx"])}`; other columns are free. Without it, every column costs 1.
    `price` is the setting `lambda`. `to_detector().scan(X)` tells what each row bought.
    """

    learner = "costly"
    costs: Mapping[str, float | tuple[float, Sequence[str]]] | None = None
    price: float | None = None
    budget: float | None = None
    cap: float | None = None
    policy: str | None = None
    trees: int | None = None
    leaves: int | None = None
    hidden: Sequence[int] | None = None
    updates: int | None = None
    batch: int | None = None

    def _groups(self, names: list[str]) -> list[tuple[str, float, list[int]]] | None:
        if self.costs is None:
            return None
        groups = []
        for name, entry in dict(self.costs).items():
            cost, columns = entry if isinstance(entry, tuple | list) else (entry, [name])
            if unknown := [column for column in columns if column not in names]:
                raise ValueError(f"`costs` names columns that X lacks: {unknown}")
            groups.append((name, cost, [names.index(column) for column in columns]))
        return groups
