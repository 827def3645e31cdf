"""Tables that are not delimited text: JSON, Parquet, and arrays of one length."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from nissl.data.plain.formats.arrays import Array
from nissl.errors import InputError
from nissl.files.text import parse_json, read_text
from nissl.tables.cells.checks import checked
from nissl.tables.spreadsheets import unique_names
from nissl.tables.table import Meaning, Table

_SIDECAR_KEYS = {"description", "levels", "units", "longname", "termurl"}
_MOST_ROWS = 10**6
_WIDE, _LARGE_BYTES = 100, 50_000_000


def as_table(
    name: str, frame: pd.DataFrame, meanings: dict[str, Meaning] | None = None, notes: Sequence[str] = ()
) -> Table:
    """Return a table with the names and plain cells that a table read from text has."""
    frame = frame.set_axis(unique_names([str(each) for each in frame.columns]), axis=1)
    for column, kind in frame.dtypes.items():
        if kind.kind in "Ob":
            cells = frame[column].astype(object).map(_plain, na_action="ignore")
            frame[column] = cells.where(cells.ne("")).infer_objects()
        elif kind.kind in "iuf" and isinstance(kind, pd.api.extensions.ExtensionDtype):
            frame[column] = frame[column].to_numpy()
    return checked(Table(name, frame.reset_index(drop=True), meanings or {}, tuple(notes)))


def _plain(cell: object) -> object:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    return cell if isinstance(cell, int | float) and not isinstance(cell, bool) else str(cell).strip()


def read_parquet(file: Path, name: str) -> Table:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(file, pre_buffer=False) as stored:
            columns = stored.read(use_pandas_metadata=True)
        # Joining the columns of a large matrix takes several times as long as reading them.
        frame = columns.to_pandas(split_blocks=columns.num_columns > _WIDE and columns.nbytes > _LARGE_BYTES)
    except (pyarrow.ArrowException, OSError, ValueError):
        raise InputError(f"{name} is damaged, cut short or not a Parquet file.") from None
    meaningful = any(frame.index.names) or frame.index.dtype.kind not in "iu"
    return as_table(name, frame.reset_index(allow_duplicates=True) if meaningful else frame)


def read_json(file: Path, name: str) -> list[Table]:
    """Return the tables at the top of a JSON file or one level down: records, columns or records by key."""
    text = read_text(file).strip()
    if file.suffix.lower() == ".jsonl":
        text = "[" + ",".join(filter(str.strip, text.split("\n"))) + "]"
    content = parse_json(text or "{}", name)
    if (frame := _frame(content)) is not None:
        return [as_table(name, frame)]
    inner = {key: _frame(value) for key, value in content.items()} if isinstance(content, dict) else {}
    return [as_table(f"{name}:{key}", frame) for key, frame in inner.items() if frame is not None]


def _frame(content: Any) -> pd.DataFrame | None:
    if not isinstance(content, list | dict) or not content:
        return None
    parts = list(content.values()) if isinstance(content, dict) else content
    if all(isinstance(part, dict) and part for part in parts):
        if isinstance(content, list):
            return pd.json_normalize(content)
        if all(key.isdigit() for part in parts for key in part):  # As pandas writes columns.
            return pd.DataFrame(content)
        sidecar = all(_SIDECAR_KEYS & {key.casefold() for key in part} for part in parts)
        if len(parts) > 1 and not sidecar and set.intersection(*map(set, parts)):
            return pd.concat([pd.Series(list(content), name="key"), pd.json_normalize(parts)], axis=1)
    elif isinstance(content, dict) and all(isinstance(part, list) and part for part in parts):
        if {"columns", "data"} <= content.keys() <= {"columns", "data", "index"}:
            return pd.DataFrame(content["data"], columns=content["columns"])
        if len(set(map(len, parts))) == 1 and not any(isinstance(part[0], dict) for part in parts):
            return pd.DataFrame(content)
    return None


def tables_among(arrays: list[Array]) -> tuple[list[Table], list[Array]]:
    """Return the tables that record arrays or vectors of one length make up, and the other arrays."""
    tables, used = [], set()
    vectors: dict[tuple[str, int], list[Array]] = defaultdict(list)
    for array in (each for each in arrays if len(each.shape) == 1 and 1 < each.shape[0] <= _MOST_ROWS):
        if array.dtype.names and not any(array.dtype[each].shape for each in array.dtype.names):
            tables.append(as_table(array.name, pd.DataFrame(array.values)))
            used.add(array.name)
        elif ":" in array.name and (array.is_text or array.is_numeric):
            holder = array.name.removesuffix(array.variable.rpartition(".")[2])[:-1]
            vectors[holder, array.shape[0]].append(array)
    groups = {key: group for key, group in vectors.items() if len(group) > 1}
    for (holder, rows), group in groups.items():
        alone = sum(other == holder for other, _ in groups) == 1
        frame = pd.DataFrame({each.variable.rpartition(".")[2]: each.values for each in group})
        tables.append(as_table(holder if alone else f"{holder} ({rows} rows)", frame))
        used |= {each.name for each in group}
    return tables, [each for each in arrays if each.name not in used]
