"""Every sampler, in imbalanced-learn's form. That library is not needed."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import column_or_1d

from . import _native, _tables
from ._detector import threads
from ._examples import checked, examples, seed

__all__ = [
    "ADASYN",
    "SMOTE",
    "OneSidedSelection",
    "OssSmote",
    "RandomOverSampler",
    "RandomUnderSampler",
    "RosRus",
    "TomekLinks",
    "TomekRus",
]


@dataclass(kw_only=True, eq=False, repr=False)
class Sampler(BaseEstimator):
    """Rebalances rows. Columns of text are categories, as are those that `categorical` lists."""

    method: ClassVar[str]

    categorical: Any = None
    random_state: Any = 42
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any) -> "Sampler":
        """Checks the rows."""
        examples(self, checked(self, X, reset=True), y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The new rows and labels, in the types given. `sample_indices_` tells where each came from.

        Real rows keep their values. Columns of whole numbers turn fractional if rows are interpolated.
        """
        rows = checked(self, X, reset=True)
        data, _ = examples(self, rows, y)
        origins, made, values = _native.resample(
            data, self.method, seed(self.random_state), threads(self.n_jobs)
        )
        self.sample_indices_ = origins.astype(np.intp)
        # An array's own type is kept, whatever it was checked as.
        is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
        frame = pd.DataFrame(X if is_numeric else rows, copy=False)
        result = frame.take(origins).reset_index(drop=True)
        for at, new in enumerate(values if len(made) else []):
            own, column = frame.iloc[:, at], result.iloc[:, at]
            if data.categories[at] is None:
                cells = column.to_numpy(np.float32 if own.dtype == np.float32 else float, True, np.nan)
                cells[made] = new
            else:
                # Each code is taken from the first row that has it, which keeps the column's type.
                codes, first = np.unique(_tables.categories(own)[0], return_index=True)
                sources = self.sample_indices_.copy()
                sources[made] = first[np.searchsorted(codes, np.nan_to_num(new, nan=-1))]
                cells = own.take(sources).array
            result.isetitem(at, cells)

        if isinstance(y, pd.Series | pd.DataFrame):
            labels = y.take(origins).reset_index(drop=True)
        else:
            labels = y[origins] if _tables.library(y) == "polars" else column_or_1d(y)[origins]
        return (_tables.like(X, result) if _tables.is_table(X) else result.to_numpy(copy=True)), labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.target_tags.required, tags.input_tags.allow_nan = "sampler", True, True
        return tags


class RandomOverSampler(Sampler):
    """Repeats random rows up to the largest class."""

    method = "ros"


class RandomUnderSampler(Sampler):
    """Keeps random rows down to the smallest class."""

    method = "rus"


class SMOTE(Sampler):
    """Adds rows between a row and one of its five nearest neighbours of the same class."""

    method = "smote"


class ADASYN(Sampler):
    """Like SMOTE, more often from rows that have other classes around them."""

    method = "adasyn"


class TomekLinks(Sampler):
    """Removes mutual nearest neighbours of different classes, sparing the smallest class."""

    method = "tomek"


class OneSidedSelection(Sampler):
    """Keeps the rows that the nearest-neighbour rule gets wrong, then removes Tomek links."""

    method = "oss"


class OssSmote(Sampler):
    """One-sided selection, then SMOTE."""

    method = "oss+smote"


class TomekRus(Sampler):
    """Tomek links, then random under-sampling."""

    method = "tomek+rus"


class RosRus(Sampler):
    """Random over-sampling for half the gap, then random under-sampling."""

    method = "ros+rus"
