"""From patched cells to an answer: which recordings fit, and their measures described or compared."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from nissl import output
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.ahead import measured_ahead
from nissl.data.acquired.describe import RECORDING
from nissl.data.acquired.readers.intracellular import KIND, Patch, Sweep
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.designs import analysing
from nissl.designs.acquired import Chosen, choose
from nissl.designs.files import warn_if_no_animals
from nissl.designs.measuring import MeasureParameters
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.patch.sweeps import sweeps_of
from nissl.phrases import counted, listed, number, span
from nissl.stats.intervals import mean_interval
from nissl.study.hints import Hint, hint_of, noun_of
from nissl.study.measured import Measured
from nissl.study.variables import Variable

_MOST_TOLD, _MOST_TRIED = 4, 8


class _Found(Protocol):
    values: dict[str, float]
    lacking: dict[str, str]


Found = TypeVar("Found", bound=_Found)


def recordings(data: Dataset, where: Sequence[str], *clamps: str) -> Chosen[Patch]:
    """Return the recordings in the first of the `clamps` that any has. The others are left out."""
    chosen: Chosen[Patch] = choose(data, KIND, where)
    held = {each.content.clamp for each in chosen.acquisitions.values()}
    wanted = next((each for each in clamps if each in held), clamps[0])

    def check(each: Acquisition[Patch]) -> None:
        if each.content.clamp not in (wanted, ""):
            raise InputError(f"It is in {each.content.clamp}, and this needs {wanted}.")

    chosen.each(check)
    return chosen


@remembered
def _of_cell(
    data: Dataset, acquisition: Acquisition[Patch], measure: Callable[[list[Sweep]], Found]
) -> Found:
    return measure(sweeps_of(data, acquisition))


@dataclass
class Cells(Generic[Found]):
    """The recordings that a question keeps, what it asks of them, and how one of them is measured."""

    chosen: Chosen[Patch]
    parameters: MeasureParameters
    outcomes: list[Variable]
    measure: Callable[[list[Sweep]], Found]

    @classmethod
    def of(
        cls,
        chosen: Chosen[Patch],
        parameters: MeasureParameters,
        every: Sequence[Variable],
        usual: Sequence[str],
        measure: Callable[[list[Sweep]], Found],
    ) -> "Cells[Found]":
        known = {each.name: each for each in every}
        if unknown := [each for each in parameters.measures if each not in known]:
            offered = listed((each.shown for each in every), "or", 20)
            raise InputError(f"This does not measure {listed(unknown)}. It gives {offered}.")
        if parameters.target == RECORDING and any("|" not in each for each in parameters.groups):
            raise InputError(
                "One recording is too few to test against others. Ask for the values “of each cell”."
            )
        roles = [each for each in parameters.design_columns if each in known]
        wanted = [each for each in parameters.measures or usual if each not in roles]
        asked = chosen.asked(parameters).model_copy(update={"measures": wanted})
        return cls(chosen, asked, [known[each] for each in dict.fromkeys([*wanted, *roles])], measure)

    def _measured(self, acquisition: Acquisition[Patch]) -> Found:
        return _of_cell(self.chosen.data, acquisition, self.measure)

    def each(self) -> dict[str, Found]:
        return self.chosen.each(measured_ahead(self.chosen.acquisitions, self._measured))

    def card(self, title: str, details: Sequence[str]) -> Preview:
        """Return the plan card. A few recordings are tried, so that a wrong protocol or unit shows before the run."""
        chosen = self.chosen
        if not chosen.is_downloaded:
            return chosen.card(title, details)
        if len(chosen.acquisitions) <= _MOST_TRIED:
            self.each()
        else:
            first = next(iter(chosen.acquisitions.values()))
            chosen.each(lambda each: each is first and self._measured(each))
        details = [*details, "" if self._cell_column else "Each recording counts as one cell"]
        if not self.parameters.asks_for_design:
            return chosen.card(title, details)
        rows = chosen.stand_in({name: pd.DataFrame(index=[0]) for name in chosen.acquisitions}, self.outcomes)
        return chosen.card(
            title, details, analysing.preview(self._table(rows, self.outcomes), self.parameters)
        )

    @property
    def _cell_column(self) -> str:
        names = [name for name, own in self.chosen.about.frame.items() if own.notna().all()]
        return next((name for name in names if noun_of(name) in ("cell", "neuron")), "")

    def _table(self, rows: Mapping[str, pd.DataFrame], outcomes: Sequence[Variable]) -> Measured:
        noun = RECORDING if self._cell_column else "cell"
        return self.chosen.measured(rows, outcomes, noun, {RECORDING: noun})

    def answer(self, found: Mapping[str, Found], remarks: Mapping[str, str]) -> Statement:
        """Record the measures, compared or described, and return that in words. `remarks` follow their values."""
        names = [each.name for each in self.outcomes]
        table = pd.DataFrame([each.values for each in found.values()], list(found), dtype=float)
        own = table.reindex(columns=names)
        gaps = list(self._gaps(found, own))
        present = [each for each in self.outcomes if own[each.name].notna().any()]
        kept = [each for each in self.parameters.measures if own[each].notna().any()]
        is_design = self.parameters.asks_for_design
        if not kept and (is_design or table.isna().all(axis=None)):
            raise InputError(" ".join(gaps))
        self.chosen.report(with_exclusions=not is_design)
        about = self.chosen.about.frame.drop(columns=table.columns, errors="ignore")
        output.save_table(about.join(table, on=RECORDING, how="inner"), "cells")
        if not is_design:
            return self._describe(own, present, remarks, gaps)
        for gap in gaps:
            output.caveat(gap)
        present = [
            each.model_copy(update={"label": f"{each.shown} {remarks.get(each.name, '')}".strip()})
            for each in present
        ]
        rows = {name: own.loc[[name], [each.name for each in present]] for name in found}
        asked = self.parameters.model_copy(update={"measures": kept})
        return analysing.analyse(self._table(rows, present), asked, warn_if_no_animals)

    def _gaps(self, found: Mapping[str, Found], values: pd.DataFrame) -> Iterator[str]:
        """Yield a sentence for each reason why recordings lack a measure."""
        reasons: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        for each in self.outcomes:
            if names := tuple(values.index[values[each.name].isna()]):
                why = found[names[0]].lacking.get(each.name, "the trace does not allow it")
                reasons.setdefault((why, names), []).append(each.shown)
        for (why, names), labels in reasons.items():
            who = listed(names, most=3) if found.keys() - names or names[1:] else "The recording"
            alike = len({found[name].lacking.get(self._name(labels[0])) for name in names}) == 1
            whose = "" if not names[1:] else "in each, " if alike else "in the first, "
            yield f"{who} {'give' if names[1:] else 'gives'} no {listed(labels, 'or')}: {whose}{why}."

    def _name(self, label: str) -> str:
        return next(each.name for each in self.outcomes if each.shown == label)

    def _describe(
        self,
        values: pd.DataFrame,
        outcomes: Sequence[Variable],
        remarks: Mapping[str, str],
        gaps: Sequence[str],
    ) -> Statement:
        """Give a few cells one by one, and more as a mean: over animals, where they are known."""
        cells = values.groupby(self.cell_names(list(values.index)), sort=False).mean()
        units, noun = self.by_unit(values)
        parts = []
        for each in outcomes:
            own = units[each.name].dropna()
            mean, low, high = map(float, mean_interval(own))
            interval = (low, high) if len(own) > 2 else None
            output.record(each.name, mean, interval=interval, n=len(own))
            spread = f"(95% interval {span(low, high)})" if interval else ""
            parts.append(_said(each, mean, remarks.get(each.name, ""), spread))
        whole = counted(len(cells), "cell")
        whole += f" of {counted(len(units), noun)}, each {noun} counting once" if noun != "cell" else ""
        sentences = [
            f"The {listed(parts, most=20)}."
            if len(cells) == 1
            else f"Over {whole}, the mean {listed(parts, most=20)}."
        ]
        if 1 < len(cells) <= _MOST_TOLD:
            sentences = []
            for name, row in cells.iterrows():
                own = [each for each in outcomes if np.isfinite(row[each.name])]
                for each in own:
                    output.record(f"{each.name} of {name}", row[each.name], n=1)
                said = [_said(each, row[each.name], remarks.get(each.name, "")) for each in own]
                sentences += [f"In {name}, the {listed(said, most=20)}."] if said else []
        spreads = [
            f"{each.shown} {write_up.mean_and_spread(units[each.name], noun, each.unit)}" for each in outcomes
        ]
        write_up.results(f"The measures were: {listed(spreads, most=20)}." if spreads else "", *gaps)
        text = " ".join([*(sentences if outcomes else []), *gaps])
        return Statement(verdict="Measured." if outcomes else "That is undefined here.", text=text)

    def _about(self, names: Sequence[str]) -> pd.DataFrame:
        return self.chosen.about.frame.set_index(RECORDING).loc[list(names)]

    def _animals(self, names: Sequence[str]) -> pd.Series | None:
        columns = (own for name, own in self._about(names).items() if hint_of(name) == Hint.INDIVIDUAL)
        return next((own.astype(str) for own in columns if own.notna().all() and own.nunique() > 1), None)

    def cell_names(self, names: Sequence[str]) -> pd.Series:
        """Return each recording's cell. Cells may be numbered anew for each animal."""
        if not self._cell_column:
            return pd.Series(names, names)
        cells, animals = self._about(names)[self._cell_column].astype(str), self._animals(names)
        return cells if animals is None else animals + " " + cells

    def by_unit(self, values: pd.DataFrame) -> tuple[pd.DataFrame, str]:
        """Return the mean of each animal's cells if there are three animals, or else each cell's, and its noun."""
        cells, animals = self.cell_names(list(values.index)), self._animals(list(values.index))
        if animals is None or animals.nunique() < 3:
            return values.groupby(cells, sort=False).mean(), "cell"
        return values.groupby([animals, cells]).mean().groupby(level=0).mean(), noun_of(str(animals.name))

    def curves(self, values: pd.DataFrame) -> tuple[dict[str, pd.DataFrame], str]:
        """Return the curves of the animals or cells in each group that is compared, and their noun.

        `values` has a row for each recording.
        """
        table, asked = self.chosen.about, self.parameters
        units, noun = self.by_unit(values)
        if (
            not asked.target
            or asked.analysis not in ("compare", "describe")
            or asked.target in [each.name for each in self.outcomes]
        ):
            return {"All": units}, noun
        labels = table.labels(table.column(asked.target)).set_axis(table.frame[RECORDING])[values.index]
        groups = {
            each.replace("|", " + "): labels.str.casefold().isin(each.casefold().split("|"))
            for each in asked.groups or sorted(labels.dropna().unique())
        }
        cells, animals = self.cell_names(list(values.index)), self._animals(list(values.index))
        whose = cells if noun == "cell" or animals is None else animals
        means = {
            name: values[own].groupby([whose, cells]).mean().groupby(level=0).mean()
            for name, own in groups.items()
            if own.any()
        }
        return means or {"All": units}, noun


def _said(outcome: Variable, value: float, remark: str, spread: str = "") -> str:
    size = number(int(value) if float(value).is_integer() else value)
    return " ".join(filter(None, [outcome.shown, remark, "is", size, outcome.unit, spread]))
