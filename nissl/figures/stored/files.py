"""A stored figure's two files: JSON, and one array of numbers. Reading them runs nothing that they hold."""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from nissl.errors import InputError
from nissl.figures.stored.capturing import SURPRISES, UNUSUAL
from nissl.figures.stored.describing import outline, why_not
from nissl.figures.stored.layout import Layout
from nissl.figures.stored.model import Drawing
from nissl.styles import Outline, stored_files

MOST_NUMBERS, _MOST_BYTES = 10_000_000, 50_000_000


class _Stored(BaseModel):
    format: Literal[1]
    outline: Outline
    drawing: Drawing | None


def write(drawing: Drawing, layout: Layout, png: Path) -> None:
    """Store a figure beside its PNG. Of one that cannot be stored, only the reason is."""
    description, numbers = stored_files(png)
    parts: list[tuple[int, Any]] = []
    try:
        text = _Stored(format=1, outline=outline(drawing, layout), drawing=drawing).model_dump_json(
            context=parts
        )
        is_large = sum(array.size for _, array in parts) > MOST_NUMBERS or len(text) > _MOST_BYTES / 2
        obstacle = f"more than can be stored ({MOST_NUMBERS:,} numbers)" if is_large else ""
    except SURPRISES:
        obstacle = UNUSUAL
    if obstacle:
        text = _Stored(format=1, outline=Outline(obstacle=why_not(obstacle)), drawing=None).model_dump_json()
        parts = []
    description.write_text(text, encoding="utf-8")
    np.save(numbers, np.concatenate([np.empty(0), *(array for _, array in parts)]))


def read(png: Path) -> Drawing:
    """Return the figure that is stored beside a PNG. Raises InputError if there is none, or it is damaged."""
    description, numbers = stored_files(png)
    if not (description.is_file() and numbers.is_file()):
        raise InputError("This figure's data was not stored with it. Run the analysis again, and it will be.")
    try:
        if description.stat().st_size > _MOST_BYTES:
            raise ValueError("too large")
        # Mapped, so that a header cannot claim more memory than the file has.
        array = np.load(numbers, mmap_mode="r", allow_pickle=False)
        if array.dtype != float or array.ndim != 1 or len(array) > MOST_NUMBERS:
            raise ValueError("not a list of numbers")
        stored = _Stored.model_validate(json.loads(description.read_bytes()), context=np.array(array))
    except (EOFError, OSError, RecursionError, *SURPRISES) as error:
        raise damaged() from error
    if stored.drawing is None:
        raise InputError(stored.outline.obstacle)
    return stored.drawing


def damaged() -> InputError:
    return InputError("The data stored with this figure is damaged. Run the analysis again to restore it.")
