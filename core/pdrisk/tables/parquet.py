"""Parquet files to cells."""

import re

import pandas as pd
import pyarrow as pa

from pdrisk.errors import InputError
from pdrisk.tables.frames import frame_body
from pdrisk.tables.layout import Body
from pdrisk.tables.source import Source, check_cells, check_shape, check_size

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # as pandas stores its row numbers


def is_parquet(source: Source) -> bool:
    return source.data.startswith(b"PAR1") and b"\0" in source.data[:100]


def parquet_body(source: Source) -> Body:
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(pa.BufferReader(source.data))
        check_shape(source.name, about.num_rows, about.num_columns, source.most_rows)
        check_cells(source.name, about.num_rows, about.num_columns)
        unpacked = sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups))
        check_size(f"Unpacked, {source.name}", unpacked)
        fields = about.schema.to_arrow_schema()
        if nested := [field.name for field in fields if pa.types.is_nested(field.type)]:
            raise InputError(
                f"In {source.name}, each cell of {nested[0]!r} holds several values. Export it "
                "with one value in a cell."
            )
        file = parquet.ParquetFile(
            pa.BufferReader(source.data),
            read_dictionary=fields.names,
            # In nanoseconds, Spark's and Hive's 9999-12-31 would wrap round to 1816.
            coerce_int96_timestamp_unit="us",
        )
        frame = file.read().to_pandas(
            ignore_metadata=True,  # or a column that was the index would be lost
            date_as_object=False,
            # With a blank among them, long identifiers would be rounded to floats.
            types_mapper={pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get,
        )
        named = [not _UNNAMED_INDEX.fullmatch(name) for name in frame.columns]
        return frame_body(source, frame.loc[:, named])
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise InputError(
            f"{source.name} is a Parquet file that is damaged, or has cells that are not text, "
            "numbers or dates. Copy or export it again."
        ) from None
