"""Who is measured in which conditions: one row per person and condition."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.data.signals import parallel
from nissl.data.signals.cleaning import can_average, describe_reference
from nissl.data.signals.people.group_cues import recording_facts
from nissl.data.signals.recordings import Recording
from nissl.designs.amounts.comparing import FEWEST_UNITS
from nissl.eeg import choosing, measuring, per_person
from nissl.eeg import cohort as cohorts
from nissl.eeg.cohort import Cohort
from nissl.eeg.figures import Panel
from nissl.eeg.measuring import CohortSpectra, Measure, Reader, Reading, Signals
from nissl.eeg.rhythms import conditions
from nissl.eeg.rhythms.conditions import State
from nissl.eeg.rhythms.parameters import Comparison
from nissl.eeg.scalp.contrasts import Scalp
from nissl.eeg.scalp.drawing import Head
from nissl.eeg.scalp.layout import layout_of
from nissl.errors import Ambiguous, InputError
from nissl.findings import Preview
from nissl.parameters import VERSUS
from nissl.phrases import counted, listed
from nissl.selection.columns import columns_of
from nissl.selection.rows import Selection
from nissl.study.measured import Choice
from nissl.study.variables import Variable
from nissl.tables.table import Table


@dataclass(frozen=True)
class RestingStudy:
    """Measured values have all people in the first of the `states`, then all in the second, and so on."""

    cohort: Cohort
    states: list[State]
    asked: Comparison

    @property
    def grouped(self) -> bool:
        return len(self.cohort.people.names) > 1

    @property
    def paired(self) -> bool:
        return len(self.states) > 1

    @property
    def rows(self) -> Selection:
        """The rows of measured values, grouped by group and condition."""
        people, count = self.cohort.people, len(self.states)
        if not self.paired:
            return people
        names = [
            f"{group}, {each.name}" if self.grouped else each.name
            for group in people.names
            for each in self.states
        ]
        return replace(
            people, names=names, group=pd.concat([people.group * count + at for at in range(count)])
        )

    @property
    def conditions(self) -> list[str]:
        return [each.name for each in self.states]

    def preview(
        self,
        data: Dataset,
        what: str,
        outcomes: Sequence[Variable],
        choices: list[Choice],
        method: str,
        **settled: object,
    ) -> Preview:
        """Return the plan card for measuring `what` in this study."""
        if self.asked.between or len(self.cohort.people.labels) >= FEWEST_UNITS:
            plan = per_person.preview_people(self._people(), self.conditions, outcomes, self.asked, choices)
            title, unit = plan.title, plan.unit
            design = [line for line in plan.details if not line.startswith(("Adjusted", "The groups also"))]
        else:
            title = f"Compare {what} between {listed(self.conditions)}" if self.paired else f"Describe {what}"
            unit, design = "person", [f"Each person is described: a test across people needs {FEWEST_UNITS}"]
        sizes, *lines = self.cohort.details()
        if self.grouped:
            design = [line for line in design if line != listed(self.cohort.people.sized_names())]
        details = [line for line in (sizes, *design, *lines, method) if line]
        return Preview(
            title=title, unit=unit, details=details, files=self.cohort.files(data), settled=settled
        )

    def hand_on(
        self, variants: per_person.Variants, summary: str, panels: Sequence[Panel], scalp: Scalp | None
    ) -> per_person.MeasuredEEG:
        """Return the main one of the `variants` as a measure. `summary` is a sentence without its end."""
        main = variants.vary({})
        cohort = self.cohort
        headers = [[each.header for each in cohort.recordings[who]] for who in cohort.people.group.index]
        measured = per_person.as_measured(
            self._people(),
            self.conditions,
            main.outcomes,
            main.values,
            [cohort.removed[who] for who in cohort.people.group.index],
            recording_facts(headers),
            as_change=per_person.wants_change(self.asked, self.conditions),
        )
        during = f", during {self.states[0].name}" if self.states[0].marked and not self.paired else ""
        measured = replace(measured, summary=f"{summary}{during}.", panels=list(panels))
        measured = per_person.with_variants(measured, variants, self.conditions)
        return per_person.with_scalp(measured, scalp, self.conditions)

    def aligned(self, other: "RestingStudy", values: Floats) -> Floats:
        """Return the values of another study's rows as conditions by this one's people, NaN for those it lacks."""
        return per_person.aligned(
            other.by_state(values), other.cohort.people.group.index, self.cohort.people.group.index
        )

    def head(self, channels: list[str]) -> Head | None:
        """Return where these channels lie, if that is known."""
        first = next(
            each for each in self.cohort.recordings[self.cohort.people.group.index[0]] if each.downloaded
        )
        layout = layout_of(channels, first)
        return Head(channels, layout, self.cohort.picks) if layout else None

    def _people(self) -> Table:
        people = self.cohort.people
        rows = people.rows if self.grouped else people.rows.drop(columns=people.target)
        return replace(people.table, frame=rows)

    def measured(self, measure: Measure) -> tuple["RestingStudy", Floats]:
        """The study without those who cannot be measured in every condition, and its rows' values."""
        study, rows = self._read(lambda state: self._reader(state, measure))
        return study, np.stack([each.values for each in rows])

    def _reader(self, state: State, measure: Measure) -> Reader:
        return partial(_measured_within, replace(state, recordings=[]), measure, Signals.of(self.cohort))

    def _read(self, reader: Callable[[State], Reader]) -> tuple["RestingStudy", list[Reading]]:
        found: dict[str, dict[str, Reading]] = {}
        problems: dict[str, str] = {}
        for state in self.states:
            paths = {each.path for each in state.recordings}
            own = {
                who: [each for each in all_ if each.path in paths]
                for who, all_ in self.cohort.recordings.items()
            }
            readings, failed = measuring.measure_people(replace(self.cohort, recordings=own), reader(state))
            for who in (each for each in readings if each not in failed):
                earlier = (other[who].values for other in found.values() if who in other)
                if any(np.array_equal(readings[who].values, each, True) for each in earlier):
                    failed[who] = "the same signal as in another condition"
            found[state.name] = readings
            problems |= {who: f"{why} ({state.name})" if self.paired else why for who, why in failed.items()}
        for who in (each for each in self.cohort.people.group.index if each not in problems):
            if not _keep_shared([readings[who] for readings in found.values()]):
                problems[who] = "no chosen channel is good in every condition"
        cohort = measuring.reported(self.cohort, problems, found, least=2 if self.grouped else 1)
        self._record_conditions()
        rows = [readings[who] for readings in found.values() for who in cohort.people.group.index]
        return replace(self, cohort=cohort), rows

    def _record_conditions(self) -> None:
        if self.states[0].marked:
            output.method(
                "data",
                f"Only the stretches that the events {listed(self.conditions)} marked were used, each condition "
                "cleaned by itself. An event with no duration lasted until the next event.",
            )
        if self.paired:
            output.method(
                "data",
                f"Each person was measured in the conditions {listed(self.conditions)}. A channel that was bad in "
                "one was left out of the person's values in all.",
            )

    def fewest_epochs(self, measure: Measure) -> int | None:
        """Among the recordings that can be measured, in any condition."""
        ours = {each.path for who in self.cohort.people.group.index for each in self.cohort.recordings[who]}
        pairs = [(each, state) for state in self.states for each in state.recordings if each.path in ours]
        found = parallel.read_each(
            [each for each, _ in pairs],
            lambda at: self._reader(pairs[at][1], measure)(pairs[at][0])[0].removed.kept,
        )
        return min((each for each in found if not isinstance(each, InputError)), default=None)

    def spectra(self) -> tuple["RestingStudy", CohortSpectra]:
        whole = measuring.cached_spectrum(self.cohort)
        study, rows = self._read(
            lambda state: self._reader(state, measuring.spectrum) if state.marked else whole
        )
        return study, measuring.spectra_of(replace(study.cohort, people=study.rows), rows)

    def by_state(self, values: Floats) -> Floats:
        """Conditions by people by the rest."""
        return values.reshape(len(self.states), -1, *values.shape[1:])


def select_study(data: Dataset, asked: Comparison) -> RestingStudy:
    """Choose people, conditions, channels and bands from tables and headers."""
    table = choosing.subject_table(data, needed=bool(asked.between))
    if asked.groups and not asked.target:
        raise InputError(f"Say which column holds {listed(asked.groups)}.")
    choice = choosing.with_sensors(data, asked.sensors)
    states = _states(choice, asked)
    if not states:
        choice = choosing.of_task(choice, asked.task)
        states = [State(choice.name, choice.recordings)]
    else:
        used = {each.path: each for state in states for each in state.recordings}
        within = f" of the task {asked.task}" if asked.task else ""
        what = "stretches marked" if states[0].marked else "recordings called"
        notes = [f"Only the {what} {listed(each.name for each in states)}{within} were used."]
        if states[0].marked:
            notes.append("An event with no duration lasts until the next event.")
        name = listed((each.name for each in states), "or")
        choice = choice._replace(recordings=list(used.values()), name=name, notes=[*choice.notes, *notes])
    if len(asked.groups) == 1 and len(states) > 1:
        within = f"{asked.target} = {asked.groups[0]}"
        asked = asked.model_copy(update={"target": "", "groups": [], "where": [*asked.where, within]})
    if asked.covariates and not asked.between:
        unused = f"Not adjusted for {listed(asked.covariates)}: that applies only between groups of people."
        choice = choice._replace(notes=[*choice.notes, unused])
        asked = asked.model_copy(update={"covariates": []})
    grouped = per_person.is_grouped(table, asked)
    least, contrast = (2, asked) if grouped else (1, asked.model_copy(update={"target": ""}))
    cohort = replace(cohorts.cohort_of(data, contrast, choice, least), clean=asked.clean)
    if not grouped:
        cohort = replace(cohort, people=replace(cohort.people, names=["Everyone"]))
    if cohort.sensors == "eeg" and cohort.channels:
        average = asked.reference == "average" and can_average(cohort.channels)
        reference = describe_reference(cohort.channels, asked.reference == "average")
        cohort = replace(cohort, average=average, notes=[*cohort.notes, reference])
    return RestingStudy(_complete(cohort, states, least) if len(states) > 1 else cohort, states, asked)


def implied_contrast(data: Dataset, asked: Comparison) -> dict[str, object]:
    """What to compare when nothing is named: the only pair of conditions, or a question."""
    if (
        asked.between
        or asked.conditions
        or asked.events
        or asked.analysis == "describe"
        or asked.against is not None
    ):
        return {}
    recordings = choosing.with_sensors(data, asked.sensors).recordings
    recordings = conditions.named(recordings, asked.task) if asked.task else recordings
    columns = columns_of(data.participants, "groups") if data.participants else []
    pairs, parameter = conditions.recorded_pairs(recordings), "conditions"
    if not pairs:
        pairs, parameter = conditions.marked_pairs(recordings), "events"
    if len(pairs) == 1 and not columns:
        return {parameter: pairs[0].split(VERSUS)}
    if pairs and (parameter == "conditions" or not columns):
        other = " To compare groups instead, name their column." if columns else ""
        raise Ambiguous(f"Which conditions should be compared?{other}", parameter, pairs)
    if columns and not asked.where:
        raise Ambiguous("Which column holds the groups?", "target", columns)
    return {}


def _states(choice: choosing.Choice, asked: Comparison) -> list[State]:
    if asked.conditions and asked.events and asked.conditions != asked.events:
        raise InputError("Compare either conditions or events. To keep to one task, say which.")
    recordings = choice.recordings
    if not (names := asked.conditions or asked.events):
        return []
    if asked.task:
        recordings = conditions.require_named(recordings, asked.task)
    if any(conditions.named(recordings, name) for name in asked.conditions):
        return conditions.recorded_states(recordings, names)
    try:
        states = conditions.marked_states(recordings, names)
    except InputError as error:
        # Often only a run's number says what was done in it.
        if asked.conditions and len(names) == 2 and (pairs := conditions.recorded_pairs(recordings)):
            raise Ambiguous(f"{error} Which should be compared?", "conditions", pairs) from error
        raise
    if len(tasks := sorted({each.task for state in states for each in state.recordings})) > 1:
        raise Ambiguous("These events occur in several tasks. Which one?", "task", tasks)
    return states


def _complete(cohort: Cohort, states: list[State], least: int) -> Cohort:
    """Only those who have every condition."""
    readable = {each.path for own in cohort.recordings.values() for each in own}
    people, repeated = cohort.people, set()
    for state in states:
        counts = pd.Series(
            [each.subject for each in state.recordings if each.path in readable]
        ).value_counts()
        lacking = [who for who in people.group.index if who not in counts]
        people = cohorts.drop_named(people, dict.fromkeys(lacking, f"no {state.name} recording"))
        repeated |= set(counts.index[counts > 1])
    notes = [note for note in cohort.notes if cohorts.AVERAGED not in note]
    if count := len(repeated & set(people.group.index)):
        notes.append(f"For {counted(count, 'person')} {cohorts.AVERAGED} within a condition.")
    return replace(cohort, people=people.require(least), notes=notes)


def _keep_shared(conditions: Sequence[Reading]) -> bool:
    """Blank in place what one of a person's conditions lacks, and return whether any value is left.

    A channel that is bad in one condition would otherwise pass for a change.
    """
    treated = [[each.treated[key].values for each in conditions] for key in conditions[0].treated]
    for alike in ([each.values for each in conditions], *treated):
        missing = np.isnan(alike).any(axis=0)
        for values in alike:
            values[missing] = np.nan
    return not np.isnan(conditions[0].values).all()


@remembered
def _measured_within(
    state: State, measure: Measure, wanted: Signals, recording: Recording
) -> tuple[Reading, list[str]]:
    raw, notes = recording.load_with_notes(wanted.highest)
    return measure(wanted, state.confine(recording, raw)), notes
