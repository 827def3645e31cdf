"""Makes placebos of a data set: the files that change, each with its new content."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nissl.errors import InputError
from nissl.phrases import listed
from nissl.placebo import formats, schemes
from nissl.placebo.design import Exchangeable, NoPlacebo, design
from nissl.placebo.finding import targets, twins, wording
from nissl.placebo.finding.nesting import is_numbering, spoken
from nissl.placebo.finding.sheets import EVENTS, Changes, Content, Ints, Sheet, Stack, count, stacked
from nissl.placebo.finding.unmovable import hideouts
from nissl.placebo.names import levels as named_levels
from nissl.placebo.names.listing import Listing, listing_of
from nissl.placebo.names.swapping import Swapper, swapper_of
from nissl.placebo.reports import IN_NAMES, Outline
from nissl.study import facts as stating
from nissl.study.facts import Fact
from nissl.study.hints import Hint, hint_of

# Up to this size, files that must be read whole are searched for a target that another file has too.
_SMALL_BYTES = 20_000_000


class _UnknownTarget(InputError):
    """The data has nothing of that name."""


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
    swapper: Swapper | None = None

    def make(self, seed: list[int]) -> dict[Path, Content]:
        """One placebo. The same files change whatever the seed."""
        random = np.random.default_rng(seed)
        if self.swapper:
            return self.swapper.make(random)
        changes: dict[Path, Changes] = defaultdict(lambda: defaultdict(dict))
        for each, movers in self.parts:
            sources = each.draw(random)
            for mover in movers:
                rows, stack = mover.rows(sources, each.levels), mover.stack
                for column in mover.columns:
                    pieces = np.split(stack.cells(column)[rows], stack.edges[1:-1])
                    for sheet, cells in zip(stack.sheets, pieces, strict=True):
                        changes[sheet.homes.get(column, sheet.file)][sheet.name][column] = cells
        return {file: formats.of(file).rewrite(file, sheets) for file, sheets in changes.items()}


def prepare(files: list[Path], target: str, unit: str = "") -> Maker:
    """Work out how to destroy the effect of `target`. If that cannot be done, the outline says why.

    Raises InputError if the target or the unit does not exist.
    """
    refusals = []
    for reading in wording.readings(target):
        try:
            return _prepare(files, reading, unit)
        except _UnknownTarget as refusal:
            refusals.append(str(refusal))
    raise InputError(refusals[0])


def _prepare(files: list[Path], target: str, unit: str) -> Maker:
    facts = _facts(files, unit)
    bulky = [file for file in files if formats.is_read_whole(file) and file.is_file()]
    unread = set(bulky) if sum(file.stat().st_size for file in bulky) > _SMALL_BYTES else set()
    sheets = targets.read_sheets([file for file in files if file not in unread], target)
    is_movable = targets.is_among(sheets, target)
    if not is_movable and not targets.fixed_holders(files, target, is_elsewhere=True):
        if levels := named_levels.meant_by(target, files, facts):
            return _of_names(listing_of(files, levels, sheets, facts), sheets, unit, facts)
        sheets += targets.read_sheets(sorted(unread), target)
        is_movable, unread = targets.is_among(sheets, target), set()
    fixed = targets.fixed_holders(files, target, is_movable)
    if fixed and not is_movable:
        return Maker(
            Outline(
                text=f"No placebo could be made: Nissl cannot shuffle {target} in {listed(fixed)}. "
                f"Save the table as CSV, with a column {target}."
            )
        )
    if not is_movable:
        raise _UnknownTarget(targets.unknown(target, sheets, files, named_levels.offered(files, facts)))
    targets.require_unit(sheets, target, unit)
    holders, others = targets.locate(sheets, target)
    # The table that lists the most people leads, and of two such the shorter.
    holders.sort(key=lambda holder: (-_people(holder.stack), len(holder.stack)))
    maker, texts, obstacles, places = Maker(), [], [], list(fixed)
    while holders:
        stack, column, only = holders.pop(0)
        try:
            found = design(stack, column, facts, only)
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
    if moves_events and (unread or any(EVENTS in each.columns for each in others)):
        places.append("the recordings' own annotations")
    places = list(dict.fromkeys(places))
    if places:
        texts.append(f"It cannot be moved in {listed(places)}.")
    if IN_NAMES in places:
        texts.append("To move the files instead, name its values as the target, with commas between them.")
    found, (own, *_) = maker.parts[0]
    maker.outline = _outline(own.stack, [found, *(each for each, _ in maker.parts[1:])], texts, places)
    return maker


def _facts(files: list[Path], unit: str) -> list[Fact]:
    """Return what was stated of the data, and after it the unit that was asked for."""
    stated = [file for file in files if file.name == stating.FILE_NAME] or files[:1]
    in_file = stating.from_file(min(stated, key=lambda file: len(file.parts))) if stated else []
    facts = stating.in_force([*in_file, *stating.from_environment()])
    return [*facts, Fact(key="unit", value=unit.strip())] if unit else facts


def _of_names(listing: Listing, sheets: list[Sheet], unit: str, facts: list[Fact]) -> Maker:
    """Return the maker for a target that is in paths. Files trade places or, if each is a whole group, their rows."""
    stack, column = listing.stack, listing.target
    targets.require_unit([*stack.sheets, *sheets], column, unit)
    try:
        swapper = swapper_of(listing, design(stack, column, facts, []))
    except NoPlacebo as error:
        level_of = listing.level_of()
        tables = stacked(
            [sheet for sheet in sheets if sheet.file in level_of and formats.is_table(sheet.file)]
        )
        if len(tables) == 1 and len(tables[0].sheets) == len(level_of) == count(stack.codes(column)):
            return _of_rows(tables[0], column, level_of, facts)
        return Maker(Outline(text=f"No placebo is valid: {error}."))
    texts = [f"{column} is {swapper.design.text}, by swapping which file stands at which path."]
    if swapper.is_uneven:
        texts.append("Where units differ in their number of files, some are left out and some repeated.")
    if listing.hideouts:
        texts.append(f"It cannot be moved in {listed(listing.hideouts)}.")
    return Maker(_outline(stack, [swapper.design], texts, listing.hideouts), swapper=swapper)


def _of_rows(stack: Stack, column: str, level_of: dict[Path, str], facts: list[Fact]) -> Maker:
    labels = np.array([level_of[sheet.file] for sheet in stack.sheets], object)
    stack.derived[column] = np.repeat(labels, np.diff(stack.edges))
    try:
        found = design(stack, column, facts, [])
    except NoPlacebo as error:
        return Maker(Outline(text=f"No placebo is valid: {error}."))
    texts = [f"{column} is {found.text}, by swapping rows between the files."]
    if len(set(np.bincount(found.units))) > 1:
        texts.append("Where units differ in their number of rows, some are left out and some repeated.")
    # Ids stay where they are, since each file may number its own from 1.
    moving = [name for name in stack.columns if name not in (*found.fixed, *found.keys)]
    return Maker(_outline(stack, [found], texts, []), [(found, [_Mover(stack, moving, found.units)])])


def _outline(stack: Stack, designs: list[Exchangeable], texts: list[str], places: list[str]) -> Outline:
    """Return the outline of a valid placebo. The first design is that of `stack`."""
    found, moved = designs[0], designs[0].units >= 0
    return Outline(
        valid=True,
        text=" ".join(texts),
        hideouts=places,
        keeps_averages=any(
            len(each.strata) > 1 and each.scheme in (schemes.permute, schemes.shift) for each in designs
        ),
        unit=spoken(found.sampled),
        units=count(stack.codes(found.sampled)[moved]) if found.sampled else int(moved.sum()),
        rows=int(moved.sum()),
        is_within=len(found.strata) > 1,
        is_slow=found.is_slow,
    )


def _people(stack: Stack) -> int:
    return max((count(stack.codes(name)) for name in stack.columns if hint_of(name) <= Hint.GROUP), default=0)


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
    fixed = [*(match for _, match in pairs), *(name for name in other.columns if is_numbering(name))]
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
