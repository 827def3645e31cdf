"""BIDS's tables of events. A study has hundreds, and mending each by itself would take minutes."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nissl.errors import InputError
from nissl.files.listing import parsing
from nissl.files.text import read_text
from nissl.tables.spreadsheets import read_table
from nissl.tables.table import Table

_JOINED, _FEWEST = "the joined events.tsv", 8


def read_together(names: Mapping[Path, str]) -> dict[Path, Table]:
    """Return the tables of the files that many share a header and a sidecar with. The others are left to be read."""
    alike: dict[tuple[str, str], dict[Path, list[str]]] = defaultdict(dict)
    for file in (each for each in names if each.name.endswith("_events.tsv")):
        with suppress(InputError), parsing(file.name):
            header, *rows = [line for line in read_text(file).split("\n") if line.strip()]
            sidecar = file.with_suffix(".json")
            if header.startswith("onset\t") and rows:
                alike[header, read_text(sidecar) if sidecar.is_file() else ""][file] = rows
    found: dict[Path, Table] = {}
    for (header, described), own in alike.items():
        lines = [row for rows in own.values() for row in rows]
        if len(own) >= _FEWEST and (whole := _mended(header, lines, described)):
            start = 0
            for file, rows in own.items():
                frame = whole.frame.iloc[start : start + len(rows)].reset_index(drop=True)
                found[file] = replace(whole, name=names[file], frame=frame)
                start += len(rows)
    return found


def _mended(header: str, rows: list[str], sidecar: str) -> Table | None:
    """Return the rows as one table, unless it cannot be read or a row is lost, so that its files cannot be told."""
    with TemporaryDirectory() as folder, suppress(InputError), parsing(_JOINED):
        file = Path(folder, _JOINED)
        file.write_text("\n".join([header, *rows, ""]), "utf-8")
        file.with_suffix(".json").write_text(sidecar or "{}", "utf-8")
        table = read_table(file)
        return table if len(table.frame) == len(rows) else None
    return None
