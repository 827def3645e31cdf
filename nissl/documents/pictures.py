"""A step's figures, made safe to typeset or to print. They come out of the sandbox, so they may be anything."""

import io
import shutil
import struct
import tempfile
from pathlib import Path

_MOST_BYTES, _MOST_PIXELS, _LONGEST_SIDE = 30_000_000, 40_000_000, 2400
_PRINT_DPI = 600


def redraw(source: Path, target: Path) -> float:
    """Write the pixels of a PNG anew. Returns its width over its height, or 0 if it is damaged or huge."""
    from PIL import Image

    try:
        if source.is_symlink() or not source.is_file() or source.stat().st_size > _MOST_BYTES:
            return 0
        with source.open("rb") as file:
            width, height = struct.unpack(">16xII", file.read(24))
        if width * height > _MOST_PIXELS:
            return 0
        with Image.open(source, formats=["PNG"]) as opened:
            if opened.size != (width, height):
                return 0
            pixels = opened.convert("RGBA")
    except Exception:  # Pillow has no one error for a damaged file.
        return 0
    pixels.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    page = Image.new("RGB", pixels.size, "white")
    page.paste(pixels, mask=pixels)
    page.save(target, compress_level=1)
    return page.width / page.height


def for_print(pdf: Path) -> bytes:
    """Return a figure's PDF as a TIFF of 600 dpi, or of less where that would be huge. Empty if it is damaged."""
    import typst
    from PIL import Image
    from pypdf import PdfReader

    try:
        page = PdfReader(pdf).pages[0].mediabox
        dpi = min(_PRINT_DPI, int(72 * (_MOST_PIXELS / (page.width * page.height)) ** 0.5))
        layout = f"""#set page(width: {page.width:.3f}pt, height: {page.height:.3f}pt, margin: 0pt)
            #place(image("figure.pdf", width: 100%))"""
        with tempfile.TemporaryDirectory() as root:
            shutil.copy(pdf, Path(root, "figure.pdf"))
            (source := Path(root, "figure.typ")).write_text(layout, encoding="utf-8")
            drawn = typst.compile(str(source), root=root, format="png", ppi=dpi, ignore_system_fonts=True)
        pixels = Image.open(io.BytesIO(drawn if isinstance(drawn, bytes) else drawn[0])).convert("RGB")
    except Exception:  # Nor have pypdf and Typst.
        return b""
    pixels.save(content := io.BytesIO(), "TIFF", compression="tiff_lzw", dpi=(dpi, dpi))
    return content.getvalue()
