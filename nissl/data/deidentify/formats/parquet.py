"""Parquet tables. Columns that do not change keep their types."""

import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nissl.data.deidentify.formats.grids import SAMPLE_ROWS
from nissl.privacy import columns, tables
from nissl.privacy.identifiers import Identifiers
from nissl.privacy.text.scrubber import Scrubber
from nissl.tables.table import Table


def find(file: Path, known: Identifiers) -> bool:
    head = _head(file)
    reading = columns.read(head)
    whole = Table(file.name, pq.read_table(file).to_pandas(ignore_metadata=True)) if reading.kinds else head
    tables.collect(whole, reading, known)
    return tables.may_mention(head, reading)


def blank(file: Path, scrubber: Scrubber) -> bytes | None:
    stored = result = pq.read_table(file)
    before = stored.to_pandas(ignore_metadata=True)
    before = before.astype(dict.fromkeys(before.select_dtypes("category").columns, object))
    after = tables.blanked(before, columns.read(_head(file)), scrubber)
    for place, name in enumerate(stored.column_names):
        if not after[name].equals(before[name]):
            kind = stored.schema.field(place).type if after[name].isna().all() else pa.string()
            cells = [cell if isinstance(cell, str) else None for cell in after[name]]
            result = result.set_column(place, name, pa.array(cells, kind))
    names = [scrubber.text(name) for name in stored.column_names]
    if names != stored.column_names:
        result = result.rename_columns(names).replace_schema_metadata()
    if result is stored:
        return None
    content = io.BytesIO()
    pq.write_table(result, content)
    return content.getvalue()


def _head(file: Path) -> Table:
    with pq.ParquetFile(file, pre_buffer=False, memory_map=True) as stored:
        return Table(file.name, next(stored.iter_batches(SAMPLE_ROWS)).to_pandas(ignore_metadata=True))
