"""From a document to a PDF, with Typst, offline."""

import json
import shutil
import tempfile
from importlib import metadata
from pathlib import Path

from nissl.documents import pictures
from nissl.documents.blocks import Block, Picture, ReportDocument, printable
from nissl.errors import NisslError

_TEMPLATE = Path(__file__).with_name("report.typ")


def pdf(document: ReportDocument) -> bytes:
    import typst

    with tempfile.TemporaryDirectory(prefix="nissl-report-") as scratch:
        # The compiler can read only what is under its root.
        root = Path(scratch)
        blocks = [_placed(block, root / f"{at}.png") for at, block in enumerate(document.blocks)]
        content = _printable(document.model_copy(update={"blocks": blocks}).model_dump())
        (root / "report.json").write_text(json.dumps(content, default=str), encoding="utf-8")
        template = shutil.copy(_TEMPLATE, root)
        try:
            return typst.compile(str(template), root=str(root), font_paths=[str(_more_fonts(root))])
        except typst.TypstError as error:
            raise NisslError(f"The report could not be typeset: {error.message}") from error


def _placed(block: Block, file: Path) -> Block:
    if not isinstance(block, Picture):
        return block
    return block.model_copy(update={"file": Path(file.name), "aspect": pictures.redraw(block.file, file)})


def _printable(value: object) -> object:
    match value:
        case str():
            return printable(value)
        case list():
            return [_printable(each) for each in value]
        case dict():
            return {name: _printable(each) for name, each in value.items()}
    return value


def _more_fonts(root: Path) -> Path:
    """Return where matplotlib's DejaVu is, which has Arabic and symbols that Typst's own fonts lack.

    Its whole folder would bring Last Resort too, which claims every character and so hides the machine's fonts.
    """
    # Only located: importing it takes longer than the typesetting.
    shipped = Path(str(metadata.distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")))
    fonts = root / "fonts"
    fonts.mkdir()
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        shutil.copy(shipped / name, fonts)
    return fonts
