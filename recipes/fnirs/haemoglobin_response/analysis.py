"""Measure the change in oxygenated and deoxygenated haemoglobin after events."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field, FiniteFloat

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.parameters import Bands, band_edges
from nissl.phrases import counted, level_in_words, listed, number
from nissl.roles import Amount, Names, Options

if TYPE_CHECKING:
    import pandas as pd

    from nissl.data.acquired.acquisition import Acquisition
    from nissl.data.acquired.readers.fnirs import Optical
    from nissl.designs.acquired import Chosen
    from nissl.fnirs.responses import Responses
    from nissl.study.measured import Measured

_MEASURES = Options(
    {
        "hbo": ("hbo", "hbo2", "o2hb", "oxy hb", "oxy", "oxyhaemoglobin", "oxyhemoglobin", "oxygenated"),
        "hbr": ("hbr", "hhb", "deoxy hb", "deoxy", "deoxyhaemoglobin", "deoxyhemoglobin", "deoxygenated"),
    },
)
_MOTION = Options(
    {
        False: ("no motion correction", "without motion correction"),
        True: ("motion correction", "motion corrected", "correct motion", "correct for motion", "tddr"),
    }
)
_SHORT = Options(
    {
        False: ("no short channel regression", "without short channel regression", "without short channels"),
        True: ("short channel regression", "short channels", "short separation regression"),
    }
)
_BY_CHANNEL = Options(
    {True: ("which channels", "which channel", "each channel", "per channel", "by channel", "channel wise")}
)
_CONDITION, _MOVED, _MOST_MOVED = "condition", "share with motion", 0.05
_BASELINE = Amount(("baseline",), "s")
_LABELS = {"hbo": "HbO", "hbr": "HbR"}


class Parameters(MeasureParameters):
    measures: Annotated[list[str], _MEASURES] = Field([], description="hbo or hbr (both if empty)")
    channels: Annotated[list[str], Names("trace")] = Field(
        [], description="Channels to use (all long ones if empty)"
    )
    start: FiniteFloat = Field(4, description="Start of the window, in seconds after the event")
    stop: FiniteFloat = Field(
        0, ge=0, description="End of the window (5 s past the event's end, and at least 10 s, if 0)"
    )
    baseline_from: Annotated[FiniteFloat, _BASELINE] = Field(-2, description="Start of the baseline, in s")
    baseline_to: Annotated[FiniteFloat, _BASELINE] = Field(0, description="End of the baseline, in s")
    bands: Bands = Field(["0.01-0.5"], min_length=1, max_length=1, description="The pass band in Hz")
    pathlength: Annotated[float, Amount(("ppf", "dpf", "pathlength", "pathlength factor"))] = Field(
        6, gt=0, le=100, description="Pathlength factor"
    )
    correct_motion: Annotated[bool, _MOTION] = Field(False, description="Correct motion")
    regress_short: Annotated[bool, _SHORT] = Field(True, description="Regress out short channels")
    by_channel: Annotated[bool, _BY_CHANNEL] = Field(False, description="Test each channel over people")


class _Question:
    """The recordings that a question keeps, with its window and its conditions."""

    def __init__(self, data: "nissl.Dataset", parameters: Parameters) -> None:
        from nissl.designs.acquired import choose

        self.parameters, self.kinds = parameters, parameters.measures or list(_LABELS)
        if unknown := set(self.kinds) - set(_LABELS):
            raise InputError(f"This measures HbO and HbR, not {listed(sorted(unknown))}.")
        self.chosen: Chosen[Optical] = choose(data, "fnirs", parameters.where)
        self.is_split = _CONDITION in parameters.design_columns
        if self.chosen.is_downloaded:
            self.chosen.each(self.conditions)
        own = self.chosen.acquisitions.values()
        events = [each.content.events for each in own]
        self.levels = list(dict.fromkeys(one for each in own for one in self.chosen.levels(each, _CONDITION)))
        lengths = [one for each in events for one in each["duration"][each[_CONDITION].isin(self.levels)]]
        usual = max(10, round(float(np.median(lengths or [0]))) + 5)
        self.window = parameters.start, parameters.stop or usual
        self.baseline = parameters.baseline_from, parameters.baseline_to
        if not self.baseline[0] < self.baseline[1] <= self.window[0] < self.window[1]:
            raise InputError(
                "The baseline and then the window must each end after they start, and not overlap."
            )
        self.before = f"{self.baseline[0]:g} to {self.baseline[1]:g} s".replace("-", "−")
        self.when = f"{self.window[0]:g} to {self.window[1]:g} s after onset"

    @property
    def people(self) -> "pd.Series":
        """Whose each usable recording is."""
        from nissl.study.hints import named_as_individuals

        about = self.chosen.about.frame.set_index("recording").loc[list(self.chosen.acquisitions)]
        ids = [name for name in named_as_individuals(about) if about[name].notna().all()]
        return about[ids[0]] if ids else about.index.to_series()

    @property
    def is_one_person(self) -> bool:
        return bool(self.people.nunique() == 1)

    @property
    def is_own_test(self) -> bool:
        asked = self.parameters
        return self.is_one_person and asked.design_columns in ([], [_CONDITION]) and not asked.against

    def conditions(self, acquisition: "Acquisition[Optical]") -> list[str]:
        if not (acquisition.factors and (kept := self.chosen.levels(acquisition, _CONDITION))):
            raise InputError("It has no events of that kind, and a response needs their times.")
        return kept

    def responses(self, corrects_motion: bool) -> "dict[str, Responses]":
        from nissl.data.acquired.ahead import measured_ahead
        from nissl.fnirs.haemoglobin import Settings, load
        from nissl.fnirs.responses import Responses

        asked = self.parameters
        settings = Settings(
            asked.pathlength, band_edges(asked.bands[0]), corrects_motion, asked.regress_short
        )

        def measure(each: "Acquisition[Optical]") -> Responses:
            found = load(each.content.file, settings, self.chosen.data.stated)
            return Responses(
                found, each.content.events, self.conditions(each), self.window, asked.channels, self.baseline
            )

        return self.chosen.each(measured_ahead(self.chosen.acquisitions, measure))

    def measured(self, runs: "Mapping[str, Responses] | None") -> "Measured":
        """Return a row for each recording, or for each of its conditions. Without `runs` the values are made up."""
        from dataclasses import replace

        import pandas as pd

        from nissl.study.measured import Choice
        from nissl.study.variables import Variable

        every = self.chosen.acquisitions
        held = (
            [each.names[1:] for each in runs.values()]
            if runs
            else [list(each.names) for each in every.values()]
        )
        names = dict.fromkeys(one for each in held for one in each)
        wanted = [each for each in self.parameters.channels or names if each in names]
        columns = (
            {f"{_LABELS[self.kinds[0]]} at {name}": (self.kinds[0], name) for name in wanted}
            if self.parameters.by_channel
            else {_LABELS[kind]: (kind, "mean") for kind in self.kinds}
        )
        outcomes, rows = [Variable(name=each, kind="amount", unit="µM") for each in columns], {}
        for name, each in every.items():
            levels = list(runs[name].onsets) if runs else self.conditions(each)
            rows[name] = pd.DataFrame({_CONDITION: levels}) if self.is_split else pd.DataFrame(index=[0])
            if runs:
                run, groups = runs[name], [[one] for one in levels] if self.is_split else [levels]
                means = [pd.DataFrame(run.mean(own), list(_LABELS), run.names).stack() for own in groups]
                values = {
                    column: [own.get(place, np.nan) for own in means] for column, place in columns.items()
                }
                rows[name] = rows[name].assign(**values, **{_MOVED: run.moved})
        measured = self.chosen.measured(rows if runs else self.chosen.stand_in(rows, outcomes), outcomes)
        options = ["no motion correction", "motion correction"][
            :: -1 if self.parameters.correct_motion else 1
        ]
        return replace(
            measured,
            screened=[_MOVED] if runs else [],
            choices=[Choice("motion", options[0], (options[1],), is_costly=True)],
            remeasure=lambda _: self.measured(self.responses(not self.parameters.correct_motion)),
        )

    def asked(self) -> Parameters:
        """Return the parameters for the table of responses. With no design, those are tested against zero."""
        against = {} if self.parameters.asks_for_design else {"against": 0}
        return self.chosen.asked(self.parameters).model_copy(update={"measures": [], **against})


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing

    question = _Question(data, parameters)
    chosen, low, high = question.chosen, *band_edges(parameters.bands[0])
    details = [
        f"Mean change from {question.when}, against {question.before}",
        f"Pathlength factor {parameters.pathlength:g}; {low:g} to {high:g} Hz; "
        + ("motion is corrected" if parameters.correct_motion else "motion is looked for, and not corrected"),
        ""
        if question.is_split or len(question.levels) < 2
        else f"Pooled conditions: {listed(question.levels)}",
    ]
    if not chosen.is_downloaded:
        return chosen.card("Haemoglobin response", details)
    if len(chosen.acquisitions) <= 2:
        question.responses(corrects_motion=False)
    if question.is_own_test:
        return chosen.card(
            "Haemoglobin response", [*details, "One person, tested against the noise of the recording"]
        )
    return chosen.card("", details, analysing.preview(question.measured(None), question.asked()))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.analysing import analyse
    from nissl.fnirs import figures, person
    from nissl.fnirs.responses import MEAN

    question = _Question(data, parameters)
    runs = question.responses(parameters.correct_motion)
    question.chosen.report(with_exclusions=question.is_own_test)
    _record_preparation(question, runs)
    groups = {each: [each] for each in question.levels}
    if question.is_split and parameters.groups and parameters.target == _CONDITION:
        spelled = {each.casefold(): each for each in groups}
        groups = {
            each.replace("|", " + "): [spelled.get(one.casefold(), one) for one in each.split("|")]
            for each in parameters.groups
        }
    compares = question.is_split and parameters.analysis == "compare" and parameters.against is None
    if question.is_own_test:
        statement, channels = person.report(runs, groups, question.kinds, compares, question.when)
        of = "difference" if compares else "overall response"
    else:
        statement = analyse(question.measured(runs), question.asked())
        is_paired = sum(all(map(each.count, groups.values())) for each in runs.values()) > 1
        pair = list(groups.values()) if compares and len(groups) == 2 and is_paired else []
        channels = _over_people(question, runs, pair)
        of = f"difference, {' minus '.join(groups)}" if pair else "overall response"
    if parameters.channels and not (parameters.by_channel or question.is_own_test):
        over = f"This is the mean over {listed(parameters.channels, most=12)}."
        statement = statement.model_copy(update={"text": f"{statement.text} {over}"})
    strongest = _warn_of_opposites(question, channels, of)
    _warn(question, runs)
    nissl.save_table(channels.reset_index(), "channels")

    times = np.arange(question.baseline[0], question.window[1] + 10.1, 0.25)
    courses = {}
    for title, (conditions, names) in _panels(question, groups).items():
        each = {
            name: runs[name].courses(conditions, times, strongest or MEAN)
            for name in names
            if runs[name].count(conditions) and (strongest or MEAN) in runs[name].names
        }
        if each:
            courses[title] = (
                np.concatenate([*each.values()]) if question.is_one_person else _by_person(question, each)
            )
    noun = "event" if question.is_one_person else "person"
    nissl.save_figure(
        figures.response_figure(times, courses, noun, question.window, channels, of, strongest), "haemoglobin"
    )
    return statement


def _panels(question: _Question, groups: Mapping[str, list[str]]) -> dict[str, tuple[list[str], list[str]]]:
    """Return each panel's conditions and recordings: by the groups of people that are compared, or by condition."""
    asked, about, names = question.parameters, question.chosen.about, list(question.chosen.acquisitions)
    if asked.target and asked.analysis == "compare" and not question.is_split:
        labels = about.labels(about.column(asked.target)).set_axis(about.frame["recording"])[names]
        members = {
            each: labels.str.casefold().isin(each.casefold().split("|"))
            for each in asked.groups or labels.dropna().unique()
        }
        if any(own.any() for own in members.values()):
            return {
                each.replace("|", " + "): (question.levels, list(own.index[own]))
                for each, own in members.items()
            }
    if len(groups) > 3 and not question.is_split:
        return {"All events": (question.levels, names)}
    return {level_in_words(_CONDITION, name): (own, names) for name, own in groups.items()}


def _by_person(question: _Question, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return each person's mean, over the first axis of their recordings' values and then over recordings."""
    whose, people = question.people, dict[object, list[np.ndarray]]()
    for name, own in values.items():
        people.setdefault(whose[name], []).append(np.ma.masked_invalid(own).mean(axis=0))
    return np.array([np.ma.filled(np.ma.array(own).mean(axis=0), np.nan) for own in people.values()])


def _over_people(
    question: _Question, runs: "Mapping[str, Responses]", pair: list[list[str]]
) -> "pd.DataFrame":
    """Return each channel's mean response over people, with half the width of its 95% interval and its p.

    With a `pair` of sets of conditions, it is their difference.
    """
    import pandas as pd
    from scipy import stats

    from nissl.stats.correction import adjusted
    from nissl.stats.intervals import mean_interval

    names = list(dict.fromkeys(one for each in runs.values() for one in each.names[1:]))
    own = {
        name: pd.DataFrame(
            each.mean(pair[0]) - each.mean(pair[1]) if pair else each.mean(question.levels),
            columns=each.names,
        )
        .reindex(columns=names)
        .to_numpy()[None]
        for name, each in runs.items()
        if all(map(each.count, pair))
    }
    people = _by_person(question, own)
    mean, _, high = mean_interval(people)
    degrees = np.maximum(np.isfinite(people).sum(axis=0) - 1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * stats.t.sf(np.abs(mean) / (high - mean) * stats.t.ppf(0.975, degrees), degrees)
    columns = [*_LABELS, *(f"{each}_{what}" for what in ("margin", "p_holm") for each in _LABELS)]
    values = np.r_[mean, high - mean, [adjusted(each.tolist()) for each in np.nan_to_num(p, nan=1)]]
    return pd.DataFrame(values.T, pd.Index(names, name="channel"), columns)


def _warn_of_opposites(question: _Question, channels: "pd.DataFrame", of: str) -> str:
    """Say so if channels surely go opposite ways, which their mean hides, and return the strongest. Else return ""."""
    kind = question.kinds[0]
    if (column := f"{kind}_p_holm") not in channels:
        return ""
    sure = channels[kind][channels[column] < ALPHA]
    if not sure.min() < 0 < sure.max():
        return ""
    if not question.parameters.by_channel:
        nissl.caveat(
            f"The mean over channels hides opposite effects. For {_LABELS[kind]}, the {of.replace(',', ' of')} is "
            f"positive at {listed(sure.index[sure > 0])} and negative at {listed(sure.index[sure < 0])}. "
            "Say “for each channel” to test them."
        )
    return str(sure.abs().idxmax())


def _record_preparation(question: _Question, runs: "Mapping[str, Responses]") -> None:
    asked, found = question.parameters, [each.found for each in runs.values()]
    low, high = band_edges(asked.bands[0])
    steps = [
        "Channels whose median scalp coupling index over 10 s windows was under 0.3 were left out."
        if any(each.has_pulse for each in found)
        else "",
        "Motion was corrected by temporal derivative distribution repair."
        if asked.correct_motion
        else "Motion was not corrected.",
        f"Optical density was converted to haemoglobin by the modified Beer-Lambert law, with a pathlength "
        f"factor of {asked.pathlength:g}."
        if any(each.is_converted for each in found)
        else "The files held haemoglobin already.",
        f"It was filtered from {low:g} to {high:g} Hz (zero-phase Butterworth, order 4).",
        "The mean of the channels under 12 mm was regressed out of each long one, where there were any."
        if any(each.short for each in found)
        else "",
    ]
    nissl.method("preprocessing", " ".join(filter(None, steps)), software=["mne", "scipy"])
    which = listed(asked.channels, most=40) or "the long channels"
    nissl.method(
        "measure",
        f"The response was the mean from {question.when}, less that from {question.before}, over {which}.",
    )
    poor = [
        f"{one} of {name}" if len(runs) > 1 else one for name, each in runs.items() for one in each.found.poor
    ]
    nissl.exclude(len(poor), "channel", "no pulse, or no signal", poor)
    nissl.exclude(sum(each.cut for each in runs.values()), "event", "too near an end of the recording")
    if any(each.is_converted for each in found):
        nissl.note(
            f"Concentrations assume a pathlength factor of {asked.pathlength:g}, and scale inversely with it."
        )


def _warn(question: _Question, runs: "Mapping[str, Responses]") -> None:
    moved = np.mean([each.moved for each in runs.values()])
    if moved > _MOST_MOVED and not question.parameters.correct_motion:
        before, after = (
            np.mean([each.mean(question.levels)[0, 0] for each in own.values()])
            for own in (runs, question.responses(True))
        )
        nissl.caveat(
            f"{moved:.0%} of the windows hold a motion artefact. Correcting for it, which also shrinks true responses, "
            f"takes the mean HbO from {number(before)} to {number(after)} µM. Say “with motion correction” for that."
        )
    if any(each.overlaps for each in runs.values()):
        nissl.caveat(
            "Events follow each other so closely that a response spills into the next one's baseline and window."
        )
    if not all(each.found.short for each in runs.values()):
        nissl.caveat(
            "No short channel was regressed out, so blood flow in the scalp can pass for a brain response."
        )
    if blind := sum(not each.found.has_pulse for each in runs.values()):
        where = f" of {counted(blind, 'recording')}" if len(runs) > 1 else ""
        nissl.caveat(
            f"Most channels{where} show no pulse, so their contact with the scalp could not be checked."
        )
