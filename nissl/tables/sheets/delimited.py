"""The header and body of a text table, with any separator, gzipped or not."""

import csv
import gzip
import io
import re
import tempfile
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from nissl.errors import InputError
from nissl.files.formulas import unguarded
from nissl.files.listing import require_content
from nissl.files.text import read_text
from nissl.phrases import size
from nissl.tables.cells.meaning import BLANKS, is_number
from nissl.tables.sheets.headers import SAMPLE_ROWS, TableHeader, find_header
from nissl.tables.sheets.workbooks import Worksheet

SPACED = (".txt", ".tab", ".edges", ".edgelist")
QDEC = ".table.dat"
"""How FreeSurfer's tables of people end, which have spaces between their cells."""
GZIPPED = (".csv.gz", ".tsv.gz", ".txt.gz")
MOST_UNPACKED_BYTES = 2 * 10**9
_HEAD = 4_000_000
_MOST_CUT_CHARACTERS = 20_000_000
_SPELLED_BLANKS = sorted({form for each in BLANKS for form in (each, each.upper(), each.title(), "NaN")})


def is_gzipped(file: Path) -> bool:
    return file.name.lower().endswith(GZIPPED)


def unpacked_name(file: Path) -> Path:
    return file.with_suffix("") if is_gzipped(file) else file


def is_delimited(file: Path) -> bool:
    """Return whether a text file is a table and not prose: its lines have equally many short cells."""
    lines = [line.strip() for line in _text(file)[:_HEAD].splitlines()[:SAMPLE_ROWS]]
    lines = [line for line in lines if line and not line.startswith("#")]
    for separator in (r"\t", r"[;|]", r",(?! [a-z]+ [a-z]+ )", r" +"):
        widths = Counter(len(re.split(separator, line)) for line in lines)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        prose = separator == " +" and width > 3 and not re.search(r"\d", lines[-1])
        if width > 1 and count >= max(2, 0.7 * len(lines)) and not prose:
            return True
    return len(lines) > 2 and bool(pd.to_numeric(pd.Series(lines[1:]), "coerce").notna().all())


def read_delimited(file: Path) -> tuple[TableHeader, pd.DataFrame, Worksheet | None]:
    """Return the header, the body indexed by row number, and all the cells if they may hold several blocks."""
    text = re.sub(r"\A\"?sep=.\"?\s*\n|\A(#[^,;\t\n]*\n|# [^\n]*\n(?=#))+", "", _text(file))
    text = unguarded(text.replace("\0", "").rstrip("\x1a").rstrip("\r\n").removesuffix("\n```"))
    # Aligned columns in a .txt are set apart by runs of spaces.
    # So are those of numpy.savetxt, whatever the file is called.
    head = text[:_HEAD]
    cells = head.partition("\n")[0].split()
    is_matrix = len(cells) > 3 and all("," not in cell and is_number(cell) for cell in cells)
    is_spaced = unpacked_name(file).name.lower().endswith((*SPACED, QDEC))
    separators = "\t;,| " if is_matrix or is_spaced else "\t;,|"
    try:
        separator = max(separators, key=lambda each: _regularity(head, each))
        sample = list(islice(_rows(head, separator), SAMPLE_ROWS))
        header = find_header(sample, max(map(len, sample), default=0))
        sheet = _as_sheet(text, separator, header)
        try:
            return header, _body(text, separator, header.start, len(header.names)), sheet
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            width = max(map(len, _rows(text, separator)))
            header = replace(header, names=header.names + [""] * (width - len(header.names)))
            return header, _body(text, separator, header.start, width), sheet
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(f"{file.name} cannot be read as a table: {str(error).strip()}.") from None


def _as_sheet(text: str, separator: str, header: TableHeader) -> Worksheet | None:
    """Return the cells, unless a quick look shows one plain table: a full header, and no title, gap or repeat."""
    names = header.names[1:]
    first_line = text.partition("\n")[0].rstrip("\r")
    is_plain = header.start == 1 and all(names) and len(set(names)) == len(names)
    if len(text) > _MOST_CUT_CHARACTERS:
        return None
    if is_plain or not header.start:
        each = re.escape(separator)
        has_gap = re.search(rf"\n[^{each}\n]*{each}*\r?\n" if names else r"\n\s*\n", text)
        if not has_gap and f"\n{first_line}" not in text:
            return None
    rows = list(_rows(text, separator))
    width = max(map(len, rows), default=0)
    return Worksheet("", [row + [""] * (width - len(row)) for row in rows], [], hidden=False)


def _text(file: Path) -> str:
    if not is_gzipped(file):
        return read_text(file)
    require_content(file)
    try:
        with gzip.open(file) as packed:
            content = packed.read(MOST_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{file.name} is damaged, cut short or not gzipped.") from None
    if len(content) > MOST_UNPACKED_BYTES:
        raise InputError(f"{file.name} unpacks to more than {size(MOST_UNPACKED_BYTES)}. Save it as Parquet.")
    with tempfile.TemporaryDirectory() as folder:
        (unpacked := Path(folder, file.stem)).write_bytes(content)
        return read_text(unpacked)


def _body(text: str, separator: str, first: int, width: int) -> pd.DataFrame:
    """Return the rows below the header: plain numbers as numbers, other columns as written."""
    if not width:
        return pd.DataFrame()
    content = text.encode()
    options = {
        "sep": separator,
        "names": range(width),
        "index_col": False,
        "skiprows": first,
        "skip_blank_lines": False,
        "skipinitialspace": True,
        "keep_default_na": False,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        body = pd.read_csv(io.BytesIO(content), na_values=_SPELLED_BLANKS, **options)
        # The parser works in blocks, so a column may come back as a mixture, or as booleans.
        again = [place for place, kind in body.dtypes.items() if kind.name in ("object", "bool")]
        # Whether NA is a label depends on how the table spells its gaps.
        gapped = body.columns[body.isna().any()]
        labels = [place for place in gapped if body[place].dtype.kind == "O"]
        if again := sorted({*again, *labels, *(gapped[:20] if labels else ())}):
            written = pd.read_csv(
                io.BytesIO(content), dtype=dict.fromkeys(again, str), na_values=[""], **options
            )
            body[again] = written[again]
    return body.set_axis(body.index + first)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _regularity(text: str, separator: str) -> int:
    """Count the rows that this separator cuts into the same number of cells."""
    try:
        widths = Counter(len(row) for row in islice(_rows(text, separator), SAMPLE_ROWS))
    except csv.Error:
        return 0
    usual = max((count for width, count in widths.items() if width > 1), default=0)
    return usual // 2 if separator == " " else usual
