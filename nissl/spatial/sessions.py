"""The tracked sessions that a question means: their card, their samples, and their measures under a design."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from nissl import output
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.ahead import measured_ahead
from nissl.data.acquired.readers.navigation import Navigation
from nissl.data.acquired.tracking import FROZEN_S, LONGEST_GAP_S
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.designs import analysing
from nissl.designs.acquired import Chosen, choose
from nissl.designs.files import warn_if_no_animals
from nissl.errors import Ambiguous, InputError
from nissl.findings import Exclusion, Preview, Statement
from nissl.phrases import listed, number
from nissl.spatial import sampling
from nissl.spatial.maps import Bins
from nissl.spatial.parameters import SpatialParameters
from nissl.spatial.sampling import Path, Sampled
from nissl.study.measured import Measured
from nissl.study.variables import Variable

Value = TypeVar("Value")
CELL = "cell"


@remembered
def _of_session(
    session: Navigation,
    variable: sampling.Variable,
    asked: SpatialParameters,
    wanted: pd.Series | None,
    measure: Callable[[Sampled], Value],
) -> tuple[Value, Path, tuple[Exclusion, ...]]:
    path = sampling.path_of(session.tracking.track(asked.rate), variable, asked)
    if wanted is not None and not wanted.any():
        raise InputError("None of its cells was asked for.")
    own = sampling.sampled(session, path, asked, wanted)
    return measure(own), own.path, own.exclusions


class Sessions:
    """The sessions of a data set that a question keeps, with `variable` as what the cells may be tuned to."""

    def __init__(self, data: Dataset, asked: SpatialParameters, variable: sampling.Variable) -> None:
        self.chosen: Chosen[Navigation] = choose(data, "navigation", asked.where)
        self.asked, self.variable = asked, variable
        self.is_tested = asked.asks_for_design and (
            asked.analysis != "describe" or bool(asked.design_columns)
        )

    def path(self, session: Acquisition[Navigation]) -> Path:
        return sampling.path_of(session.content.tracking.track(self.asked.rate), self.variable, self.asked)

    def first(self, bins: Callable[[Path], Bins]) -> tuple[Path, Bins]:
        """Return the first path that can be used, with its bins. Raises what must be asked about it."""
        problems = []
        for session in self.chosen.acquisitions.values():
            try:
                return (path := self.path(session)), bins(path)
            except Ambiguous:
                raise
            except InputError as error:
                problems.append(error)
        raise problems[0]

    def wanted(self, session: Acquisition[Navigation]) -> pd.Series | None:
        """Tell which sorted units meet the question's conditions, or return None if it sets none."""
        units = session.content.units
        narrowed = {
            name: own
            for name, every in session.factors.items()
            if (own := self.chosen.levels(session, name)) != list(every)
        }
        return (
            pd.DataFrame({name: units[name].isin(own) for name, own in narrowed.items()}).all(axis=1)
            if narrowed
            else None
        )

    def each(self, measure: Callable[[Sampled], Value]) -> dict[str, Value]:
        """Return a measure of each session, and record how they were read. `measure` must pickle."""
        paths: list[Path] = []
        is_many = len(self.chosen.acquisitions) > 1

        asked = self.asked.without_design()
        ahead = measured_ahead(
            self.chosen.acquisitions,
            lambda each: _of_session(each.content, self.variable, asked, self.wanted(each), measure),
        )

        def measured(session: Acquisition[Navigation]) -> Value:
            value, path, exclusions = ahead(session)
            if paths and (path.unit, path.place.shape[1]) != (paths[0].unit, paths[0].place.shape[1]):
                raise InputError("Its position has another unit or dimension than the first session's.")
            paths.append(path)
            output.record_exclusions(each.within(session.name if is_many else "") for each in exclusions)
            for note in path.track.notes:
                output.note(f"{session.name}: {note}" if is_many else note)
            return value

        found = self.chosen.each(measured)
        self.chosen.report(with_exclusions=not self.is_tested)
        seconds = " to ".join(
            dict.fromkeys(f"{end(each.seconds for each in paths):,.0f}" for end in (min, max))
        )
        output.method(
            "preprocessing",
            f"Jumps of the tracking and stretches frozen for {FROZEN_S} s were dropped, and gaps of up to "
            f"{LONGEST_GAP_S:g} s bridged. Velocity was smoothed by a Gaussian (SD {sampling.SPEED_SMOOTHING_S:g} s). "
            f"The analysis used {self.selection(paths[0])}, which left {seconds} s a session.",
            software=["scipy"],
        )
        return found

    def selection(self, path: Path) -> str:
        """Return which samples are used, in words."""
        asked, direction = self.asked, getattr(self.asked, "direction", "both")
        said = (
            f"running above {number(path.min_speed)} {path.track.unit}/s"
            if path.min_speed
            else "all tracked time"
        )
        said = said if direction == "both" else f"{direction} {said}"
        end = f"{asked.stop:g} s" if asked.stop else "the end"
        return said + (f", from {asked.start:g} s to {end}" if asked.start or asked.stop else "")

    def card(
        self,
        title: str,
        bins: Callable[[Path], Bins],
        method: str,
        outcomes: Callable[[Path], list[Variable]],
        is_of_cells: bool = True,
    ) -> Preview:
        if not self.chosen.is_downloaded:
            return self.chosen.card(title, [method])
        path, own = self.first(bins)
        design = None
        if self.is_tested:
            rows = {
                name: self._cells(each) if is_of_cells else pd.DataFrame(index=[0])
                for name, each in self.chosen.acquisitions.items()
            }
            rows = self.chosen.stand_in(rows, shown := outcomes(path))
            design = analysing.preview(self._measured(rows, shown), self._design(shown))
        details = [
            f"{' × '.join(map(str, own.shape))} bins; {self.selection(path)}",
            method,
            *path.track.notes,
        ]
        return self.chosen.card(title, details, design)

    def _cells(self, session: Acquisition[Navigation]) -> pd.DataFrame:
        """Return a row for each unit or trace, none of which is read yet."""
        own = session.content
        units = (
            own.units if own.spikes else pd.DataFrame(index=sampling.sources(own, self.asked.rate)[0].names)
        )
        return units.rename(index=str).rename_axis(CELL).reset_index()

    def analyse(self, rows: Mapping[str, pd.DataFrame], outcomes: Sequence[Variable]) -> Statement:
        return analysing.analyse(self._measured(rows, outcomes), self._design(outcomes), warn_if_no_animals)

    def _design(self, outcomes: Sequence[Variable]) -> SpatialParameters:
        names = [each.name for each in outcomes if each.name not in self.asked.design_columns]
        return self.chosen.asked(self.asked).model_copy(update={"measures": names})

    def _measured(self, rows: Mapping[str, pd.DataFrame], outcomes: Sequence[Variable]) -> Measured:
        names, tables = [each.name for each in outcomes], {}
        # Fewer spikes, or fewer cells, change every one of these measures.
        screened = [
            each for each in ("mean_rate", "cells") if each in next(iter(rows.values())) and each not in names
        ]
        for name, own in rows.items():
            kept = [CELL, *self.chosen.acquisitions[name].factors, *names, *screened]
            tables[name] = own[[each for each in dict.fromkeys(kept) if each in own]]
            if CELL in own:
                tables[name] = tables[name].assign(**{CELL: f"{name} " + own[CELL]})
        is_of_cells = CELL in next(iter(rows.values()))
        measured = self.chosen.measured(
            tables, outcomes, CELL if is_of_cells else "recording", {CELL: CELL} if is_of_cells else None
        )
        return replace(measured, screened=screened)


def require_known(names: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [each for each in names if each not in known]:
        raise InputError(f"This does not measure {listed(unknown)}. Name one of {listed(known, 'or', 20)}.")
