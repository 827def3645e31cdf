"""Makes placebos of a data set: the files that change, each with its new content."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nissl.phrases import listed
from nissl.placebo import formats, schemes
from nissl.placebo.design import Exchangeable, NoPlacebo, design
from nissl.placebo.finding import targets, twins
from nissl.placebo.finding.identifiers import Rank, rank, spoken
from nissl.placebo.finding.sheets import EVENTS, Changes, Content, Ints, Stack, count
from nissl.placebo.finding.unmovable import hideouts
from nissl.placebo.reports import Outline


@dataclass(frozen=True)
class _Mover:
    """Columns of one stack that follow a design. `units` gives the design's unit for each row, or -1."""

    stack: Stack
    columns: list[str]
    units: Ints

    def rows(self, sources: Ints, levels: Ints) -> Ints:
        """For each row, the one whose cells it gets."""
        moved = np.flatnonzero(self.units >= 0)
        moved = moved[np.argsort(self.units[moved], kind="stable")]
        units = self.units[moved]
        sizes = np.bincount(units, minlength=len(levels))
        starts = np.cumsum(sizes) - sizes
        # A unit that this table lacks is stood in for by one with the same value.
        stand_ins = np.zeros(levels.max() + 1, np.intp)
        stand_ins[levels[units]] = units
        givers = np.where(sizes[sources] > 0, sources, stand_ins[levels[sources]])[units]
        rows = np.arange(len(self.units))
        rows[moved] = moved[starts[givers] + (np.arange(len(moved)) - starts[units]) % sizes[givers]]
        return rows


@dataclass
class Maker:
    outline: Outline = field(default_factory=Outline)
    parts: list[tuple[Exchangeable, list[_Mover]]] = field(default_factory=list)

    def make(self, seed: list[int]) -> dict[Path, Content]:
        """One placebo. The same files change whatever the seed."""
        random = np.random.default_rng(seed)
        changes: dict[Path, Changes] = defaultdict(lambda: defaultdict(dict))
        for each, movers in self.parts:
            sources = each.draw(random)
            for mover in movers:
                rows, stack = mover.rows(sources, each.levels), mover.stack
                for column in mover.columns:
                    pieces = np.split(stack.cells(column)[rows], stack.edges[1:-1])
                    for sheet, cells in zip(stack.sheets, pieces, strict=True):
                        changes[sheet.file][sheet.name][column] = cells
        return {file: formats.of(file).rewrite(file, sheets) for file, sheets in changes.items()}


def prepare(files: list[Path], target: str, unit: str = "") -> Maker:
    """Work out how to destroy the effect of `target`. If that cannot be done, the outline says why.

    Raises InputError if the target or the unit does not exist.
    """
    sheets = targets.read_sheets(files, target)
    is_movable = targets.is_among(sheets, target)
    fixed = targets.fixed_holders(files, target, is_movable)
    if fixed and not is_movable:
        return Maker(
            Outline(
                text=f"No placebo could be made: Nissl cannot shuffle {target} in {listed(fixed)}. "
                f"Save the table as CSV, with a column {target}."
            )
        )
    holders, others = targets.locate(sheets, target, unit)
    # The table that lists the most people leads, and of two such the shorter.
    holders.sort(key=lambda holder: (-_people(holder.stack), len(holder.stack)))
    maker, texts, obstacles, places = Maker(), [], [], list(fixed)
    while holders:
        stack, column, only = holders.pop(0)
        try:
            found = design(stack, column, stack.find(unit) if unit else None, only)
        except NoPlacebo as error:
            obstacles.append(str(error))
            places.append(stack.title)
            # Another table with the same target would only hide how few the units are.
            if not maker.parts and _people(stack) > 1:
                break
            continue
        movers = [_own(stack, column, found)]
        for other in [*(holder.stack for holder in holders), *others]:
            if mover := _follower(stack, column, found, other, places):
                movers.append(mover)
                holders = [holder for holder in holders if holder.stack is not other]
                others = [each for each in others if each is not other]
        maker.parts.append((found, movers))
        places += hideouts(stack, column, found, files)
        texts.append(_sentence(column, only, found, movers))
    if not maker.parts:
        return Maker(Outline(text=f"No placebo is valid: {obstacles[0]}."))
    moves_events = any(movers[0].stack.sheets[0].in_time for _, movers in maker.parts)
    if moves_events and any(each.columns == [EVENTS] for each in others):
        places.append("the recordings' own annotations")
    kept = any(
        len(each.strata) > 1 and each.scheme in (schemes.permute, schemes.shift) for each, _ in maker.parts
    )
    places = list(dict.fromkeys(places))
    if places:
        texts.append(f"It cannot be moved in {listed(places)}.")
    found, (own, *_) = maker.parts[0]
    moved = found.units >= 0
    maker.outline = Outline(
        valid=True,
        text=" ".join(texts),
        hideouts=places,
        keeps_averages=kept,
        unit=spoken(found.sampled),
        units=count(own.stack.codes(found.sampled)[moved]) if found.sampled else int(moved.sum()),
        rows=int(moved.sum()),
        is_within=len(found.strata) > 1,
        is_slow=found.is_slow,
    )
    return maker


def _people(stack: Stack) -> int:
    return max((count(stack.codes(name)) for name in stack.columns if rank(name) == Rank.WHO), default=0)


def _own(stack: Stack, column: str, found: Exchangeable) -> _Mover:
    if stack.sheets[0].tied:
        return _Mover(stack, stack.columns, found.units)
    others = twins.twins(stack, found.units, found, stack.numbers(column), [column, *found.fixed])
    return _Mover(stack, [column, *others], found.units)


def _follower(
    stack: Stack, column: str, found: Exchangeable, other: Stack, places: list[str]
) -> _Mover | None:
    """The twins in another table. One that lacks some of the target's values is added to `places`."""
    if not (pairs := twins.shared_keys(stack, found, other)) or other.sheets[0].tied:
        return None
    if all(key.startswith("\0") for key, _ in pairs) and not other.find(column):
        return None
    units = twins.joined(stack, found, other, pairs)
    if not (units >= 0).any():
        return None
    levels, values = np.where(units >= 0, found.levels[units], -1), None
    if (numbers := stack.numbers(column)) is not None:
        values = np.zeros(len(found.levels) + 1)
        values[found.units] = numbers
    fixed = [*(match for _, match in pairs), *(name for name in other.columns if rank(name) is not None)]
    columns = twins.twins(other, units, found, None if values is None else values[units], fixed)
    columns = list(dict.fromkeys([*filter(None, [other.find(column)]), *columns]))
    if count(levels[units >= 0]) < count(found.levels):
        if columns or count(found.levels) <= 10:
            places.append(other.title)
        return None
    return _Mover(other, columns, units) if columns else None


def _sentence(column: str, only: list[str], found: Exchangeable, movers: list[_Mover]) -> str:
    own, *others = movers
    what = f"{column} ({listed(only)})" if only else column
    along = [name for name in own.columns if name != column and not own.stack.sheets[0].tied]
    along += [f"{listed(mover.columns)} in {mover.stack.title}" for mover in others]
    return f"{what} in {own.stack.title} is {found.text}" + (
        f", together with {listed(along)}." if along else "."
    )
