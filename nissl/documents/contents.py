"""What goes into the bundle for a paper. The front doors fill this in, and `pack` runs in the sandbox."""

from pathlib import Path

from pydantic import BaseModel

from nissl.documents.blocks import ReportDocument

ARCHIVE, MANUSCRIPT, NOTES = "for_the_paper.zip", "manuscript.docx", "notes.txt"


class PaperFigure(BaseModel, frozen=True):
    """A PNG, beside which its other files lie. `tables` stand in if no data of its panels was stored."""

    label: str
    file: Path
    tables: list[Path] = []


class Contents(BaseModel, frozen=True):
    manuscript: ReportDocument
    figures: list[PaperFigure]
    statistics: list[dict[str, str | int | float | None]]
    bibtex: str


def pack(contents: str) -> None:
    """Write the bundle that the JSON file `contents` describes into the working folder."""
    from nissl.documents import packing

    packing.pack(Contents.model_validate_json(Path(contents).read_bytes()), Path())
