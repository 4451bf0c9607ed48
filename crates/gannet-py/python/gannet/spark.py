"""Scanning a Spark DataFrame or a Parquet folder, through Arrow batches."""

import logging
import os
import pickle
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StringType, StructType

from . import _tables
from ._detector import Detector, Path, detector_for

__all__ = ["scan", "scan_parquet"]

#: The model of this worker process, by its id. Spark reuses the process from task to task.
_loaded: dict[str, Detector] = {}


def _model(key: str, pickled: Any) -> Detector:
    if key not in _loaded:
        _loaded.clear()
        _loaded[key] = pickle.loads(pickled.value)
        logging.getLogger(__name__).info("process %d loaded the model %s", os.getpid(), key)
    return _loaded[key]


def scan(
    frame: DataFrame,
    column: str = "url",
    *,
    model: Detector | Path | None = None,
    n_jobs: int = 1,
    **options: Any,
) -> DataFrame:
    """Adds the columns of `gannet.scan` for the URLs in `column`.

    The model is read here and sent to the workers. The options are those of `Detector.scan`; list
    files must lie at the same path on every worker. `n_jobs` is the threads of each task.
    """
    if column not in frame.columns:
        raise ValueError(f"there is no column `{column}`; the columns are {frame.columns[:20]}")
    if not isinstance(frame.schema[column].dataType, StringType):
        raise TypeError(
            f"the column `{column}` holds {frame.schema[column].dataType.simpleString()}, not text"
        )
    if taken := [name for name in frame.columns if name.lower() in _tables.FOR_URLS.names]:
        raise ValueError(f"the columns {taken} would clash with the result's; rename or drop them")
    detector = detector_for(model)
    # Bad options fail here, and not once in every task.
    detector.scan([], **options)
    key, pickled = detector.summary()["id"], frame.sparkSession.sparkContext.broadcast(pickle.dumps(detector))
    narrow = pa.list_(pa.struct([("text", pa.string()), ("contribution", pa.float32())]))
    kinds = {_tables.TEXT: pa.string(), pa.list_(_tables.REASON): narrow}
    added = pa.schema({field.name: kinds.get(field.type, field.type) for field in _tables.FOR_URLS})

    def judge(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            result = _model(key, pickled).scan(batch.column(column), n_jobs=n_jobs, **options)
            columns = result.select(added.names).cast(added).columns
            yield from pa.table(
                [*batch.columns, *columns], names=[*batch.schema.names, *added.names]
            ).to_batches()

    return frame.mapInArrow(judge, StructType([*frame.schema, *from_arrow_schema(added)]))


def scan_parquet(
    spark: SparkSession, source: Path, target: Path, column: str = "url", **options: Any
) -> None:
    """Scans a Parquet file or folder into a new Parquet folder, which must not exist."""
    scan(spark.read.parquet(os.fspath(source)), column, **options).write.parquet(os.fspath(target))
