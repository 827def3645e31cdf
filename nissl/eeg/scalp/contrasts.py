"""A measure at every channel, and the map of what a result compares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nissl import figures
from nissl.arrays import Floats, Rows
from nissl.designs.reporting.wording import level_name
from nissl.designs.result import Estimate, Result
from nissl.eeg.scalp.drawing import Head, plot_scalp
from nissl.figures.style import clipped
from nissl.phrases import listed
from nissl.study.design import Design
from nissl.study.variables import Variable

_MEAN = "Mean"


@dataclass(frozen=True)
class Scalp:
    """`values` is rows by outcomes by channels, with the rows of the measure's table.

    Where a row is a change, what is subtracted from it is in `minus`. A measure that is too slow to be fitted at
    each person's every channel gives what it is fitted to instead, and `fit` makes outcomes by channels of a mean.
    """

    head: Head
    outcomes: Sequence[Variable]
    values: Floats
    minus: Floats | None = None
    fit: Callable[[Floats], Floats] | None = None

    def mean(self, rows: Rows) -> Floats:
        first, *second = (self._of(each[rows]) for each in (self.values, self.minus) if each is not None)
        return first - second[0] if second else first

    def _of(self, values: Floats) -> Floats:
        mean = np.ma.filled(np.ma.masked_invalid(values).mean(axis=0), np.nan)
        return self.fit(mean) if self.fit else np.asarray(mean)


@dataclass(frozen=True)
class Contrast:
    """The sum of each cell's mean times its sign or, with `amounts` for the one cell's rows, their correlation."""

    title: str
    cells: list[tuple[int, Rows]]
    amounts: pd.Series | None = None


def mean_of(rows: Rows) -> Contrast:
    return Contrast(_MEAN, [(1, rows)])


def contrasts_of(results: Sequence[Result], lead: Estimate, scalp: Scalp) -> list[Contrast]:
    """Return the leading estimate's contrast for each outcome, among the rows that the outcome's own test had."""
    best = results[0].design
    designs = {each.outcome.name: each.design for each in results if each.design.factors == best.factors}
    return [_contrast(designs.get(each.name, best), lead, scalp) for each in scalp.outcomes]


def _contrast(design: Design, lead: Estimate, scalp: Scalp) -> Contrast:
    """Return what the leading estimate compares, without its covariates. Of more levels it takes two."""
    frame = design.frame
    for factor in design.factors if lead.role != "summary" else ():
        if factor.name in lead.at:
            frame = frame[frame[factor.name] == lead.at[factor.name]]
    rows = frame.index.to_numpy()
    factors = [each for each in design.factors if each.name in lead.terms]
    if len(factors) == 1 and not factors[0].levels and not scalp.fit and design.units.is_unique:
        return Contrast(f"Pearson's r with {factors[0].variable.shown}", [(1, rows)], frame[factors[0].name])
    if not factors or min(len(each.levels) for each in factors) < 2:
        return mean_of(rows)
    is_named = [len(lead.levels) == 2 and set(lead.levels) <= set(each.levels) for each in factors]
    pairs = [lead.levels if named else each.levels[:2] for each, named in zip(factors, is_named, strict=True)]
    cells = []
    for sides in product((0, 1), repeat=len(factors)):
        inside = [frame[each.name] == pair[at] for each, pair, at in zip(factors, pairs, sides, strict=True)]
        cells.append(((-1) ** sum(sides), rows[np.all(inside, axis=0)]))
    titles = [
        " − ".join(clipped(level_name(each, level), 26) for level in pair)
        for each, pair in zip(factors, pairs, strict=True)
    ]
    return Contrast(titles[0] if len(titles) == 1 else " × ".join(f"({each})" for each in titles), cells)


def plot_contrasts(panels: Sequence[Axes], scalp: Scalp, contrasts: Sequence[Contrast]) -> None:
    """Draw each outcome's contrast in its panel."""
    mean = cache(lambda rows: scalp.mean(np.array(rows, int)))
    for at, (axes, outcome, contrast) in enumerate(zip(panels, scalp.outcomes, contrasts, strict=True)):
        if contrast.amounts is None:
            values = np.sum([sign * mean(tuple(rows))[at] for sign, rows in contrast.cells], axis=0)
            label = f"{contrast.title} ({outcome.unit})" if outcome.unit else contrast.title
            what = f"The mean {outcome.shown}"
            if len(contrast.cells) > 1:
                what = f"The difference in mean {outcome.shown}, {contrast.title},"
        else:
            values = _correlations(scalp, contrast.cells[0][1], contrast.amounts)[at]
            label, what = contrast.title, f"{contrast.title} of {outcome.shown}"
        sizes = listed(len(rows) for _, rows in contrast.cells)
        figures.caption(axes, f"{what} at each channel.")
        figures.caption(axes, f"The map (n = {sizes}) is neither adjusted nor tested.")
        if scalp.fit:
            figures.caption(axes, "The map comes from fits to mean spectra, not to each person's.")
        is_signed = (
            contrast.title != _MEAN or scalp.minus is not None or (values < 0).any() & (values > 0).any()
        )
        plot_scalp(
            axes, scalp.head, values, label, f"{outcome.shown[0].upper()}{outcome.shown[1:]}", bool(is_signed)
        )


def _correlations(scalp: Scalp, rows: Rows, amounts: pd.Series) -> Floats:
    values = scalp.values[rows] - (0 if scalp.minus is None else scalp.minus[rows])
    columns = pd.DataFrame(values.reshape(len(rows), -1), amounts.index)
    varying = columns.loc[:, (columns.count() > 2) & (columns.std() > 0)]
    return np.reshape(varying.corrwith(amounts).reindex(columns.columns), values.shape[1:])
