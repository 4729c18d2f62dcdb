"""Dataframes as Arrow batches, in types that the program reads."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from partload.zones import portable_zone

# The program holds a whole batch in memory, and more than once.
_BATCH_BYTES = 8 << 20


def portable_schema(schema: Any) -> Any:
    import pyarrow

    return pyarrow.schema([_portable_field(each) for each in schema])


def _portable_field(field: Any) -> Any:
    return field.with_type(_portable_type(field.type))


def _portable_type(kind: Any) -> Any:
    """A slice of a view would be sent with all of its array's text, so views become copies."""
    import pyarrow

    types = pyarrow.types
    if types.is_timestamp(kind) and kind.tz:
        return pyarrow.timestamp(kind.unit, portable_zone(kind.tz))
    if str(kind) == "string_view":
        return pyarrow.large_string()
    if str(kind) == "binary_view":
        return pyarrow.large_binary()
    if types.is_dictionary(kind):
        return pyarrow.dictionary(pyarrow.int32(), _portable_type(kind.value_type))
    if types.is_map(kind):
        return pyarrow.map_(*map(_portable_field, (kind.key_field, kind.item_field)))
    if types.is_list(kind):
        return pyarrow.list_(_portable_field(kind.value_field))
    if types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pyarrow.large_list(_portable_field(kind.value_field))
    if types.is_struct(kind):
        return pyarrow.struct([_portable_field(each) for each in kind])
    return kind


def relabelled(batch: Any, schema: Any) -> Any:
    """The same values, in the types of portable_schema()."""
    import pyarrow

    if batch.schema == schema:
        return batch
    columns = [batch.column(i).cast(kind) for i, kind in enumerate(schema.types)]
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)


def batches_of(data: Any) -> tuple[Any, Iterator[Any]]:
    """A portable schema, and batches of a bounded size. Raises TypeError for unknown `data`."""
    reader = _reader_of(data)
    schema = portable_schema(reader.schema)
    return schema, (relabelled(piece, schema) for batch in reader for piece in _pieces(batch))


def _pieces(batch: Any) -> Iterator[Any]:
    rows = max(1, batch.num_rows * _BATCH_BYTES // max(1, batch.nbytes))
    return (batch.slice(start, rows) for start in range(0, batch.num_rows, rows))


def _is_instance(data: Any, module: str, name: str) -> bool:
    """Without importing the module, which the caller has done if `data` comes from it."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def _reader_of(data: Any) -> Any:
    import pyarrow

    if isinstance(data, pyarrow.RecordBatchReader):
        return data
    if _is_instance(data, "pandas", "DataFrame"):
        # An index without a name only numbers the rows. One with a name was a column.
        named = [name for name in data.index.names if name is not None and name not in data]
        frame = data.reset_index(level=named) if named else data
        return pyarrow.Table.from_pandas(frame, preserve_index=False).to_reader()
    if _is_instance(data, "polars", "LazyFrame"):
        return _reader_of(data.collect())
    if _is_instance(data, "pyarrow.dataset", "Dataset"):
        return data.scanner().to_reader()
    if _is_instance(data, "pyarrow.dataset", "Scanner"):
        return data.to_reader()
    if hasattr(data, "__arrow_c_stream__"):
        return pyarrow.RecordBatchReader.from_stream(data)
    if isinstance(data, Iterator | list | tuple):
        return _joined(map(_reader_of, data))
    raise TypeError(
        f"cannot load a {type(data).__name__}: give paths, a dataframe, or an Arrow stream"
    )


def _joined(readers: Iterable[Any]) -> Any:
    """Several frames as one stream, whose columns and types are those of the first."""
    import pyarrow

    rest = iter(readers)
    first = next(rest, None)
    if first is None:
        raise ValueError("there is no dataframe to load")

    def batches() -> Iterator[Any]:
        for number, reader in enumerate(itertools.chain([first], rest), 1):
            if not reader.schema.equals(first.schema):
                raise TypeError(
                    f"dataframe {number} has the columns {_columns(reader.schema)}, "
                    f"but the first has {_columns(first.schema)}"
                )
            yield from reader

    return pyarrow.RecordBatchReader.from_batches(first.schema, batches())


def _columns(schema: Any) -> str:
    return ", ".join(f"{field.name} {field.type}" for field in schema)
