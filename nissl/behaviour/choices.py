"""Two-alternative trials in the order in which they were run, and the units that they are split by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from nissl import output
from nissl.behaviour import codings
from nissl.behaviour.effects import FEWEST_UNITS
from nissl.behaviour.parameters import ChoiceParameters
from nissl.data.dataset import Dataset
from nissl.designs.preparing import kept_in_groups
from nissl.designs.sources import Source, pick, source_for, sources
from nissl.designs.verdicts import write_up
from nissl.errors import Ambiguous, InputError
from nissl.findings import Preview
from nissl.parameters import Condition
from nissl.phrases import counted, left_out, listed
from nissl.selection.columns import columns_of
from nissl.selection.rows import Selection
from nissl.study.hints import Hint, hint_of, noun_of
from nissl.study.units.candidates import PossibleUnit, candidate_of
from nissl.study.units.structure import ids_of
from nissl.tables.matching import words
from nissl.tables.table import Table

FEWEST_TRIALS = 50
_STRETCHES, _MOST_PARTS, _DRAWING_SECONDS = 10, 20, 2
_MAY_BE_ANIMALS = (Hint.INDIVIDUAL, Hint.SOME_ID, Hint.NONE)


@dataclass(frozen=True)
class Choices:
    """Two-alternative trials. `every` has all, kept or not: animal, session, stimulus, choice, reward (±1 or NaN)."""

    source: Source
    selection: Selection
    every: pd.DataFrame
    axis: str
    readings: list[str]
    settled: dict[str, str]
    animal: PossibleUnit | None
    where: Sequence[str] = ()

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self.every.loc[self.selection.group.index]

    @property
    def is_accuracy(self) -> bool:
        """Whether the stimulus has no side, and a choice of +1 is a correct one."""
        return bool(self.every.is_accuracy.any())

    @property
    def unit(self) -> str:
        """Return the highest level of which there are enough."""
        enough = (level for level in ("animal", "session") if self.trials[level].nunique() >= FEWEST_UNITS)
        return next(enough, "stretch")

    @property
    def parts(self) -> np.ndarray:
        """Return each trial's unit, numbered from 0. Beyond twenty, units are left out in groups."""
        trials = self.trials
        if self.unit == "stretch":
            return np.arange(len(trials)) * _STRETCHES // len(trials)
        return np.asarray(pd.factorize(trials[self.unit])[0] % _MOST_PARTS)

    @property
    def n(self) -> int:
        return _STRETCHES if self.unit == "stretch" else int(self.trials[self.unit].nunique())

    @property
    def over(self) -> str:
        return "stretches of trials" if self.unit == "stretch" else f"{self.unit}s"

    @property
    def sample_sizes(self) -> str:
        counts = [counted(self.trials[level].nunique(), level) for level in ("animal", "session")]
        return ", ".join([*counts, counted(len(self.trials), "trial")])

    def preview(self, title: str, details: Sequence[str], pace: float) -> Preview:
        lines = [self.sample_sizes, *self.readings, left_out(self.selection.exclusions), *details]
        return self.card(title, self.unit.replace("stretch", "stretch of trials"), lines, pace)

    def card(self, title: str, unit: str, lines: Sequence[str], pace: float) -> Preview:
        """Return a plan card. `pace` is the analysis's seconds for 100,000 trials."""
        card = self.source.preview(title, unit, lines, **self.settled)
        return card.model_copy(update={"seconds": round(_DRAWING_SECONDS + pace * len(self.trials) / 1e5)})

    def record_reading(self) -> None:
        groups = (
            f", grouped by {self.selection.target} into {listed(self.selection.sized_names(), most=20)}"
            if self.selection.names[1:]
            else ""
        )
        output.method(
            "data", f"The choices in {self.source.table.name} came from {self.sample_sizes}{groups}."
        )
        write_up.record_conditions("Trials", self.where)
        readings = list(filter(None, [*self.source.notes, *self.readings]))
        output.method("preprocessing", f"The table was read by these rules. {'. '.join(readings)}.")
        for reading in readings:
            output.note(f"{reading}.")

    @property
    def parts_in_words(self) -> str:
        """Return what `parts` numbers, such as "6 sessions"."""
        if self.unit == "stretch":
            return f"{_STRETCHES} consecutive stretches of trials"
        units = counted(self.n, self.unit)
        return (
            units
            if self.n <= _MOST_PARTS
            else f"{_MOST_PARTS} sets into which the {units} were dealt in turn"
        )

    def report(self) -> None:
        self.selection.report()
        for level in ("animal", "session"):
            output.record(f"count {level}", self.trials[level].nunique())
        output.record("count trial", len(self.trials))
        self.record_reading()
        if self.unit != "animal":
            output.caveat(f"Intervals are over {self.over}, so the result need not hold for other animals.")


def select_choices(
    data: Dataset,
    parameters: ChoiceParameters,
    target: str = "",
    groups: Sequence[str] = (),
    rewards: bool = False,
    further: Sequence[str] = (),
    unit: str = "",
    needs: Literal["side", "strength", "nothing"] = "side",
    reaction_time: str = "",
) -> Choices:
    """Return the trials, from the table that also has the `further` columns. `unit` may name the animals' column.

    `needs` is what must be known of the stimulus. With only its strength, the choices may be correct and wrong.
    A condition may limit the reaction time though no column holds it. `reaction_time` names the one to derive it from.
    """
    name = parameters.table
    if not name and not parameters.choice:
        every = sources(data, parameters.session)
        name = pick(
            [each for each in every if _has_choices(each.table)] or every, "the table of trials"
        ).table.name
    given = "" if parameters.stimulus.casefold() == codings.NO_STIMULUS else parameters.stimulus
    columns = [parameters.choice, given, parameters.outcome, target, *further, unit]
    timed = _unlisted_times(data, name, parameters)
    on_columns = [each for each in parameters.where if Condition.parse(each).column not in timed]
    source = source_for(data, name, parameters.session, columns, on_columns)
    animal = _animal(source.table, unit)
    table, sessions, order = _in_order(source.table, animal)
    choice_name = codings.choice_column(table, parameters.choice)
    stimulus, stimulus_name, stimulus_how = codings.read_stimulus(
        table, parameters.stimulus, choice_name, optional=needs == "nothing"
    )
    is_accuracy = needs == "strength" and stimulus.min() >= 0 and codings.is_scored(table, choice_name)
    read = codings.read_accuracy if is_accuracy else codings.read_choice
    choice, choice_how = read(table, choice_name, stimulus)
    varying = ["choice"] if stimulus_name == codings.NO_STIMULUS else ["stimulus", "choice"]
    readings, reward, outcome = [order, stimulus_how, choice_how], choice * np.nan, ""
    if rewards and (outcome := codings.outcome_column(table, parameters.outcome)):
        reward, reward_how = codings.read_outcome(table, outcome)
        readings.append(reward_how)
    elif rewards and "stimulus" not in varying:
        raise Ambiguous("Which column is the reward?", "outcome", columns_of(table, "groups"))
    elif rewards:
        reward = choice * np.sign(stimulus if stimulus.min() < 0 else stimulus - stimulus.median())
        readings.append("No column holds rewards, so a choice of the stimulus's side counts as rewarded")
    trials = sessions.assign(stimulus=stimulus, choice=choice, reward=reward, is_accuracy=is_accuracy)
    with_times = table
    if timed:
        times, how = codings.read_reaction_time(table, reaction_time)
        if times is None:
            raise InputError(f"Trials cannot be chosen by their reaction time. {how}.")
        with_times = replace(table, frame=table.frame.assign(**dict.fromkeys(timed, times)))
        readings.append(how)
    selection = kept_in_groups(with_times, "trial", target, groups, parameters.where)
    for column in ("choice", "stimulus"):
        selection = selection.drop(trials[column][selection.group.index].isna(), f"no {column}")
    if len(selection.group) < FEWEST_TRIALS:
        raise InputError(
            f"This needs {FEWEST_TRIALS} trials, and {len(selection.group)} are left. {left_out(selection.exclusions)}"
        )
    if trials.loc[selection.group.index, varying].nunique().min() < 2:
        raise InputError("The stimulus and the choice must both vary in the trials that are kept.")
    settled = {"choice": choice_name, "stimulus": stimulus_name, "outcome": outcome}
    return Choices(
        replace(source, table=table),
        selection,
        trials,
        str(stimulus.name),
        readings,
        settled,
        animal,
        parameters.where,
    )


def _unlisted_times(data: Dataset, name: str, parameters: ChoiceParameters) -> list[str]:
    """Return the conditions' names for the reaction time that are no column of the table."""
    named = [Condition.parse(each).column for each in parameters.where]
    return [
        each
        for each in named
        if re.fullmatch(codings.REACTION_TIME, words(each))
        and not any(source.has(each) for source in sources(data, parameters.session, name))
    ]


def _has_choices(table: Table) -> bool:
    try:
        return bool(codings.choice_column(table, ""))
    except InputError:
        return False


def _animal(table: Table, unit: str) -> PossibleUnit | None:
    """Return the ids of the individuals: those named, or else the Study's coarsest that are no sessions or items."""
    ids = [each for each in ids_of(table) if each.repeats]
    if unit and hint_of(unit) in _MAY_BE_ANIMALS:
        return candidate_of(table, table.column(unit))
    # One animal's id has a single value, which only its name marks as an id.
    ids += [candidate_of(table, name) for name in table.frame if hint_of(name) == Hint.INDIVIDUAL]
    return min(
        (each for each in ids if each.hint in _MAY_BE_ANIMALS), key=lambda each: each.hint, default=None
    )


def _in_order(table: Table, ids: PossibleUnit | None) -> tuple[Table, pd.DataFrame, str]:
    """Return the table in session and trial order, each row's animal and session, and how they were found."""
    frame, animal = table.frame, [ids.name] if ids else []
    if ids and ids.name not in frame:
        frame = frame.assign(**{ids.name: ids.text})

    def named(*nouns: str) -> list[str]:
        return [name for name in frame if noun_of(name) in nouns]

    # In a table of trials, a pair is as likely to be one of stimuli.
    sessions = [name for name in frame if hint_of(name) == Hint.SESSION and name not in named("pair")]
    sessions += [ids.source] if ids and ids.source != ids.name else []
    session = (sessions or named("date", "session date", "day") or named("run"))[:1]
    counter = [name for name in named("trial") if frame[name].dtype.kind in "iuf"][:1]
    if counter and frame.duplicated(animal + session + counter).any():
        # A session's name may be that of its kind, or of its place in the day.
        session = list(dict.fromkeys([*named("date", "session date", "day")[:1], *session]))

    def numbered(columns: list[str]) -> pd.Series:
        return (
            frame.groupby(columns, sort=False, dropna=False).ngroup()
            if columns
            else pd.Series(0, frame.index)
        )

    keys = pd.DataFrame({"animal": numbered(animal), "session": numbered(animal + session)})
    how = (
        f"Sessions are told apart by {' and '.join(animal + session)}"
        if animal + session
        else "The rows are one session"
    )
    if counter and not frame.duplicated(animal + session + counter).any():
        order = keys.assign(trial=frame[counter[0]]).sort_values(["animal", "session", "trial"]).index
    else:
        order = keys.sort_values(["animal", "session"], kind="stable").index
        if counter and not session:
            restarts = frame[counter[0]][order].diff().lt(0) | keys.session[order].diff().ne(0)
            keys["session"], how = restarts.cumsum(), f"A session starts wherever {counter[0]} starts again"
    return (
        replace(table, frame=frame.loc[order]),
        keys.loc[order],
        how + ("" if animal else "; no column names the animal, so it is taken as one"),
    )
