"""Checking `X` and `y` in scikit-learn's way, for estimators and samplers alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from . import _tables
from ._detector import listed, spelled
from ._tables import Array


def checked(estimator: Any, X: Any, reset: bool) -> Array | pd.DataFrame:
    """`X` as a pandas frame, or as an array of a type that the native part reads."""
    if not _tables.is_table(X):
        # Checking an array that needs nothing would take longer than scoring a few hundred rows.
        is_fit = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _tables.NUMBERS
        return validate_data(
            estimator, X, reset=reset, skip_check_array=is_fit, dtype=_tables.NUMBERS, ensure_all_finite=False
        )
    frame = _tables.to_pandas(X)
    if frame.empty:
        raise ValueError(f"the table is empty: its shape is {frame.shape}")
    validate_data(estimator, frame, reset=reset, skip_check_array=True)
    return frame


def seed(random_state: Any) -> int:
    """A whole number is the command line's `--seed`."""
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, int | np.integer) else generator.randint(2**31))


@dataclass
class Examples:
    """Labelled columns, as the native part reads them."""

    blocks: list[Array]
    names: list[str]
    categories: list[list[str] | None]
    labels: Array
    classes: list[str]
    weights: Array | None = None
    groups: Array | None = None


def examples(estimator: Any, X: Array | pd.DataFrame, y: Any) -> tuple[Examples, Array]:
    """The examples in a checked `X` and in `y`, and the distinct labels in order."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    y = column_or_1d(y, warn=True)
    check_consistent_length(X, y)
    codes, distinct = pd.factorize(y, sort=True)
    if codes.min() < 0:
        raise ValueError("y contains NaN or None, and every row needs a label")
    check_classification_targets(distinct[:, None].repeat(3))
    if len(distinct) < 2:
        raise ValueError(f"y holds one class only, {distinct[0]!r}; at least two are needed")

    width, asked = X.shape[1], set(listed(estimator.categorical))
    names = [str(name) for name in getattr(estimator, "feature_names_in_", [f"x{at}" for at in range(width)])]
    if unknown := asked - {*names, *map(str, range(width))}:
        raise ValueError(f"`categorical` names columns that X lacks: {sorted(unknown)}")
    blocks: list[Array] = []
    categories: list[list[str] | None] = []
    if isinstance(X, np.ndarray) and not asked:
        blocks, categories = [X], [None] * width
    else:
        for at, (_, column) in enumerate(pd.DataFrame(X, copy=False).items()):
            texts = None
            if _tables.is_categorical(column) or asked & {names[at], str(at)}:
                values, texts = _tables.categories(column)
                blocks.append(np.where(values < 0, np.nan, values).astype(np.float32)[:, None])
            else:
                blocks.append(_tables.numbers(column))
            categories.append(texts)
    classes = [spelled(label) for label in distinct]
    return Examples(blocks, names, categories, codes.astype(np.uint32), classes), distinct
