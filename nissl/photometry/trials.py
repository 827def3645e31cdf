"""The trials of all recordings as one measure, whether they are cut here or were stored one to a row."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl import output
from nissl.arrays import Floats
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.ahead import measured_ahead
from nissl.data.acquired.describe import RECORDING
from nissl.data.acquired.readers.photometry.content import TIME, Recorded
from nissl.data.dataset import Dataset
from nissl.designs.preparing import prepare
from nissl.errors import Ambiguous, InputError
from nissl.findings import ALPHA
from nissl.photometry.events import events_of, kept, kinds_meant
from nissl.photometry.parameters import ResponseParameters
from nissl.photometry.recordings import Recordings, Signals, recordings_of
from nissl.photometry.responses import FEWEST_TRIALS, Window, running_response, shift_test
from nissl.phrases import counted, level_in_words, listed
from nissl.stats.correction import correct
from nissl.study.hints import suggests_trait
from nissl.study.measured import Measured
from nissl.study.variables import Variable

ALL_CELLS, ALL_TRIALS = "mean of the cells", "all"
_MOST_LAGS, _MOST_NAMED, _MOST_SETS = 250, 8, 8
EXTREMES = ("peak", "maximum", "trough")
_LABELS = {"response": "response", **{each: each for each in EXTREMES}, "area": "area under the curve"}


@dataclass(frozen=True)
class Cut:
    """One recording's trials. `curves` is trials by lags by `names`, and `values` has each measure's trials by names.

    `tests` has a row for each trace and each set of trials that was tested, and `cells` each cell's mean curve.
    """

    rows: pd.DataFrame
    names: list[str]
    lags: Floats
    curves: Floats
    values: dict[str, Floats]
    unit: str
    tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    cells: pd.DataFrame | None = None


@dataclass
class Trials:
    recordings: Recordings
    parameters: ResponseParameters
    dips: list[str] | None = None
    """The traces whose peak is their lowest value, once they are cut."""

    @classmethod
    def of(cls, data: Dataset, parameters: ResponseParameters) -> "Trials":
        return cls(recordings_of(data, parameters), parameters)

    @property
    def is_stored(self) -> bool:
        """Whether the trials came cut, one to a row."""
        stored = [bool(each.content.trials) for each in self.recordings.chosen.acquisitions.values()]
        if any(stored) and not all(stored):
            raise Ambiguous(
                "Some files hold whole recordings and some cut trials. Which is meant?",
                "traces",
                [each.name for each in self.recordings.chosen.acquisitions.values()],
            )
        return all(stored)

    @cached_property
    def kinds(self) -> list[str]:
        return [] if self.is_stored else kinds_meant(self.recordings.chosen, self.parameters)

    @cached_property
    def window(self) -> Window:
        asked, first = self.parameters, next(iter(self.recordings.chosen.acquisitions.values()))
        is_sampled = asked.samples_from is not None or asked.samples_to is not None
        if is_sampled and not self.is_stored:
            raise InputError("These are whole recordings, so give the window in seconds after the event.")
        if self.is_stored and (is_sampled or self._stored_lags(first) is None):
            numbers = list(first.content.samples.values())
            low = numbers[0] if asked.samples_from is None else asked.samples_from
            high = numbers[-1] if asked.samples_to is None else asked.samples_to
            return Window(low, high + 1, None, "samples")
        start, stop = asked.start, asked.stop or (0 if asked.start < 0 else asked.start + 1)
        if asked.baseline_from is not None and asked.baseline_to is not None:
            return Window(start, stop, (asked.baseline_from, asked.baseline_to))
        if start < 0 < stop:
            return Window(0, stop, (start, 0))
        return Window(start, stop, (min(start, 0) - asked.baseline, min(start, 0)))

    def _stored_lags(self, acquisition: Acquisition[Recorded]) -> Floats | None:
        """Return each stored sample's seconds from the event, or None if that is unknown and no time was asked for."""
        asked, numbers = self.parameters, np.array(list(acquisition.content.samples.values()))
        rate, step = asked.rate or self.recordings.chosen.data.rate, np.median(np.diff(numbers))
        if numbers[0] < 0 and step != 1 and asked.onset is None:
            return np.asarray(numbers / (1000 if step > 1 else 1))
        if not (asked.start or asked.stop or asked.onset is not None or asked.baseline_from is not None):
            return None
        if not rate:
            raise Ambiguous("The trials have no clock. How many samples a second are there?", "rate", [])
        if asked.onset is None and numbers[0] >= 0:
            raise Ambiguous("At which sample of a trial is the event?", "onset", [])
        return np.asarray((numbers - (asked.onset or 0)) / rate)

    def rows(self, acquisition: Acquisition[Recorded]) -> pd.DataFrame:
        """Return the labels of a recording's trials, without measuring them."""
        chosen, content = self.recordings.chosen, acquisition.content
        if content.trials:
            rows = content.trials.frame.drop(columns=list(content.samples))
            return kept(rows.rename(columns={RECORDING: f"{RECORDING} name"}), chosen.inside)
        clock = self.recordings.clock(acquisition)
        rows, (first, last) = events_of(chosen, acquisition, self.kinds, clock), self.window.ends
        rows = kept(rows, chosen.inside).dropna(axis=1, how="all")
        if len(rows):
            is_whole = (rows[TIME] + first >= clock[0]) & (rows[TIME] + last <= clock[-1])
            output.exclude(
                int((~is_whole).sum()), "event", f"outside {acquisition.name}, or too near its ends"
            )
            rows = rows[is_whole]
        if len(rows) < (FEWEST_TRIALS if len(chosen.acquisitions) == 1 else 1):
            raise InputError(f"{acquisition.name} has too few such events, and this needs {FEWEST_TRIALS}.")
        return rows.drop(columns="trial", errors="ignore").assign(trial=np.arange(len(rows)) + 1)

    def names(self, acquisition: Acquisition[Recorded]) -> list[str]:
        """Return the traces that each give an outcome. Cells give their mean, unless a few are named."""
        if acquisition.content.trials:
            return ["signal"]
        is_pooled = self.recordings.sources and not 0 < len(self.parameters.signals) <= _MOST_NAMED
        return [ALL_CELLS] if is_pooled else self.recordings.names(acquisition)

    def cuts(self) -> dict[str, Cut]:
        """Cut every recording. A peak lies on the side to which the mean of all trials goes furthest.

        One side holds for all groups and kinds of event, since noise alone would set opposite sides apart.
        """
        chosen = self.recordings.chosen
        cuts = chosen.each(measured_ahead(chosen.acquisitions, self.cut))
        if "peak" not in self.parameters.measures:
            return cuts
        self.dips = []
        is_single = all(len(each.names) == 1 for each in cuts.values())
        for trace in (
            [""] if is_single else dict.fromkeys(one for each in cuts.values() for one in each.names)
        ):
            own = {name: each for name, each in cuts.items() if not trace or trace in each.names}
            lags, curves = stacked(own, trace)
            mean = np.nanmean(curves[:, (lags >= self.window.start) & (lags < self.window.stop)], axis=0)
            places = [(each, each.names.index(trace) if trace else 0) for each in own.values()]
            responses = np.concatenate([cut.values["response"][:, at] for cut, at in places])
            is_dip = bool(self.window.baseline) and (
                -mean.min() > mean.max() if len(mean) else np.nanmean(responses) < 0
            )
            if is_dip:
                self.dips.append(trace)
                for cut, at in places:
                    cut.values["peak"][:, at] = cut.values["trough"][:, at]
            if self.window.baseline:
                self._check_side(own, -responses if is_dip else responses)
        return cuts

    def _check_side(self, cuts: dict[str, Cut], responses: Floats) -> None:
        """Add a caveat if a recording or a kind of trial clearly goes to the side opposite the peak."""
        rows = pd.concat([each.rows.assign(**{RECORDING: name}) for name, each in cuts.items()])
        compared = {RECORDING, "event", *map(str.casefold, self.parameters.design_columns)}
        for column in (each for each in rows if each.casefold() in compared):
            groups = pd.Series(responses).groupby(rows[column].to_numpy())
            t = groups.mean() / groups.sem()
            if len(opposite := t.index[(t < -4) & (groups.count() > FEWEST_TRIALS)]):
                output.caveat(
                    f"In {listed(map(str, opposite), most=3)} the signal goes the other way, which this peak misses. "
                    "The mean response holds both directions."
                )
                return

    @property
    def definition(self) -> str:
        """What is measured in each trial, such as "the trough is the lowest value of 0 to 1 s after the event"."""
        peak = "the highest value"
        if self.dips == [""]:
            peak = "that of a dip: the lowest value"
        elif self.dips:
            peak += f" (for the dip of {listed(self.dips)}, the lowest)"
        elif self.dips is None and self.window.baseline:
            peak += " (the lowest, if the mean of all trials dips)"
        said = {
            "peak": peak,
            "maximum": "the highest value",
            "trough": "the lowest value",
            "area": "the integral",
        }
        parts = [
            f"the {each} is {said[each]}" if each in said else "the response is the mean"
            for each in self.parameters.measures or ["response"]
        ]
        return f"{listed(dict.fromkeys(parts))} of {self.window}"

    def cut(self, acquisition: Acquisition[Recorded]) -> Cut:
        rows, content, window = self.rows(acquisition), acquisition.content, self.window
        if not content.trials:
            return self._from_signals(acquisition, rows, self.recordings.signals(acquisition))
        lags = (
            self._stored_lags(acquisition) if window.unit == "s" else np.array(list(content.samples.values()))
        )
        assert lags is not None
        step = float(np.median(np.diff(lags)))
        if window.ends[0] < lags[0] - step or window.ends[1] > lags[-1] + 1.01 * step:
            raise InputError(
                f"The trials run from {lags[0]:g} to {lags[-1]:g}, which does not cover {window}."
            )
        curves = content.trials.frame.loc[rows.index, list(content.samples)].to_numpy(float)[..., None]
        output.method(
            "preprocessing", "The trials were stored one to a row, and their values were used as stored."
        )
        return _measured(rows, ["signal"], lags, curves, window, "a.u.")

    def _from_signals(self, acquisition: Acquisition[Recorded], rows: pd.DataFrame, signals: Signals) -> Cut:
        rate, (first, last), count = signals.rate, self.window.ends, len(signals.times)
        steps = np.arange(np.floor((first - 1) * rate), np.ceil((last + 3) * rate) + 1).astype(int)
        used = steps[np.logical_or(*self.window.masks(steps / rate))]
        gaps = np.r_[0, np.cumsum(~signals.was_recorded)]
        possible = np.arange(max(-used[0], 0), min(count - used[-1], count))
        possible = possible[gaps[possible + used[-1] + 1] == gaps[possible + used[0]]]
        at = np.searchsorted(signals.times, rows[TIME].to_numpy() - 1e-6)
        is_whole = np.isin(at, possible)
        output.exclude(int((~is_whole).sum()), "event", f"in a gap of {acquisition.name}")
        if not is_whole.any():
            raise InputError(f"Every event lies in a gap of {acquisition.name}.")
        rows, at = rows[is_whole], at[is_whole]
        is_pooled = self.names(acquisition) == [ALL_CELLS]
        shown = signals.values.mean(axis=1, keepdims=True) if is_pooled else signals.values
        places = at[:, None] + steps
        near = places.clip(0, count - 1)
        curves = np.where(((places == near) & signals.was_recorded[near])[..., None], shown[near], np.nan)
        cut = _measured(
            rows, [ALL_CELLS] if is_pooled else signals.names, steps / rate, curves, self.window, signals.unit
        )
        running = running_response(signals.values, steps, self.window, rate)[possible]
        tests = self._tests(rows, running, np.searchsorted(possible, at), used[-1] - used[0], signals.names)
        _check_controls(signals, at, steps, self.window)
        if not is_pooled:
            return replace(cut, tests=tests)
        means = np.array([signals.values[each].mean(axis=0) for each in near.T]).T
        means -= means[:, self.window.masks(steps / rate)[1]].mean(axis=1, keepdims=True)
        return replace(cut, tests=tests, cells=pd.DataFrame(means, signals.names))

    def _tests(
        self,
        rows: pd.DataFrame,
        running: NDArray[np.float32],
        at: NDArray[np.intp],
        reach: int,
        names: list[str],
    ) -> pd.DataFrame:
        """Test each trace against its baseline. Cells are tested in each compared kind of trial, and between two."""
        asked, sets = self.parameters, {ALL_TRIALS: np.ones(len(rows), bool)}
        column = next((each for each in rows if each.casefold() == asked.target.casefold()), "")
        if column and self.recordings.sources:
            levels = (asked.groups or sorted(rows[column].dropna().unique()))[:_MOST_SETS]
            sets = {
                level_in_words(column, each): rows[column].isin(each.split("|")).to_numpy() for each in levels
            }
        sets = {name: own for name, own in sets.items() if own.sum() >= FEWEST_TRIALS}
        found = {
            name: shift_test(running, at[own], reach, None, asked.permutations) for name, own in sets.items()
        }
        if len(sets) == 2:
            one, other = sets.values()
            both = one | other
            found[" minus ".join(sets)] = shift_test(
                running, at[both], reach, other[both], asked.permutations
            )
        for own in found.values():
            own["corrected p"] = (
                correct(own["p"], "fdr" if self.recordings.sources else "holm").p
                if len(own) > 1
                else own["p"]
            )
        frames = [own.assign(trace=names, of=name) for name, own in found.items()]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def measured(self, cuts: dict[str, Cut] | None = None) -> tuple[Measured, list[str]]:
        """Return a row for each trial and the trace of each outcome. Without `cuts`, the outcomes are stand-ins."""
        chosen, measures = self.recordings.chosen, self.parameters.measures or ["response"]
        if unknown := [each for each in measures if each not in (*_LABELS, "responsive")]:
            raise InputError(
                f"There is no measure {listed(unknown)}, only {', '.join(_LABELS)} and responsive."
            )
        if self.parameters.over_trials and (self.is_stored or "responsive" in measures):
            raise InputError(
                "I fit a change over trials only to the response, peak or area in whole recordings."
            )
        if "responsive" in measures:
            return self._shares(cuts), [ALL_CELLS]
        rows = {name: each.rows for name, each in cuts.items()} if cuts else chosen.each(self.rows)
        names = {name: cuts[name].names if cuts else self.names(chosen.acquisitions[name]) for name in rows}
        units = {each.unit for each in cuts.values()} if cuts else {""}
        if len(units) > 1:
            raise InputError(
                f"The recordings are on different scales ({listed(sorted(units))}). Ask for z-scores."
            )
        # With one fibre in each recording, what each is called does not matter.
        is_single, (unit,) = all(len(each) == 1 for each in names.values()), units
        traces = [""] if is_single else list(dict.fromkeys(one for each in names.values() for one in each))
        outcomes = [
            Variable(
                name=f"{trace} {each}".strip(),
                kind="amount",
                label=f"{trace} {_LABELS[each]}".strip(),
                unit=f"{unit} × {self.window.unit}" if each == "area" and unit else unit,
            )
            for trace in traces
            for each in measures
        ]
        for name, cut in (cuts or {}).items():
            own = {
                f"{'' if is_single else trace} {each}".strip(): cut.values[each][:, at]
                for at, trace in enumerate(cut.names)
                for each in measures
            }
            rows[name] = cut.rows.assign(**own)
        rows = {name: each.drop(columns=TIME, errors="ignore") for name, each in rows.items()}
        measured = chosen.measured(rows if cuts else chosen.stand_in(rows, outcomes), outcomes, "trial")
        if tables := [each.content.trials for each in chosen.acquisitions.values() if each.content.trials]:
            # One file may hold many animals, which its own columns then show.
            table = replace(measured.table, meanings=measured.table.meanings | tables[0].meanings)
            is_alone = len(tables) == 1
            table = replace(table, frame=table.frame.drop(columns=RECORDING)) if is_alone else table
            measured = replace(measured, table=table, ids={} if is_alone else measured.ids)
        return measured, [trace for trace in traces for _ in measures]

    def doubts_pairing(self, asked: ResponseParameters) -> bool:
        """Tell whether only the numbering of the ids leaves open that the kinds of trial are within animals.

        To pair them is then safe: pairs of unrelated animals give a valid test too.
        """
        try:
            with output.muted():
                measured = self.measured()[0]
                prepare(measured, asked)
        except Ambiguous as doubt:
            columns = [
                measured.table.labels(each).dropna()
                for each in asked.design_columns
                if doubt.parameter == "pairing"
            ]
            return bool(columns) and not any(
                suggests_trait([str(each.name), *each.unique()]) for each in columns
            )
        return False

    def _shares(self, cuts: dict[str, Cut] | None) -> Measured:
        chosen, share = (
            self.recordings.chosen,
            [Variable(name="responsive", kind="amount", label="cells that respond", unit="%")],
        )
        inside = {name.casefold() for each in chosen.acquisitions.values() for name in each.factors}
        if not self.recordings.sources or inside & set(map(str.casefold, self.parameters.design_columns)):
            raise InputError(
                "The share of cells that respond is compared only between recordings of imaging."
            )
        if not cuts:
            return chosen.measured(
                chosen.stand_in({name: pd.DataFrame(index=[0]) for name in chosen.each(self.rows)}, share),
                share,
            )
        output.caveat("A recording with more trials or less noise has more cells that pass the test.")
        rows = {
            name: pd.DataFrame({"responsive": [100 * (each.tests["corrected p"] < ALPHA).mean()]})
            for name, each in cuts.items()
            if len(each.tests)
        }
        return chosen.measured(rows, share)


def _measured(
    rows: pd.DataFrame, names: list[str], lags: Floats, curves: Floats, window: Window, unit: str
) -> Cut:
    during, before = window.masks(lags)
    if window.baseline:
        curves = curves - curves[:, before].mean(axis=1, keepdims=True)
    mean, length = curves[:, during].mean(axis=1), window.stop - window.start
    highest, lowest = curves[:, during].max(axis=1), curves[:, during].min(axis=1)
    values = {"response": mean, "area": mean * length}
    values |= {"peak": highest.copy(), "maximum": highest, "trough": lowest}
    return Cut(rows, names, lags, curves, values, unit)


def _check_controls(signals: Signals, at: NDArray[np.intp], steps: NDArray[np.intp], window: Window) -> None:
    """Add a caveat if the control moves at the events about as much as what is left of the signal."""
    for name, fibre in zip(signals.names, signals.fibres, strict=False):
        parts = np.c_[fibre.corrected.dff, fibre.corrected.removed]
        left, removed = running_response(parts, steps, window, signals.rate)[at].T
        if abs(removed.mean()) > max(abs(left.mean()), 4 * removed.std() / np.sqrt(len(at))):
            output.caveat(
                f"At these events the control of {name} moves more than the corrected signal, "
                "so what is left may be movement."
            )


def stacked(cuts: dict[str, Cut], trace: str, cells: bool = False) -> tuple[Floats, Floats]:
    """Return lags, and on them the curves of a trace in all trials, or the mean curves of all cells."""
    first = next(iter(cuts.values())).lags
    lags = first[:: -(-len(first) // _MOST_LAGS)]
    curves = []
    for cut in cuts.values():
        own = np.full((len(cut.rows), len(cut.lags)), np.nan)
        if cells and cut.cells is not None:
            own = cut.cells.to_numpy()
        elif not trace or trace in cut.names:
            own = cut.curves[..., cut.names.index(trace) if trace else 0]
        curves += [np.interp(lags, cut.lags, each) for each in own]
    return lags, np.array(curves)


def sizes(rows: dict[str, pd.DataFrame], kinds: list[str]) -> str:
    """Return such as "137 events (reward)"."""
    count = sum(map(len, rows.values()))
    return f"{counted(count, 'event')} ({listed(kinds)})" if kinds else counted(count, "trial")
