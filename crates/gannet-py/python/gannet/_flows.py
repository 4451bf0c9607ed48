"""Flows from packet captures and sensor logs."""

import os
import warnings
from typing import Any

import pandas as pd
import pyarrow as pa

from . import _native, _tables
from ._detector import Path

_KINDS = {"counts": pa.int64(), "numbers": pa.float64(), "texts": _tables.TEXT}


def _column(cells: dict[str, Any]) -> pa.Array:
    [(kind, parts)] = cells.items()
    return pa.nulls(parts) if kind == "missing" else _tables.column(parts, _KINDS[kind])


def flows(capture: Path, schema: str = "conn") -> pd.DataFrame:
    """The flows of a capture, a Zeek log or a Suricata log, as `gannet features` writes them.

    `schema` is `conn` for the columns of Zeek's conn.log, or `kdd` for those of KDD Cup 1999.
    """
    names, batches, notes = _native.flows(os.fspath(capture), schema)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    empty = pa.table(dict.fromkeys(names, pa.nulls(0)))
    tables = [pa.table([_column(cells) for cells in batch], names=names) for batch in batches]
    table = pa.concat_tables([empty, *tables], promote_options="permissive")
    kinds = {
        field.name: pa.float64() if pa.types.is_null(field.type) else field.type for field in table.schema
    }
    return table.cast(pa.schema(kinds)).to_pandas()
