"""Where a stored figure's panels go, and how large it and its text are."""

import math
from dataclasses import dataclass

from nissl.figures.grouped import hint
from nissl.figures.stored.model import Block, Drawing
from nissl.figures.stored.plots import parts_of, replace_hint
from nissl.figures.style import FONT_SIZE

MM_PER_INCH = 25.4
_WIDEST_INCHES, _PANEL_INCHES, _SMALLEST_FONT = 11, 3.4, 7
# The share of its own width down to which a panel can be squeezed before its labels collide.
_SQUEEZE = 0.75
_KEY_INCHES = 0.45


@dataclass(frozen=True)
class Layout:
    """Rows of blocks in which split panels are several. Sizes are in inches, and `zoom` scales the text."""

    rows: list[list[Block]]
    width: float
    height: float
    zoom: float

    @property
    def blocks(self) -> list[Block]:
        return [block for row in self.rows for block in row]


def layout_of(drawing: Drawing) -> Layout:
    """Lay a figure out. A narrow one gets smaller text, down to 7 points, and then fewer columns."""
    blocks = [_expanded(block, drawing.width_mm is not None) for block in drawing.blocks]
    rows = _packed(blocks, _WIDEST_INCHES)
    own_width = max(sum(block.width for block in row) for row in rows)
    width = drawing.width_mm / MM_PER_INCH if drawing.width_mm else own_width
    scale = min(1, max(width / own_width, _SMALLEST_FONT / FONT_SIZE))
    zoom = drawing.font_size / FONT_SIZE if drawing.font_size else scale
    if drawing.width_mm:
        scale = zoom
        rows = _packed([_narrowed(block, width / zoom) for block in blocks], width / zoom / _SQUEEZE)
    stretch = width / scale / max(sum(block.width for block in row) for row in rows)
    height = (
        sum(max(block.height for block in row) for row in rows) * scale * min(max(stretch, 0.7), 1.6) ** 0.5
    )
    height += 0.3 * zoom * bool(drawing.title)
    height = drawing.height_mm / MM_PER_INCH if drawing.height_mm else min(height, 100)
    return Layout(rows, width, height, zoom)


def _packed(blocks: list[Block], room: float) -> list[list[Block]]:
    rows: list[list[Block]] = []
    for block in blocks:
        if rows and sum(each.width for each in rows[-1]) + block.width <= room:
            rows[-1].append(block)
        else:
            rows.append([block])
    return rows


def _expanded(block: Block, is_for_print: bool) -> Block:
    panels = [part.model_copy() for panel in block.panels for part in parts_of(panel)]
    expanded = block.model_copy(update={"panels": panels})
    if len(panels) > len(block.panels):
        regrid(expanded)
    for panel in panels:
        # In print the legend stands under the figure, and says what the marks are.
        if is_for_print and panel.plot:
            panel.x = panel.x.model_copy(deep=True)
            replace_hint(panel, hint(panel.plot), "")
    return expanded


def _narrowed(block: Block, room: float) -> Block:
    """Return the block in as many columns as fit, if its panels are alike in size and each stands alone."""
    widths = [block.width * (panel.cell[1] - panel.cell[0]) for panel in block.panels]
    is_shared = any(panel.x.look.get("is_shared") for panel in block.panels)
    if (
        block.width * _SQUEEZE > room
        and len(widths) > 1
        and max(widths) < 1.5 * min(widths)
        and not is_shared
    ):
        regrid(block, max(1, int(room / (_SQUEEZE * min(max(widths), _PANEL_INCHES)))))
    return block


def regrid(block: Block, columns: int = 0) -> None:
    """Set a block's panels in rows, each about as large as it was."""
    count = len(block.panels)
    width = max(block.width * (panel.cell[1] - panel.cell[0]) for panel in block.panels)
    height = max(block.height * (panel.cell[3] - panel.cell[2]) for panel in block.panels)
    rows = math.ceil(count / (columns or 3))
    columns = math.ceil(count / rows)
    for at, panel in enumerate(block.panels):
        row, column = divmod(at, columns)
        panel.cell = (column / columns, (column + 1) / columns, row / rows, (row + 1) / rows)
    block.width = max(4.8, columns * min(width, _PANEL_INCHES if columns > 1 else 6.4))
    block.height = rows * height - (rows - 1) * min(_KEY_INCHES * bool(block.keys), height / 8)
