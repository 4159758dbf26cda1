"""Named tuples to Parquet and back."""

from collections.abc import Sequence
from pathlib import Path
from types import UnionType
from typing import NamedTuple, TypeVar, get_args, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq

R = TypeVar("R", bound=NamedTuple)

ARROW_TYPES = {str: pa.string(), int: pa.int32(), float: pa.float64(), list[int]: pa.list_(pa.int32())}


def write_table(path: Path, kind: type[R], rows: Sequence[R]) -> None:
    columns = {}
    for place, (name, hint) in enumerate(get_type_hints(kind).items()):
        plain = get_args(hint)[0] if isinstance(hint, UnionType) else hint
        columns[name] = pa.array([row[place] for row in rows], ARROW_TYPES[plain])
    pq.write_table(pa.table(columns), path)


def read_table(path: Path, kind: type[R]) -> list[R]:
    """A column that an earlier release did not write has its field's default."""
    table = pq.ParquetFile(path).read()
    columns = (
        table[name].to_pylist() if name in table.column_names else [kind._field_defaults[name]] * len(table)
        for name in kind._fields
    )
    return [kind._make(row) for row in zip(*columns, strict=True)]
