"""Between NumPy, pandas, Polars or Arrow and the plain arrays that the native part takes and gives."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A pandas or Polars data frame, or an Arrow table.
Table: TypeAlias = Any

NUMBERS = [np.float32, np.float64, np.int64]
TEXT = pa.large_string()
REASON = pa.struct([("text", TEXT), ("contribution", pa.float32())])
JUDGEMENT = {
    "score": pa.float64(),
    "verdict": TEXT,
    "class": TEXT,
    "raw_score": pa.float32(),
    "reasons": pa.list_(REASON),
    "error": TEXT,
}
#: The columns of a scan's result: for URLs, after `url`; for table rows; for rows that cost something.
FOR_URLS = pa.schema({"host": TEXT, "judged": TEXT, **JUDGEMENT, "list": TEXT, "unresolved": pa.bool_()})
FOR_ROWS = pa.schema(JUDGEMENT)
PURCHASE = pa.struct([("group", TEXT), ("cost", pa.float32())])
FOR_COSTLY_ROWS = pa.schema({**JUDGEMENT, "bought": pa.list_(PURCHASE), "cost": pa.float32()})


def library(data: object) -> str:
    return type(data).__module__.partition(".")[0]


def is_table(data: object) -> bool:
    return isinstance(data, pa.Table | pa.RecordBatch) or type(data).__name__ == "DataFrame"


def column_names(table: Table) -> list[str]:
    return list(table.column_names if library(table) == "pyarrow" else table.columns)


def to_pandas(table: Table) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else pa.table(table).to_pandas(split_blocks=True)


def like(given: object, table: pa.Table | pd.DataFrame) -> Table:
    """`table` in the library that `given` came from, or else in pandas."""
    if library(given) == "pyarrow":
        return pa.table(table)
    if library(given) == "polars":
        import polars

        return polars.from_arrow(pa.table(table))
    if isinstance(table, pd.DataFrame):
        return table
    # As Python objects, the nested columns would cost more than the scan.
    frame = table.to_pandas(types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_list(kind) else None)
    return frame.set_axis(given.index) if isinstance(given, pd.Series | pd.DataFrame) else frame


def url_array(urls: Any) -> pa.LargeStringArray:
    """One Arrow array of the URLs in a sequence, or in a table's `url` column."""
    if is_table(urls):
        named = [name for name in column_names(urls) if str(name).strip().lower() == "url"]
        if len(named) != 1:
            raise ValueError(f"the table needs one column called `url`; it has {column_names(urls)[:20]}")
        urls = urls[named[0]]
    if isinstance(urls, str):
        urls = [urls]
    if isinstance(urls, bytes | dict) or not np.iterable(urls) or getattr(urls, "ndim", 1) != 1:
        raise TypeError(f"give a sequence of URLs or a table of them, not this {type(urls).__name__}")
    try:
        if library(urls) == "polars":
            urls = urls.to_arrow()
        elif library(urls) != "pyarrow":
            urls = pa.array(urls, None if hasattr(urls, "dtype") else TEXT, from_pandas=True)
        kind = getattr(urls.type, "value_type", urls.type)
        if "string" not in str(kind) and urls.null_count < len(urls):
            raise TypeError(f"these are {urls.type}")
        urls = urls.cast(TEXT)
    except (TypeError, pa.ArrowException) as cause:
        raise TypeError(f"URLs must be text: {cause}") from None
    if isinstance(urls, pa.ChunkedArray):
        return urls.chunk(0) if urls.num_chunks == 1 else urls.combine_chunks()
    return urls


def text_buffers(texts: pa.LargeStringArray) -> tuple[Array, Array]:
    """Offsets and bytes, in which a missing text is empty."""
    texts = texts.fill_null("") if texts.null_count else texts
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets or b"", np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return ends, np.frombuffer(data or b"", np.uint8)


def column(parts: Any, kind: pa.DataType) -> pa.Array:
    if pa.types.is_primitive(kind):
        return pa.array(parts, from_pandas=True).cast(kind, safe=False)
    if pa.types.is_list(kind):
        fields = [column(part, field.type) for part, field in zip(parts[1:], kind.value_type, strict=True)]
        return pa.ListArray.from_arrays(parts[0], pa.StructArray.from_arrays(fields, fields=kind.value_type))
    return pa.Array.from_buffers(kind, len(parts[1]) - 1, [pa.py_buffer(part) for part in parts])


def result_table(batches: list[dict[str, Any]], schema: pa.Schema) -> pa.Table:
    columns = [pa.chunked_array([column(b[field.name], field.type) for b in batches]) for field in schema]
    return pa.table(columns, schema=schema)


def is_categorical(column: pd.Series) -> bool:
    if column.dtype.kind in "mMc":
        raise TypeError(f"the column `{column.name}` holds {column.dtype}, not real numbers or categories")
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) not in (
            "integer",
            "floating",
            "mixed-integer-float",
            "boolean",
            "decimal",
        )
    return not pd.api.types.is_numeric_dtype(column.dtype)


def numbers(column: pd.Series) -> Array:
    """A column as a block of numbers, without a copy if it can be."""
    if any(column.dtype == kind for kind in NUMBERS):
        return np.asarray(column)[:, None]
    try:
        return np.asarray(column.to_numpy(np.float32, na_value=np.nan))[:, None]
    except (TypeError, ValueError) as cause:
        raise ValueError(f"the column `{column.name}` must hold numbers: {cause}") from None


def categories(column: pd.Series) -> tuple[Array, list[str]]:
    """Each row's code, or -1 where it is missing, and the text of each code."""
    codes, values = pd.factorize(column)
    return codes, [str(value) for value in values]
