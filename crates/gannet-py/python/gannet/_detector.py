"""Models, and scanning with them."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from . import _native, _tables
from ._tables import Array, Table

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]


def _paths(paths: Paths) -> list[str]:
    return [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]


def threads(n_jobs: int | None) -> int:
    """The native thread count for scikit-learn's `n_jobs`, where 0 is one for each core."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0 or n_jobs > 1024:
        raise ValueError(f"n_jobs is None, a count up to 1024, or negative, not {n_jobs!r}")
    return int(n_jobs if n_jobs > 0 else max(1, (os.cpu_count() or 1) + 1 + n_jobs))


def spelled(value: object) -> str:
    """A value as the command line takes it."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(spelled, value)) or "none"
    return str(value)


def listed(values: object) -> list[str]:
    """None, one value or several, as a list of texts."""
    several = values if isinstance(values, list | tuple | set | np.ndarray) else [values]
    return [spelled(value) for value in several if value is not None]


@dataclass
class Recipe:
    """How to train, as the native part reads it."""

    learner: str
    preset: str
    settings: list[str]
    label: str | None
    positive: list[str]
    seed: int
    threads: int

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int | np.integer) or not 0 <= self.seed < 2**64:
            raise ValueError(f"a seed is a whole number from 0 up, not {self.seed!r}")


def pairs(settings: Mapping[str, object]) -> list[str]:
    return [f"{key}={spelled(value)}" for key, value in settings.items() if value is not None]


class Detector:
    """A trained model. It is immutable, can be pickled, and can be shared between threads."""

    def __init__(self, native: _native.Detector) -> None:
        if not isinstance(native, _native.Detector):
            raise TypeError("get a detector from Detector.load, gannet.train or a fitted estimator")
        self._native = native

    @classmethod
    def load(cls, model: Path = "builtin:url") -> "Detector":
        """Opens a model file of the command line or of this package, or a built-in model."""
        return cls(_native.Detector.load(os.fspath(model)))

    def save(self, path: Path) -> None:
        """Writes the model file. An existing file stays whole until the new one is on disk."""
        self._native.save(os.fspath(path))

    def summary(self) -> dict[str, Any]:
        """What `gannet inspect --json` prints."""
        summary: dict[str, Any] = json.loads(self._native.summary())
        return summary

    def score(self, url: str) -> float:
        """The probability that one URL is malicious. An invalid one raises ValueError."""
        return self._native.score(url)

    def scan(
        self,
        records: Any,
        *,
        fpr: float | None = None,
        explain: bool = False,
        allow: Paths = (),
        block: Paths = (),
        protect: Paths = (),
        n_jobs: int | None = None,
    ) -> Table:
        """Judges URLs, or the rows of a table if this is a table model, as `gannet scan` does.

        The result has a row for each record, in order. It is an Arrow table for Arrow, a Polars frame
        for Polars, and otherwise a pandas frame. `allow`, `block` and `protect` name list files.
        """
        rules = _native.Rules(fpr, explain, [_paths(paths) for paths in (allow, block, protect)])
        if _tables.is_table(records) and self._reads(records):
            batches = self._native.scan_rows(self._blocks(_tables.to_pandas(records)), rules, threads(n_jobs))
            pays = not np.isnan(batches[0]["cost"]).all()
            return _tables.like(
                records, _tables.result_table(batches, _tables.FOR_COSTLY_ROWS if pays else _tables.FOR_ROWS)
            )
        urls = _tables.url_array(records)
        batches = self._native.scan_urls(*_tables.text_buffers(urls), rules, threads(n_jobs))
        table = _tables.result_table(batches, _tables.FOR_URLS)
        return _tables.like(records, table.add_column(0, pa.field("url", urls.type), urls))

    def _reads(self, table: Table) -> bool:
        """Whether the model is to score the table's own columns, and not its URLs."""
        fields, names = self._native.fields(), set(map(str, _tables.column_names(table)))
        return bool(fields) and ("url" not in names or all(name in names for name, _ in fields))

    @cached_property
    def _has_categories(self) -> bool:
        return any(is_categorical for _, is_categorical in self._native.fields())

    def _blocks(self, frame: pd.DataFrame, by_name: bool = True) -> list[Array]:
        fields = self._native.fields()
        columns = {str(name): column for name, column in frame.items()}
        if not by_name:
            columns = {name: column for (name, _), (_, column) in zip(fields, frame.items(), strict=True)}
        if missing := [name for name, _ in fields if name not in columns]:
            raise ValueError(f"the model needs the columns {missing[:10]}, which the table lacks")
        blocks = []
        for place, (name, is_categorical) in enumerate(fields):
            if is_categorical:
                codes, texts = _tables.categories(columns[name])
                blocks.append(self._native.codes(place, [*texts, ""])[codes][:, None])
            else:
                blocks.append(_tables.numbers(columns[name]))
        return blocks

    def __repr__(self) -> str:
        summary = self.summary()
        return f"<gannet.Detector for {summary['kind']} records: {summary['shape']}>"


@cache
def builtin() -> Detector:
    return Detector.load()


def score(url: str) -> float:
    """The built-in model's probability that one URL is malicious. An invalid one raises ValueError."""
    return builtin()._native.score(url)


def scan(urls: Any, *, model: Detector | Path | None = None, **options: Any) -> Table:
    """Judges URLs with the built-in model, or with `model`. The options are those of `Detector.scan`."""
    return detector_for(model).scan(urls, **options)


def detector_for(model: Detector | Path | None) -> Detector:
    return builtin() if model is None else model if isinstance(model, Detector) else Detector.load(model)


def train(
    data: Paths,
    *,
    learner: str = "leafwise",
    preset: str = "best",
    settings: Mapping[str, object] | None = None,
    label: str | None = None,
    positive: object = None,
    drop: Iterable[str] | str = (),
    fpr: float | None = None,
    holdout: float | None = None,
    seed: int = 42,
    n_jobs: int | None = None,
) -> Detector:
    """Trains on files of labelled URLs or on any labelled table, as `gannet train` does.

    Its notes, such as on a column that it dropped, go to the logger `gannet`, as warnings.
    """
    recipe = Recipe(learner, preset, pairs(settings or {}), label, listed(positive), seed, threads(n_jobs))
    native, notes = _native.train(_paths(data), recipe, _paths(drop), fpr, holdout)
    for note in notes:
        logging.getLogger("gannet").warning("%s", note)
    return Detector(native)
