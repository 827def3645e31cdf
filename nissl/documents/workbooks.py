"""Tables as an Excel file, in which a number is a number and all else is text that never runs."""

import io
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from nissl.documents.blocks import printable

# Excel's own limits.
MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_576, 16_384, 32_767
_NARROWEST, _WIDEST, _ROWS_FOR_WIDTH = 11, 60, 50


def fits(table: pd.DataFrame) -> bool:
    """Return whether a sheet can hold the whole table under its header."""
    if len(table) >= MOST_ROWS or table.shape[1] > MOST_COLUMNS:
        return False
    texts = table.select_dtypes(exclude="number").to_numpy().ravel()
    return all(len(str(text)) <= LONGEST_TEXT for text in (*table.columns, *texts))


def compose(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """Return a workbook with a sheet for each table. The sheets' names must be Nissl's own."""
    book = Workbook(write_only=True)
    book.properties.creator = "Nissl"
    for name, table in sheets.items():
        sheet = book.create_sheet(name)
        sheet.freeze_panes = "A2"
        for at, (header, column) in enumerate(table.head(_ROWS_FOR_WIDTH).items(), 1):
            longest = max(len(each) for each in (str(header), *column) if isinstance(each, str))
            sheet.column_dimensions[get_column_letter(at)].width = min(max(longest + 2, _NARROWEST), _WIDEST)
        headers = [_cell(sheet, str(each)) for each in table.columns]
        for cell in headers:
            cell.font = Font(name="Calibri", size=11, bold=True)
        sheet.append(headers)
        for row in table.itertuples(index=False, name=None):
            sheet.append([_cell(sheet, value) for value in row])
    book.save(content := io.BytesIO())
    return content.getvalue()


def _cell(sheet: Any, value: Any) -> Any:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, Real) and math.isfinite(value):
        return value
    cell = WriteOnlyCell(sheet, text := printable(str(value)))
    cell.data_type = "s"
    if text.startswith(("=", "+", "-", "@")):
        # Without this, Excel would take it for a formula once someone edits the cell.
        cell.quotePrefix = True
    return cell
