"""The files of a paper, in one zip."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd

from nissl import output
from nissl.documents import pictures, word, workbooks
from nissl.documents.contents import ARCHIVE, MANUSCRIPT, NOTES, Contents, PaperFigure
from nissl.errors import InputError
from nissl.figures.redrawing import redraw, source_tables
from nissl.files.formulas import guarded, unguarded
from nissl.findings import UNIT_CODE
from nissl.phrases import listed
from nissl.styles import PanelOutline, Style, outline_of

# Beyond these a workbook is slow to write and to open.
MOST_CELLS_IN_A_SHEET, MOST_CELLS = 250_000, 1_000_000
_UNIT_NUMBERS = "“unit number” counts the units of this panel from 1, and is not their id."
_REDRAWN = "for_print"
# As Python writes a number. "007" and "1.10" are labels, and Excel keeps only 15 digits of an integer.
_NUMBER = r"-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?(e[+-]\d\d+)?|"


def pack(contents: Contents, into: Path) -> None:
    """Write the zip, the Word file by itself, and a line on each thing that the zip lacks."""
    manuscript = word.compose(contents.manuscript)
    (into / MANUSCRIPT).write_bytes(manuscript)
    with ZipFile(into / ARCHIVE, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANUSCRIPT, manuscript)
        archive.writestr("references.bib", contents.bibtex)
        statistics = pd.DataFrame(contents.statistics).dropna(axis=1, how="all")
        archive.writestr("statistics.xlsx", workbooks.compose({"Statistics": statistics}))
        notes = [note for figure in contents.figures for note in _add_figure(archive, figure)]
        notes += _add_source_data(archive, contents.figures) if contents.figures else []
    (into / NOTES).write_text("\n".join(notes), encoding="utf-8")


def _add_figure(archive: ZipFile, figure: PaperFigure) -> Iterator[str]:
    stem = f"figures/{figure.label.replace(' ', '_')}"
    file = _for_print(figure.file)
    present = [ending for ending in ("pdf", "svg", "png") if file.with_suffix(f".{ending}").is_file()]
    raster = pictures.for_print(file.with_suffix(".pdf"))
    if raster:
        archive.writestr(f"{stem}.tiff", raster)
    for ending in present:
        if ending != "png" or not raster:
            archive.write(file.with_suffix(f".{ending}"), f"{stem}.{ending}")
    if not present:
        yield f"The files of {figure.label} are gone."
    elif not raster:
        yield f"{figure.label} has no readable PDF, so no raster for print was made of it."


def _for_print(png: Path) -> Path:
    """Return a figure's PNG, or that of a redrawing if it was saved without a PDF."""
    if not png.with_suffix(".pdf").is_file():
        with suppress(InputError):
            redraw(png, Style(), _REDRAWN)
            return output.path_for(_REDRAWN, ".png")
    return png


def _add_source_data(archive: ZipFile, figures: list[PaperFigure]) -> list[str]:
    sheets, index, notes, room = {}, [], [], MOST_CELLS
    for figure in figures:
        if not (tables := _panels(figure)):
            tables = list(_saved_tables(figure))
            instead = "the tables of its analysis stand in" if tables else "it has no source data"
            notes.append(f"The data of {figure.label} was not stored panel by panel, so {instead}.")
        for name, what, table in tables:
            if table.size <= min(MOST_CELLS_IN_A_SHEET, room) and workbooks.fits(table):
                sheets[name], place, room = table, f"sheet {name}", room - table.size
            else:
                place = f"source_data/{name.replace(' ', '_')}.csv"
                archive.writestr(place, guarded(table.to_csv(index=False)).encode("utf-8-sig", "replace"))
            if "unit number" in table:
                what = f"{what}. {_UNIT_NUMBERS}".removeprefix(". ")
            index.append([name, what, len(table), place])
    if large := [name for name, *_ in index if name not in sheets]:
        notes.append(
            f"The source data of {listed(large)} is too large for the workbook, and comes whole as CSV."
        )
    contents = pd.DataFrame(index, columns=["Source data of", "What it is", "Rows", "Where"])
    archive.writestr("source_data.xlsx", workbooks.compose({"Contents": contents, **sheets}))
    return notes


def _panels(figure: PaperFigure) -> list[tuple[str, str, pd.DataFrame]]:
    outline = outline_of(figure.file)
    panels = {each.letter: each for each in outline.panels} if outline else {}
    return [
        (figure.label + (letter if len(panels) > 1 else ""), _subject(panels.get(letter)), table)
        for letter, table in source_tables(figure.file).items()
    ]


def _subject(panel: PanelOutline | None) -> str:
    return (panel.title or " by ".join(filter(None, [panel.y_label, panel.x_label]))) if panel else ""


def _saved_tables(figure: PaperFigure) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for at, file in enumerate(figure.tables, 1):
        text = unguarded(file.read_text(encoding="utf-8", errors="replace"))
        try:
            table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
        except (pd.errors.EmptyDataError, pd.errors.ParserError):
            continue
        table = table.drop(columns=UNIT_CODE, errors="ignore")
        for name in table:
            if table[name].str.fullmatch(_NUMBER).all():
                table[name] = pd.to_numeric(table[name])
        yield f"{figure.label}, table {at}", f"The table “{file.stem}” that the analysis saved", table
