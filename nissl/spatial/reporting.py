"""The card, findings, words and figure of a kind of tuning."""

from functools import partial

import pandas as pd

from nissl import output
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.figures.saving import save_figure
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence, listed, number, p_value
from nissl.spatial import figures
from nissl.spatial.maps import SMOOTHING_BINS
from nissl.spatial.sampling import Path
from nissl.spatial.sessions import Sessions, require_known
from nissl.spatial.tuning import (
    GRID,
    LEAST_GRID_FIELDS,
    PLACE,
    Kind,
    Tuning,
    bins_for,
    population_test,
    tuning_of,
)
from nissl.stats.correction import adjusted
from nissl.study.variables import Variable

_SHARE = "share"
_DIRECTIONALITY = "Directionality is the difference between the two directions' mean rates over their sum."


def variable(name: str, kind: Kind, unit: str, dimensions: int, is_spikes: bool = True) -> Variable:
    label, own = (f"share of {kind.noun}s", "") if name == _SHARE else kind.measures[name]
    own = own.format(unit + ("²" if name == "field_size" and dimensions > 1 else ""))
    if not is_spikes:
        own = {"Hz": "", "bits a spike": "bits", "bits/s": ""}.get(own, own)
    return Variable(
        name=name, kind="amount", label=label if is_spikes else label.replace(" rate", " activity"), unit=own
    )


def _names(sessions: Sessions, kind: Kind) -> list[str]:
    """Return the measures to report. Groups are compared above chance, since fewer spikes raise a raw score."""
    asked, known = sessions.asked, [_SHARE, *kind.measures]
    require_known(asked.measures, known)
    if not sessions.is_tested:
        return list(
            dict.fromkeys(
                [*asked.measures, _SHARE, kind.score, *(["stability"] if not asked.measures else [])]
            )
        )
    fair = f"{kind.score}_above_chance"
    names = [
        fair if each == kind.score and fair in known else each for each in asked.measures or [kind.score]
    ]
    # In "information of the place cells", the cells are no measure of their own.
    names = [each for each in names if each != _SHARE] or names
    return list(dict.fromkeys([*names, *(each for each in asked.design_columns if each in known)]))


def preview(sessions: Sessions, kind: Kind) -> Preview:
    def outcomes(path: Path) -> list[Variable]:
        is_spikes = all(each.content.spikes for each in sessions.chosen.acquisitions.values())
        return [variable(each, kind, path.unit, path.place.shape[1], is_spikes) for each in names]

    names, shifts = _names(sessions, kind), min(sessions.asked.permutations, kind.most_shifts)
    method = f"Each cell's {kind.measures[kind.score][0]} against {shifts:,} circular shifts"
    method += ", and as many shuffles of its fields" if kind is GRID else ""
    return sessions.card(
        f"Find {kind.noun}s", partial(bins_for, kind=kind, asked=sessions.asked), method, outcomes
    )


def run(sessions: Sessions, kind: Kind) -> Statement:
    tunings = sessions.each(partial(tuning_of, kind=kind, asked=sessions.asked.without_design()))
    first = next(iter(tunings.values()))
    if len({each.is_spikes for each in tunings.values()}) > 1:
        raise InputError(
            "Some sessions hold spikes and others traces, whose scores do not compare. Choose one kind."
        )
    shown = partial(
        variable, kind=kind, unit=first.unit, dimensions=len(first.bins.shape), is_spikes=first.is_spikes
    )
    rows = {name: each.cells for name, each in tunings.items()}
    cells = pd.concat(rows, names=["recording", None]).reset_index(0).reset_index(drop=True)
    cells["p_fdr"] = adjusted(list(cells["p"]), "fdr")
    outcomes = [shown(each) for each in _names(sessions, kind)]
    _record_method(first, kind)
    if "directionality" in cells:
        output.method("measure", _DIRECTIONALITY)
        output.note(
            f"{_DIRECTIONALITY} It is 0 if they are alike and 1 for one way only, and has no test here."
        )
    if sessions.is_tested:
        statement = sessions.analyse(rows, outcomes)
    else:
        statement = _describe(list(tunings.values()), cells, outcomes, kind)
    if kind is PLACE and (several := int((cells["fields"] >= LEAST_GRID_FIELDS).sum())):
        output.caveat(
            f"{several} of the {counted(int(cells[_SHARE].sum()), kind.noun)} {'has' if several == 1 else 'have'} "
            "three fields or more. A grid that is weak, or seen only along a track, cannot be told from that."
        )
    if sessions.is_tested and (grids := _grids(cells, len(tunings))):
        output.note(grids)
    save_figure(figures.tuning_figure(tunings, cells, kind, shown(kind.score)), "tuning")
    table = cells.astype({_SHARE: bool}).rename(columns={_SHARE: f"is_{kind.noun.replace(' ', '_')}"})
    output.save_table(table, "cells")
    return statement


def _describe(tunings: list[Tuning], cells: pd.DataFrame, outcomes: list[Variable], kind: Kind) -> Statement:
    chance, p = population_test(tunings, kind.least)
    tuned, n, medians = int(cells[_SHARE].sum()), len(cells), []
    for outcome in outcomes:
        values = cells[outcome.name].dropna()
        if outcome.name == _SHARE:
            share = output.record(
                f"share of {kind.noun}s".replace(" ", "_"), tuned / n, p=p, n=n, chance=chance
            )
        elif len(values) and outcome.name != "peak_x":
            value = output.record(outcome.name, values.median(), n=len(values)).value
            said = f"{outcome.shown} is {number(value)} {outcome.unit}".strip()
            own = values[cells[_SHARE] > 0]
            if len(own) == len(values) < n:
                said += f" in the {counted(len(own), kind.noun)}"
            elif 0 < len(own) < len(values):
                name = f"{outcome.name}_of_{kind.noun}s".replace(" ", "_")
                among = output.record(name, own.median(), n=len(own)).value
                said += (
                    f" over all {len(values)} cells ({number(among)} in the {counted(len(own), kind.noun)})"
                )
            medians.append(said)
            write_up.results(
                f"The {outcome.shown} was {write_up.median_and_spread(values, 'cell', outcome.unit)}."
            )
    output.record(f"{kind.noun}s".replace(" ", "_"), tuned, n=n)
    if cells[kind.score].isna().all():
        text = "Each map is one broad patch, which leaves no ring of the autocorrelogram to score."
        return Statement(verdict=f"No evidence of {kind.noun}s.", text=text)
    if unscored := list(cells.loc[cells[kind.score].isna(), "cell"]):
        output.note(f"Cells whose map is one broad patch have no grid score: {listed(unscored, most=12)}.")
    best = cells.loc[cells[kind.score].idxmax()]
    is_placed = any(each.name == "peak_x" for each in outcomes)
    highest = output.record(f"highest_{kind.score}", best[kind.score], n=1).value
    score = next(each for each in outcomes if each.name == kind.score)
    surviving = int((cells[_SHARE].astype(bool) & (cells["p_fdr"] < ALPHA)).sum())
    write_up.results(
        f"Of {counted(n, 'cell')}, {tuned} met the criterion, a share of "
        f"{write_up.tabled(f'Share of {kind.noun}s', share, 'against common circular shifts')}."
    )
    if n == 1:
        text = f"Its {listed(medians)}. Against shifts, {p_value(best['p'])}."
        text += f" It {said}." if (said := _details(best, tunings[0], is_placed or bool(tuned))) else ""
        if _grids(cells, 1):
            return Statement(verdict="A grid cell, and so no place cell.", text=text)
        return Statement(verdict=f"A {kind.noun}." if tuned else f"No evidence of a {kind.noun}.", text=text)
    where = f" of {best['recording']}" if len(tunings) > 1 else ""
    count = f"{tuned} of {n} cells" if tuned else f"None of the {n} cells"
    least = f" with a {score.shown} of at least {kind.least:g}" if kind.least else ""
    nulls = "circular shifts and shuffled fields" if kind is GRID else "circular shifts"
    least += " and form no grid" if _grids(cells, 1) else ""
    passing = f"{count} beat {nulls}{least}, a share of {evidence(share)}."
    if tuned and len(tunings) == 1:
        passing += f" {_which(cells[cells[_SHARE] > 0], tunings[0], is_placed)}"
    elif is_placed and tuned:
        passing += " The table has the position of each cell's peak."
    # Too few shifts give no p small enough for a correction.
    if ALPHA * tuned / n > 2 / len(tunings[0].scores):
        left = f"{surviving or 'none'} {'remains' if surviving < 2 else 'remain'}"
        passing += f" At a false discovery rate of 5%, {left}."
    if grids := _grids(cells, len(tunings)):
        passing += f" {grids}"
    sizes = f"At the median, {listed(medians)}."
    sizes += f" The highest {score.shown} is {number(highest)}, in cell {best['cell']}{where}."
    text = f"{passing} {sizes}" if outcomes[0].name == _SHARE else f"{sizes} {passing}"
    if len(tunings) > 1:
        output.caveat(
            f"The cells of {len(tunings)} sessions are pooled, so this says nothing of other animals."
        )
    return Statement(
        verdict=f"There are {kind.noun}s." if p < ALPHA and tuned else f"No evidence of {kind.noun}s.",
        text=text,
    )


def _grids(cells: pd.DataFrame, sessions: int) -> str:
    """Say which cells are tuned to position but are not counted as place cells, if there are any."""
    names = list(cells.loc[cells["is_grid_cell"], "cell"]) if "is_grid_cell" in cells else []
    if not names:
        return ""
    which = f" ({listed(map(str, names), most=12)})" if sessions == 1 else ""
    return (
        f"With {counted(len(names), 'grid cell')}{which}, which the place cells do not include, "
        f"{len(names) + cells[_SHARE].sum():.0f} of {len(cells)} are spatially tuned."
    )


def _details(cell: pd.Series, tuning: Tuning, is_placed: bool) -> str:
    """Say what a cell is tuned to, without a subject."""
    unit, rate = tuning.unit, " Hz" if tuning.is_spikes else ""
    said = [f"prefers {cell['preferred_direction']:.0f}°"] if "preferred_direction" in cell else []
    if pd.notna(cell.get("spacing")):
        said.append(f"has a spacing of {number(cell['spacing'])} {unit}")
    if is_placed and "peak_x" in cell:
        place = ", ".join(
            f"{axis} = {number(cell[f'peak_{axis}'])}" for axis in "xy" if f"peak_{axis}" in cell
        )
        said.append(f"peaks at {place} {unit}")
    if "directionality" in cell:
        right, left = (number(cell[f"peak_rate_{each}"]) for each in ("rightward", "leftward"))
        said.append(f"reaches {right}{rate} on runs towards higher x, against {left}{rate} on the way back")
    return listed(said)


def _which(cells: pd.DataFrame, tuning: Tuning, is_placed: bool) -> str:
    details = [_details(cell, tuning, is_placed) for _, cell in cells.iterrows()]
    names = [f"{name} ({own})" if own else name for name, own in zip(cells["cell"], details, strict=True)]
    return f"{'They are cells' if names[1:] else 'It is cell'} {listed(names, most=12)}."


def _record_method(first: Tuning, kind: Kind) -> None:
    output.method(
        "measure",
        f"Maps had {' × '.join(map(str, first.bins.shape))} bins in the first session, and were smoothed by a Gaussian "
        f"(SD {SMOOTHING_BINS:g} bin) where stated. {kind.method} Stability was the correlation between the smoothed "
        "maps of the first and the second half of the time used.",
        cites=kind.cites,
    )
    least = f", and its score reached {kind.least:g}" if kind.least else ""
    output.method(
        "statistics",
        f"The activity of all cells was shifted together, circularly along the time used, {len(first.scores) - 1:,} "
        f"times by a uniformly random amount. A cell was a {kind.noun} if it beat 95% of "
        f"its shifts{least}. A score above chance was the score less its mean under the shifts. The population was "
        "tested by the sum of those cells' log p, against the same sum under each shift.",
    )
