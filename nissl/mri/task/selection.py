"""Which runs a question means, whose they are, and which of their conditions it sets against each other."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from nissl import output
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.describe import RECORDING
from nissl.data.acquired.readers.fmri import Bold, repetition_time
from nissl.data.acquired.readers.fmri.bold import USUAL_TRS
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.data.signals.parallel import work_on_each
from nissl.designs.acquired import Asked, Chosen, choose
from nissl.errors import Ambiguous, InputError
from nissl.files.listing import is_placeholder
from nissl.findings import Preview
from nissl.mri.parallel import bytes_for, raised
from nissl.mri.runs import Preparation, Run, prepare
from nissl.mri.task.design import CUTOFF_S, SPIKE_MM, Design, design_of
from nissl.parameters import VERSUS, Condition
from nissl.phrases import listed
from nissl.study import facts
from nissl.study.hints import Hint, hint_of

Value = TypeVar("Value")
PERSON = "scan.person"
_ONE_PERSON = "one"


@dataclass(frozen=True)
class Model:
    """What a run's design needs of the question. `kept` has the values that its filters leave of some factors."""

    factor: str
    sides: list[list[str]]
    with_motion: bool
    kept: dict[str, list[str]]

    def design(self, acquisition: Acquisition[Bold], run: Run) -> tuple[Design, list[list[str]]]:
        """Return a run's design, and the conditions of each side that it has.

        Events that the question leaves out have no condition, and so are still modelled.
        """
        events = acquisition.content.events()
        for factor in (each for each in acquisition.factors if each in self.kept):
            events.loc[~events[factor].isin(self.kept[factor]), self.factor] = None
        design = design_of(run, events, self.factor, self.with_motion)
        sides = [[each for each in side if each in design.responses] for side in self.sides]
        if not all(sides):
            raise InputError("One of the conditions never comes before it ends.")
        return design, sides


@dataclass(frozen=True)
class Task:
    """`sides` are the conditions of `factor` that are compared. Those of one side are pooled.

    `between` are the design's columns that do not vary inside a run, such as a diagnosis.
    """

    chosen: Chosen[Bold]
    factor: str
    sides: list[list[str]]
    between: list[str]
    with_motion: bool
    preparation: Preparation

    @property
    def people(self) -> list[str]:
        return list(dict.fromkeys(each.subject for each in self.chosen.acquisitions.values()))

    @property
    def bolds(self) -> list[Bold]:
        return [each.content for each in self.chosen.acquisitions.values()]

    @property
    def names(self) -> list[str]:
        """Each side in words."""
        words = self.chosen.data.event_meanings
        return [listed((words.get(each) or each for each in side), most=12) for side in self.sides]

    def among_people(self, parameters: Asked) -> Asked:
        """Return the design for a table that has no conditions, in which only `between` is left."""
        columns = [each for each in (parameters.target, *parameters.factors) if self._is_between(each)]
        groups = parameters.groups if self._is_between(parameters.target) else []
        update = {"target": next(iter(columns), ""), "factors": columns[1:], "groups": groups, "measures": []}
        return self.chosen.asked(parameters).model_copy(update=update)

    def _is_between(self, column: str) -> bool:
        return column.casefold() in map(str.casefold, self.between)

    def prepared(self, in_template: bool = False, smoothing: float = 0) -> "Task":
        return replace(
            self, preparation=prepare(self.chosen, in_template, smoothing, self.preparation.realign)
        )

    @property
    def model(self) -> Model:
        filtered = {Condition.parse(each).column.casefold() for each in self.chosen.inside}
        kept: dict[str, list[str]] = {}
        for run in self.chosen.acquisitions.values():
            for factor in (each for each in run.factors if each.casefold() in filtered):
                kept[factor] = sorted({*kept.get(factor, ()), *self.chosen.levels(run, factor)})
        return Model(self.factor, self.sides, self.with_motion, kept)

    def each_person(self, measure: Callable[[Acquisition[Bold], Run], Value]) -> Iterator[dict[str, Value]]:
        """Yield what `measure` gives for each of a person's runs, which are loaded on the same voxels.

        In a template, all people's are. A run that cannot be measured is left out, with the reason.
        What `measure` gives is remembered, so it must be a function of the library, or a partial of one.
        """
        chosen, is_shared, shared = self.chosen, self.preparation.to_template, None
        people = [
            {name: each for name, each in chosen.acquisitions.items() if each.subject == person}
            for person in self.people
        ]

        def of_person(at: int) -> tuple[dict[str, Value], dict[str, str]]:
            nonlocal shared
            like, found, reasons = shared, {}, {}
            for name, acquisition in people[at].items():
                try:
                    found[name], voxels = _measured(self.preparation, acquisition, like, measure)
                    like = like or voxels
                except Ambiguous:
                    raise
                except InputError as error:
                    reasons[name] = str(error)
            shared = like if is_shared else None
            return found, reasons

        def needs_bytes(at: int) -> int:
            if is_shared and not shared:
                return (
                    sys.maxsize
                )  # People go in turn, since the first usable run must give all their voxels.
            return max(bytes_for(each.content.header.shape) for each in people[at].values())

        for at, result in enumerate(work_on_each(len(people), of_person, needs_bytes), 1):
            output.progress(at / len(people), f"Person {at} of {len(people)}")
            found, reasons = raised(result)
            chosen.unusable.update(reasons)
            if found:
                yield found
            for name in chosen.unusable:
                chosen.acquisitions.pop(name, None)
        if not chosen.acquisitions:
            raise InputError(" ".join(list(dict.fromkeys(chosen.unusable.values()))[:3]))

    def card(self, title: str, details: Sequence[str], design: Preview | None = None) -> Preview:
        model = f"Model: canonical response, high-pass at {CUTOFF_S} s" + (
            ", motion regressed out where it is known" if self.with_motion else ", no motion regressors"
        )
        card = self.chosen.card(title, [*details, *self.preparation.lines(self.bolds), model], design)
        return card.model_copy(update={"seconds": self.preparation.seconds(self.bolds)})

    def report(self, with_exclusions: bool = True) -> None:
        self.chosen.report(with_exclusions)
        self.preparation.report(self.bolds)
        motion = (
            f" Where motion was known, so were its six estimates, and each volume that had moved by over {SPIKE_MM} mm."
            if self.with_motion
            else ""
        )
        output.method(
            "measure",
            f"Each run's signal, in percent of its mean, was modelled by the events of each {self.factor}, convolved "
            f"with SPM's canonical response and scaled so that a typical event or block peaked at 1. Cosines slower "
            f"than {CUTOFF_S} s were regressed out.{motion}",
            cites=["friston1994spm"],
        )


@remembered
def _measured(
    preparation: Preparation,
    acquisition: Acquisition[Bold],
    like: Run | None,
    measure: Callable[[Acquisition[Bold], Run], Value],
) -> tuple[Value, Run | None]:
    """Return a run's measure. With no `like`, return also what puts later runs on its voxels."""
    run = preparation.load(acquisition.content, like)
    if like:
        return measure(acquisition, run), None
    # In a template only the grid counts, so what is remembered of the others holds whoever comes first.
    grid = run.within(np.zeros(run.values.shape[1], bool)) if run.space else run
    grid = replace(grid, values=grid.values.mean(axis=0, keepdims=True), confounds=pd.DataFrame())
    return measure(acquisition, run), grid


def runs_of(data: Dataset, parameters: Any) -> Chosen[Bold]:
    """Return the runs that the parameters keep: one version of each, and each with its person."""
    narrowed = [f"{name} = {value}" for name in ("task", "version") if (value := getattr(parameters, name))]
    chosen: Chosen[Bold] = choose(data, "fmri", [*parameters.where, *narrowed])
    _require_one(chosen, "version", "Each run has several versions. Which is to be used?")
    if not all(each.subject for each in chosen.acquisitions.values()):
        people = _people(chosen)
        chosen.about = replace(chosen.about, frame=chosen.about.frame.assign(subject=people))
        for name, person in zip(chosen.about.frame[RECORDING], people, strict=True):
            chosen.acquisitions[name] = replace(chosen.acquisitions[name], subject=person)
    return chosen


def task_of(data: Dataset, parameters: Any, is_contrast: bool = False, each_apart: bool = False) -> Task:
    """Return what the parameters ask of the runs. It reads no voxels.

    If no condition is named, all are pooled, or else kept `each_apart`. A contrast has at most two sides.
    """
    if len(parameters.groups) == 1 and parameters.target and VERSUS not in parameters.groups[0]:
        # One group alone only says whom, or which events, to keep.
        where = [*parameters.where, f"{parameters.target} = {parameters.groups[0]}"]
        parameters = parameters.model_copy(update={"where": where, "target": "", "groups": []})
    chosen = runs_of(data, parameters)
    factors = {name.casefold(): name for each in chosen.acquisitions.values() for name in each.factors}
    if not factors:
        raise InputError(
            "No events come with these runs. Put a table with the columns onset, duration and trial_type, or "
            "FSL's three-column files, beside each run and name them like it."
        )
    within = [factors[each.casefold()] for each in parameters.design_columns if each.casefold() in factors]
    between = [
        chosen.about.column(each) for each in parameters.design_columns if each.casefold() not in factors
    ]
    # "The task" of a study with one task divides nothing.
    between = [each for each in between if each != "task" or chosen.about.frame[each].nunique() > 1]
    if (stated := parameters.conditions_in.casefold()) and stated not in factors:
        raise InputError(f"The events have no column {stated}. Name {listed(factors.values(), 'or')}.")
    if len(named := list(dict.fromkeys([*filter(None, [factors.get(stated)]), *within]))) > 1:
        raise InputError(f"I model one column of the events at a time. Name one of {listed(named, 'or')}.")
    filtered = [factors[Condition.parse(each).column.casefold()] for each in chosen.inside]
    factor = next(iter([*named, *filtered, *factors.values()]))
    every = list(
        dict.fromkeys(one for each in chosen.acquisitions.values() for one in each.factors.get(factor, ()))
    )
    levels = [
        each
        for each in every
        if any(each in chosen.levels(run, factor) for run in chosen.acquisitions.values())
    ]
    is_target = parameters.target.casefold() == factor.casefold()
    if said := parameters.contrast or (parameters.groups if is_target else []):
        whole = [side.split("|") for each in said for side in each.split(VERSUS)]
        sides = [[one for each in side if (one := _level(each, factor, every)) in levels] for side in whole]
    else:
        sides = [[each] for each in levels] if within or each_apart else [levels]
    if not (sides and all(sides)):
        raise InputError("No condition is left on one side of the contrast.")
    if sum(map(len, sides)) > len({each for side in sides for each in side}):
        raise InputError("A condition cannot be on both sides of a contrast.")
    if is_contrast and len(sides) > 2:
        raise Ambiguous(
            "Which two conditions?",
            "contrast",
            [VERSUS.join(map("|".join, pair)) for pair in combinations(sides, 2)],
        )

    def has_all(run: Acquisition[Bold]) -> bool:
        is_unseen = any(map(is_placeholder, run.content.event_files))
        return is_unseen or all(set(side) & set(run.factors.get(factor, ())) for side in sides)

    def check(run: Acquisition[Bold]) -> None:
        if not has_all(run):
            raise InputError("It lacks one of the conditions." if run.factors else "It has no events.")

    if not any(map(has_all, chosen.acquisitions.values())):
        raise InputError(
            f"No run has all of {listed(map(' or '.join, sides), most=12)}, and conditions are compared within "
            "runs. Name some that share their runs."
        )
    chosen.each(check)
    if "task" not in between:
        _require_one(chosen, "task", "Several tasks have these conditions. Which?")
    preparation = prepare(chosen, realign=parameters.motion != "ignored")
    if chosen.is_downloaded:
        chosen.each(lambda run: _check_timing(data, run.content))
    return Task(chosen, factor, sides, between, parameters.motion == "corrected", preparation)


def _level(said: str, factor: str, levels: Sequence[str]) -> str:
    fitting = [each for each in levels if each == said] or [
        each for each in levels if each.casefold() == said.strip().casefold()
    ]
    if not fitting:
        raise InputError(f"No {factor} is called {said}. Name one of {listed(levels, 'or', 20)}.")
    return fitting[0]


def _require_one(chosen: Chosen[Bold], column: str, question: str) -> None:
    values = sorted(
        {str(each.columns[column]) for each in chosen.acquisitions.values() if column in each.columns}
    )
    if len(values) > 1:
        raise Ambiguous(question, column, values)


def _people(chosen: Chosen[Bold]) -> list[str]:
    """Return whose each run is, where its path does not say so as BIDS does."""
    frame, stated = chosen.about.frame, chosen.data.stated(PERSON)
    ids = [name for name in frame if hint_of(str(name)) == Hint.INDIVIDUAL and frame[name].notna().all()]
    stems = {re.sub(r"(?i)run[-_ ]?\d+", "", each.name) for each in chosen.acquisitions.values()}
    if stated == _ONE_PERSON or (not stated and not ids and len(stems) == 1):
        return ["the person"] * len(frame)
    if stated or ids:
        return list(frame[chosen.about.column(stated) if stated else ids[0]].astype(str))
    columns = [name for name in frame if frame[name].notna().all() and frame[name].nunique() > 1]
    raise Ambiguous(
        "Whose is each run? Name what tells the people apart, or “one” if all runs are one person's.",
        facts.ASKED,
        [f"{PERSON}={each}" for each in (*reversed(columns), _ONE_PERSON)],
    )


def _check_timing(data: Dataset, bold: Bold) -> None:
    """Refuse events that do not fit their run. Their unit or the TR is then wrong."""
    tr, onsets = repetition_time(data, bold), bold.events()["onset"]
    length = bold.volumes * tr
    if (onsets > length).mean() <= 0.25:
        return
    problem = f"The events of {bold.image.name} go on until {onsets.max():g} s, but it ends at {length:g} s."
    fitting = [each for each in USUAL_TRS if each * bold.volumes > onsets.max()]
    if fitting and not bold.sidecar and tr == bold.tr:
        question = f"{problem} Its header may be wrong. How many seconds lie between volumes?"
        raise Ambiguous(question, facts.ASKED, [f"scan.TR={each:g}" for each in sorted(fitting)])
    raise InputError(f"{problem} Onsets must be in seconds from the first volume.")
