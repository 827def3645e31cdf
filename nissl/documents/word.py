"""From a document to a Word file in plain styles, ready to paste from. All text is set as text."""

import io
import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import docx
from docx.document import Document
from docx.enum.text import WD_COLOR_INDEX
from docx.shared import Cm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from nissl.documents import pictures
from nissl.documents.blocks import Alert, Heading, Items, Paragraph, Picture, ReportDocument, printable

_FONT = "Times New Roman"
_HEADINGS = {"Title": 18, "Heading 1": 14, "Heading 2": 12, "Heading 3": 11}
_WIDTH_CM, _HEIGHT_CM = 16, 12
# Journals set the symbol of a statistic in italics.
_SYMBOL = re.compile(r"(?<![\w'’])([tFprngdzUWH])(?=(?:\([\d., ]+\))? [=<≤] )")


def compose(document: ReportDocument) -> bytes:
    word = _blank(document.title)
    word.add_heading(printable(document.title), 0)
    _write(word.add_paragraph(), "", document.byline)
    for block in document.blocks:
        match block:
            case Heading():
                word.add_heading(printable(block.text), block.level)
            case Paragraph():
                _write(word.add_paragraph(), block.lead, block.text)
            case Alert():
                _write(word.add_paragraph(), block.lead, block.text, is_marked=True)
            case Items():
                for text in block.items:
                    _write(
                        word.add_paragraph(style="List Number" if block.numbered else "List Bullet"), "", text
                    )
            case Picture():
                _show(word, block)
            case _:
                raise TypeError(f"A Word file takes no {block.kind}.")
    word.save(content := io.BytesIO())
    return content.getvalue()


def _blank(title: str) -> Document:
    word = docx.Document()
    page, about = word.sections[0], word.core_properties
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = Cm(2.5)
    for name, size in {"Normal": 11, **_HEADINGS}.items():
        style = word.styles[name]
        # The template names a theme's font, which would win over ours.
        for theme in style.element.xpath("w:rPr/w:rFonts | w:pPr/w:pBdr"):
            theme.getparent().remove(theme)
        style.font.name, style.font.size, style.font.color.rgb = _FONT, Pt(size), RGBColor(0, 0, 0)
    about.title, about.author, about.comments = printable(title)[:255], "Nissl", ""
    about.created = about.modified = datetime.now(UTC)
    return word


def _write(paragraph: WordParagraph, lead: str, text: str, is_marked: bool = False) -> None:
    if lead:
        paragraph.add_run(printable(lead) + " ").bold = True
    for at, piece in enumerate(_SYMBOL.split(printable(text))):
        paragraph.add_run(piece).italic = at % 2 == 1 or None
    for run in paragraph.runs if is_marked else ():
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW


def _show(word: Document, picture: Picture) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        safe = Path(scratch, "figure.png")
        if aspect := pictures.redraw(picture.file, safe):
            word.add_picture(str(safe), width=Cm(min(_WIDTH_CM, _HEIGHT_CM * aspect)))
            word.paragraphs[-1].paragraph_format.keep_with_next = True
    _write(word.add_paragraph(), picture.lead, picture.caption)
