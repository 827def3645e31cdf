"""Places where the target also lives, and from which no placebo can move it."""

import re
from pathlib import Path

import numpy as np

from nissl.placebo.design import Exchangeable
from nissl.placebo.finding.nesting import spoken
from nissl.placebo.finding.sheets import FILE, Stack, count
from nissl.placebo.finding.twins import is_prefixed
from nissl.placebo.reports import IN_NAMES, IN_ORDER


def hideouts(stack: Stack, target: str, design: Exchangeable, files: list[Path]) -> list[str]:
    kept = design.units >= 0
    levels = design.levels[design.units[kept]]
    if count(levels) > 10:
        return []
    labels = {_squeezed(label) for label in np.unique(stack.labels(target)[kept])}
    tokens = {token for file in files for token in _tokens(file)}
    found = [IN_NAMES] if len({label for label in labels & tokens if not label.isdigit()}) > 1 else []
    if len(design.keys) == 1 and design.keys != [FILE] and len(design.strata) == 1:
        ids: list[str] = stack.labels(design.keys[0])[kept].tolist()
        order = sorted(range(len(ids)), key=lambda at: re.sub(r"\d+", lambda n: n[0].zfill(12), ids[at]))
        if is_prefixed(stack, design.keys[0], np.where(kept, design.levels[design.units], -1)):
            found.append(f"the letters of {spoken(design.keys[0])}")
        elif np.count_nonzero(np.diff(levels[order])) < count(levels):
            found.append(f"{IN_ORDER} {spoken(design.keys[0])}")
    return found


def _tokens(file: Path) -> set[str]:
    parts = (*file.parent.parts[-3:], file.stem)
    return {*map(_squeezed, parts), *(word.casefold() for p in parts for word in re.findall(r"[^\W\d_]+", p))}


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()
