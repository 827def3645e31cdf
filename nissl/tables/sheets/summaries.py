"""Rows of means, SEMs and totals, which are no observations.

A label only points to a row. What decides is that its numbers are a statistic of other rows.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.phrases import counted, listed
from nissl.tables.cells.meaning import is_text, rough_numbers
from nissl.tables.table import Table

Mask = NDArray[np.bool_]

_NAMES = {
    "mean": r"means?|averages?|avg|ave",
    "sum": r"(?:sub)?totals?|sum",
    "sem": r"s\.?e\.?m?|std?\.? ?err(?:or)?|standard error",
    "sd": r"s\.?d|std|std?\.? ?dev|standard deviation",
    "median": r"median",
    "count": r"n|count",
    "min": r"min(?:imum)?",
    "max": r"max(?:imum)?",
    # These are not checked, and go only with a summary next to them.
    "other": r"c\.?i|c\.?v|var(?:iance)?|iqr|range|t[ -]?test|p|p[ -]value",
}
_HINT = re.compile(
    r"(?i)(?<![^\W_])(?:"
    + "|".join(f"(?P<{name}>{words})" for name, words in _NAMES.items())
    + r")(?![^\W_])"
)
_ANY_HINT = rf"(?:^|[\W_])(?:{'|'.join(_NAMES.values())})(?:$|[\W_])"
_PLAIN = ("mean", "sum", "sem", "sd")
_LONGEST_LABEL = 40
_LONGEST_RUN = 8
_MOST_COLUMNS = 40
_MOST_CHECKED = 300
_MOST_GROUPS = 20
# How often a table with no summary may lose a row that has no label to coincidence.
_RISK = 0.01
# Of closing rows that equal their block's mean: the chance of that below which they go, and below which it is said.
_SURE_WITHOUT_ID, _SURE, _DOUBTFUL = 0.2, 0.002, 0.05


def without_summaries(table: Table) -> Table:
    """Return the table without its summary rows, and with a note that names them."""
    frame = table.frame
    if len(frame) < 3 or not (rows := _Rows(frame)).values.size:
        return table
    found = _labelled(rows)
    found |= _unlabelled(rows, found)
    closing, chance = _closing_means(rows, found)
    if chance < (_SURE_WITHOUT_ID if rows.lacks_id[closing].all() else _SURE):
        found[closing] = True
    for order in (range(1, len(frame)), range(len(frame) - 2, -1, -1)) if found.any() else ():
        for at in (each for each in order if rows.hints[each]):
            found[at] |= found[at - order.step] and (rows.is_odd[at] or rows.is_bare[at])
    notes = list(table.notes)
    if 0 < found.sum() < len(frame) - 1:
        # Only the statistic is named: the rest of a label may be a person's name.
        kinds = {rows.hints[at] or "unlabelled" for at in np.flatnonzero(found)}
        said = [
            kind.upper() if kind in ("sd", "sem") else kind
            for kind in (*_NAMES, "unlabelled")
            if kind in kinds
        ]
        notes.append(
            f"Left out of {table.name}: {counted(int(found.sum()), 'row')} summarising others "
            f"({listed(said).replace('sum', 'total')}), at {_places(frame.index[found])}."
        )
        frame = frame[~found]
        margins = [name for name in frame if re.fullmatch(r"column_\d+", name) and frame[name].isna().all()]
        frame = frame.drop(columns=margins)
    if 0 < len(kept := table.frame.index[rows.is_bare & np.isin(rows.hints, ["mean", "sem"]) & ~found]) <= 4:
        notes.append(
            f"In {table.name}, {_places(kept)} may be a summary by its label, but not by its numbers. It is kept."
        )
    if chance < _DOUBTFUL and not found[closing].any():
        notes.append(
            f"In {table.name}, {_places(table.frame.index[closing])} may be the mean of the rows above, or equal it "
            "by chance. It is kept: if it is a mean, label or delete it."
        )
    return replace(table, frame=frame, notes=tuple(notes))


def _places(index: pd.Index) -> str:
    return f"{'rows' if len(index) > 1 else 'row'} {listed(index + 1)}"


class _Rows:
    """A table's numbers, and what sets single rows apart.

    `hints` has the statistic that a row's label names, and `is_bare` says that the label has no other word.
    A row `is_odd` if one of its first cells is unlike most of its column: empty, or a word among ids.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self.hints, self.labels = np.full(len(frame), "", object), np.full(len(frame), "", object)
        self.is_bare, self.is_odd, self.is_among_ids = np.zeros((3, len(frame)), bool)
        self.has_id, self.lacks_id = np.zeros((2, len(frame)), bool)
        self.follows_gap = np.diff(frame.index, prepend=frame.index[0]) > 1
        self.groupings: list[NDArray[np.intp]] = []
        measures: list[pd.Series] = []
        for place, (_, cells) in enumerate(frame.iloc[:, :_MOST_COLUMNS].items()):
            numbers = rough_numbers(cells)
            is_measure = numbers.count() >= max(2, cells.count() / 2)
            if place < 3:
                self._read_ids(cells, numbers if is_measure else None)
            if not is_text(cells):
                self.is_odd |= place < 3 and cells.isna().ne(cells.isna().mean() > 0.5).to_numpy()
                measures += [numbers] if is_measure else []
                continue
            codes, distinct = pd.factorize(cells)
            texts = pd.Series([*distinct, ""], dtype="str")
            kinds = (texts.ne("").to_numpy(int) + texts.str.contains(r"\d").to_numpy(int))[codes]
            hinted = self._read_labels(texts, codes, kinds, is_margin=place < 2 or not measures)
            if place < 3:
                usual = np.bincount(kinds).argmax()
                # A group called WT beside one called 5xFAD is nothing odd.
                is_group = (kinds > 0) & (usual > 0) & ~hinted & (np.bincount(codes + 1)[codes + 1] > 1)
                self.is_odd |= (kinds != usual) & ~(is_group & (2 * len(distinct) < len(cells)))
            if is_measure:
                measures.append(numbers)
            elif 1 < len(distinct) <= _MOST_GROUPS:
                self.groupings.append(np.asarray(codes))
        self.values: Floats = np.array(measures, float).reshape(len(measures), len(frame)).T
        self.values[~np.isfinite(self.values)] = np.nan

    def _read_ids(self, cells: pd.Series, numbers: pd.Series | None) -> None:
        """Mark the rows that have a name or number of their own in this column, and the few that have no label."""
        if numbers is not None and not (numbers.dropna().diff() == 1).mean() > 0.6:
            return
        is_filled = cells.notna().to_numpy()
        if is_filled.mean() > 0.7:
            self.lacks_id |= ~is_filled
            self.has_id |= is_filled & (cells.nunique() > is_filled.sum() / 2)

    def _read_labels(
        self, texts: pd.Series, codes: NDArray[np.intp], kinds: NDArray[np.intp], is_margin: bool
    ) -> Mask:
        """Take the hints in a column, and return which rows have one there."""
        named, bare = np.full(len(texts), "", object), np.zeros(len(texts), bool)
        for at in np.flatnonzero(
            texts.str.contains(_ANY_HINT, case=False) & (texts.str.len() <= _LONGEST_LABEL)
        ):
            if match := _HINT.search(text := texts.iloc[at]):
                named[at], bare[at] = match.lastgroup, not re.search(r"[^\W\d]", _HINT.sub("", text))
        hints, bare = named[codes], bare[codes]
        hinted = hints != ""
        # A level such as "N" for no or "P" for placebo marks too many rows to be a summary's label.
        common = [hint for hint in set(hints) - {"", *_PLAIN} if (hints == hint).mean() > 0.2]
        hinted &= ~np.isin(hints, common)
        fresh = hinted & ~np.isin(self.hints, _PLAIN)
        self.hints[fresh], self.labels[fresh] = hints[fresh], texts.to_numpy(object)[codes[fresh]]
        self.is_bare[fresh] = bare[fresh]
        if is_margin and (~hinted).sum() > 1 and (kinds[~hinted] != 1).mean() > 0.9:
            self.is_among_ids |= fresh
        return np.asarray(hinted)

    def blocks(self, at: int, data: Mask, below: bool) -> Iterator[Floats]:
        """Yield the sets of rows that the row `at` might summarise."""
        places = np.flatnonzero(data)
        above, under = places[places < at], places[places > at]
        # A block ends at a summary or at an empty row.
        stretch = np.cumsum(~data | self.follows_gap)
        since = np.cumsum(~data)
        sets = [above, *(above[each[above] == each[above[-1]]] for each in (stretch, since) if len(above))]
        if below and len(under):
            sets += [np.concatenate([above, under]), under[since[under] == since[under[0]]]]
        for codes in self.groupings[:4]:
            named = np.isin(codes[at], codes[above])
            sets += [
                above[codes[above] == code] for code in ([codes[at]] if named else np.unique(codes[above]))
            ]
            sets += (
                [above[np.cumsum(codes[above][::-1] != codes[above[-1]])[::-1] == 0]] if len(above) else []
            )
        yield from (
            self.values[each] for each in {each.tobytes(): each for each in sets}.values() if len(each) > 1
        )


def _labelled(rows: _Rows) -> Mask:
    """Return the rows whose label is borne out by the numbers of at least half of the rows that have it."""
    data = (rows.hints == "") | ~(rows.is_bare | rows.is_odd | np.isin(rows.hints, _PLAIN))
    # Among ids, a row called "Mean" is no animal even if it was not brought up to date.
    found = rows.is_among_ids & rows.is_bare & np.isin(rows.hints, _PLAIN)
    by_label = defaultdict(list)
    for at in np.flatnonzero(~found & np.isin(rows.hints, [*_PLAIN, "median"])):
        by_label[rows.labels[at].casefold()].append(int(at))
    for places in list(by_label.values())[:_MOST_CHECKED]:
        checked = places[:: -(-len(places) // 10)]
        borne_out = [
            any(
                _chance(rows.values[at], block, [rows.hints[at]], 0.005, share=0.5)
                < (1 if rows.is_odd[at] else 0.1)
                for block in rows.blocks(at, data, below=True)
            )
            for at in checked
        ]
        found[places] = np.mean(borne_out) >= (0.5 if len(checked) < 4 else 0.7)
    return found


def _unlabelled(rows: _Rows, known: Mask) -> Mask:
    """Return the rows that stand apart or come last, and equal a mean or a sum too exactly for coincidence."""
    found, count = known.copy(), len(known)
    apart = rows.is_odd.copy()
    for at in np.flatnonzero(rows.follows_gap)[:_MOST_CHECKED]:
        apart[at : at + _LONGEST_RUN] = True
    last = np.arange(count) >= count - 3
    candidates = np.flatnonzero((apart if apart.sum() <= _MOST_CHECKED else False) & ~known | last & ~known)
    for at in map(int, candidates):
        blocks = [] if found[at] else [each for each in rows.blocks(at, ~found, below=False) if len(each) > 2]
        for block in blocks:
            chance, stop = _chance(rows.values[at], block, ["mean", "sum"]), at + 1
            while chance < 1 and stop < min(at + _LONGEST_RUN, count) and (apart[stop] or last[stop]):
                further = _chance(rows.values[stop], block, ["mean", "sd", "sem", "count"])
                if further == 1:
                    break
                chance, stop = chance * further, stop + 1
            # A row that differs from the others in nothing but its place needs far more proof.
            if chance * len(blocks) * (apart.sum() if apart[at] else 300) < _RISK * (stop - at) ** 2:
                found[at:stop] = True
                break
    return found


def _closing_means(rows: _Rows, known: Mask) -> tuple[list[int], float]:
    """Return the last row, or that of every group, if each has no id and is the mean of those above it.

    With them comes the chance that observations would all be so, which is 1 if there are none.
    """
    best: tuple[list[int], float] = ([], 1.0)
    for codes in [np.zeros(len(known), np.intp), *rows.groupings[:4]] if not known.any() else ():
        # A row with no label belongs to the group above it.
        groups = pd.Series(codes).where(codes >= 0).ffill().fillna(-1).to_numpy()
        ends = np.flatnonzero(np.diff(groups, append=np.inf))
        starts = np.r_[0, ends[:-1] + 1]
        if len(ends) > _MOST_GROUPS or (ends - starts).min() < 3:
            continue
        if (rows.has_id & ~rows.is_odd)[ends].any():
            continue
        chances = [
            _chance(rows.values[end], rows.values[start:end], ["mean"])
            for start, end in zip(starts, ends, strict=True)
        ]
        if max(chances) < 1 and (chance := float(np.prod(chances))) < best[1]:
            best = ends.tolist(), chance
    return best


def _chance(row: Floats, block: Floats, names: list[str], slack: float = 1e-9, share: float = 1) -> float:
    """Return how likely an observation would come this close to a statistic of the block, or 1 if it is none.

    A number matches to the digits that it shows, or within `slack` of its size. `share` of them must.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        block = np.asfortranarray(block)  # Sums down a long, narrow block are far faster so.
        count, spread = np.isfinite(block).sum(axis=0), np.nanstd(block, axis=0, ddof=1)
        telling = np.isfinite(row) & (spread > 1e-9 * np.abs(row))
        if not telling.any():
            return 1.0
        row, block, count, spread = row[telling], block[:, telling], count[telling], spread[telling]
        mean, biased = np.nanmean(block, axis=0), np.nanstd(block, axis=0)
        statistics = {
            "mean": [mean],
            "sum": [mean * count],
            "sd": [spread, biased],
            "sem": [spread / np.sqrt(count), biased / np.sqrt(count)],
            "count": [count],
            "median": [np.nanmedian(block, axis=0)] if "median" in names else [],
        }
    digits = np.array([len(np.format_float_positional(each, trim="-").partition(".")[2]) for each in row])
    tolerance = np.maximum(0.501 * 10.0**-digits, slack * np.abs(row))
    if all((np.abs(row - each) <= tolerance).mean() < share for own in names for each in statistics[own]):
        return 1.0
    # Skewed values crowd together far more than their spread suggests, and a rounded mean of counts is a count.
    crowd = (np.abs(block - row) <= tolerance).sum(axis=0) / count
    is_count = (digits == 0) & ~(block % 1 > 0).any(axis=0) & ((spread < 2) | (mean < 2 * spread))
    best = 1.0
    for name, expected in [(own, each) for own in names for each in statistics[own]]:
        if (matching := np.abs(row - expected) <= tolerance).mean() >= share:
            # A value far from the observations is all the less likely to be one of them.
            scale = np.maximum(spread, np.abs(expected - mean))
            chances = np.maximum(
                tolerance / scale, np.maximum(crowd, np.where(is_count & (name != "sum"), 0.5, 0))
            )
            best = min(best, float(np.prod(np.minimum(chances, 0.99)[matching])))
    return best
