"""What every estimator shares."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._detector import Detector, Path, Recipe, listed, pairs, threads
from ._examples import checked, examples, seed
from ._tables import Array

Self = TypeVar("Self", bound="Classifier")

#: The parameters that are no settings of the learner.
_OWN = {"preset", "settings", "positive", "categorical", "class_weights", "random_state", "n_jobs", "costs"}


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, BaseEstimator):
    """One of gannet's learners as a scikit-learn classifier.

    A parameter that is None keeps the learner's default, and `settings` takes any setting by its
    command-line name. `positive` names the threats among the labels, which only `save` needs, and
    only where their names do not tell. Columns of text are categories, as are those that
    `categorical` lists by name or position. NaN is a missing value.
    """

    learner: ClassVar[str]

    preset: str = "best"
    settings: dict[str, Any] | None = None
    class_weights: str | dict[Any, float] | None = None
    positive: Any = None
    categorical: Any = None
    random_state: Any = 42
    n_jobs: int | None = None

    def fit(self: Self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fits on every row. Rows with equal `groups` stay on one side of the learner's inner splits."""
        data, classes = examples(self, checked(self, X, reset=True), y)
        if sample_weight is not None:
            weights = np.asarray(sample_weight, np.float32)
            if weights.shape != data.labels.shape:
                raise ValueError(f"sample_weight has the shape {weights.shape}, and y {data.labels.shape}")
            if not weights.any():
                raise ValueError("every sample weight is zero")
            data.weights = weights
        if groups is not None:
            check_consistent_length(data.labels, groups)
            data.groups = pd.factorize(column_or_1d(groups), use_na_sentinel=False)[0].astype(np.uint64)

        settings = {key: value for key, value in self.get_params(deep=False).items() if key not in _OWN}
        settings["lambda"] = settings.pop("price", None)
        if isinstance(self.class_weights, dict):
            factors = np.array([self.class_weights.get(label, 1) for label in classes], np.float32)
            data.weights = factors[data.labels] * (1 if data.weights is None else data.weights)
        elif self.class_weights in (None, "equal", "balanced", "root"):
            settings["class_weights"] = self.class_weights
        else:
            raise ValueError("class_weights is 'equal', 'balanced', 'root', or a dictionary by label")
        label = y.name if isinstance(getattr(y, "name", None), str) else None
        given = pairs(settings | dict(self.settings or {}))
        recipe = Recipe(
            self.learner,
            self.preset,
            given,
            label,
            listed(self.positive),
            seed(self.random_state),
            threads(self.n_jobs),
        )
        native, self._order, self._doubt = _native.fit(data, recipe, self._groups(data.names))
        self._detector, self.classes_ = Detector(native), classes
        return self

    def _groups(self, names: list[str]) -> list[tuple[str, float, list[int]]] | None:
        """The groups of columns that cost something."""
        return None

    def _blocks(self, X: Any) -> list[Array]:
        check_is_fitted(self)
        X = checked(self, X, reset=False)
        if isinstance(X, np.ndarray) and not self._detector._has_categories:
            return [X]
        return self._detector._blocks(pd.DataFrame(X, copy=False), by_name=False)

    def predict_proba(self, X: Any) -> Array:
        """The learner's own probability of each of `classes_`."""
        blocks = self._blocks(X)
        result = np.empty((len(blocks[0]), len(self.classes_)))
        self._detector._native.probabilities(blocks, self._order, result.reshape(-1), threads(self.n_jobs))
        return result

    def predict(self, X: Any) -> Array:
        """The likeliest class."""
        blocks = self._blocks(X)
        codes = np.empty(len(blocks[0]), np.int64)
        self._detector._native.classes(blocks, np.argsort(self._order).tolist(), codes, threads(self.n_jobs))
        return np.asarray(self.classes_.take(codes))

    def to_detector(self) -> Detector:
        """The fitted model as a detector, which gives verdicts and reasons."""
        check_is_fitted(self)
        if self._doubt:
            raise ValueError(
                f"a detector must know the threats: {self._doubt.replace('--positive', '`positive`')}"
            )
        return self._detector

    def save(self, path: Path) -> None:
        """Writes a model file that the command line reads."""
        self.to_detector().save(path)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of importance, as `gannet inspect` shows it."""
        check_is_fitted(self)
        shares = dict(self._detector.summary()["features"])
        return np.array([shares[name] for name, _ in self._detector._native.fields()], float)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_detector")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
