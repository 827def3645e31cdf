"""Decode conditions from each person's patterns over voxels, with whole runs held out."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.mri.task.parameters import ModelParameters
from nissl.phrases import counted, evidence, listed

if TYPE_CHECKING:
    from nissl.mri.task.regions import Region
    from nissl.mri.task.selection import Task
    from nissl.stats.prediction.decoding import Decoding
    from nissl.study.measured import Measured

_SCORE = "balanced_accuracy"


class Parameters(MeasureParameters, ModelParameters):
    pass


def _plan(data: "nissl.Dataset", parameters: Parameters) -> tuple["Task", "Region | None"]:
    from collections import Counter

    from nissl.mri.task.regions import region_of
    from nissl.mri.task.selection import task_of

    task = task_of(data, parameters, each_apart=True)
    if len(task.sides) < 2:
        raise InputError(f"Decoding tells conditions apart. Name at least two values of {task.factor}.")
    runs = Counter(each.subject for each in task.chosen.acquisitions.values())

    def check(run: Any) -> None:
        if runs[run.subject] < 2:
            raise InputError(
                "Decoding needs at least two runs of a person, so that a whole run can be held out. "
                "Within one run, slow noise alone would tell blocks apart."
            )

    task.chosen.each(check)
    about = task.chosen.about.frame
    if varying := [each for each in task.between if about.groupby("subject")[each].nunique().max() > 1]:
        raise InputError(f"All runs of a person are decoded together. Ask for each {varying[0]} by itself.")
    if task.between and len(task.people) == 1:
        raise InputError(f"A comparison by {listed(task.between)} needs several people.")
    region = region_of(task, parameters) if parameters.region else None
    return task.prepared(bool(region and region.in_template)), region


def _table(task: "Task", scores: dict[str, float] | None) -> "Measured":
    """Return a row for each person. Without `scores`, its values are made up."""
    from dataclasses import replace

    import pandas as pd

    from nissl.study.variables import Variable

    outcomes = [Variable(name=_SCORE, kind="amount", label="balanced accuracy")]
    firsts = {each.subject: name for name, each in reversed(task.chosen.acquisitions.items())}
    rows = {
        firsts[each]: pd.DataFrame({_SCORE: [scores[each] if scores else 0]})
        for each in scores or task.people
    }
    return replace(task.chosen, inside=[]).measured(
        rows if scores else task.chosen.stand_in(rows, outcomes), outcomes
    )


def _asked(task: "Task", parameters: Parameters) -> Parameters:
    """Return the design for the people's scores. The reader takes any decoding for a prediction."""
    asked = task.among_people(parameters)
    return asked.model_copy(update={"analysis": "relate" if asked.predictors else "compare"})


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing

    task, region = _plan(data, parameters)
    names = listed(task.names, "vs" if len(task.sides) == 2 else "and", 12)
    details = [
        f"Decode {names} from {region.name if region else 'all the scanned brain'}",
        "Ridge classifier on each block's response; each run is held out in turn",
    ]
    if not task.between or not task.chosen.is_downloaded:
        card = task.card("Decoding from voxels", [*details, "Null: blocks shuffled within their runs"])
        return card.model_copy(update={"unit": "person" if task.people[1:] else "run"})
    return task.card("", details, analysing.preview(_table(task, None), _asked(task, parameters)))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.analysing import analyse
    from nissl.mri.task import decoding, first_level, quality

    task, region = _plan(data, parameters)
    found: dict[str, Decoding] = {}
    motions: list[tuple[float, float]] = []
    is_one_order = False
    for own in task.each_person(partial(first_level.patterns, task.model, region)):
        person, (patterns, masks, moved) = (
            task.chosen.acquisitions[next(iter(own))].subject,
            zip(*own.values(), strict=True),
        )
        if len(own) < 2:
            task.chosen.unusable |= dict.fromkeys(own, "Its person has no other run that can be used.")
            continue
        common = np.all(masks, axis=0)
        runs = [
            decoding.Patterns(each.values[:, common[mask]], each.labels)
            for each, mask in zip(patterns, masks, strict=True)
        ]
        found[person] = decoding.decode(runs, parameters.permutations, stream=len(found))
        motions += filter(None, moved)
        is_one_order |= len({tuple(each.labels) for each in runs}) == 1
    task.report(with_exclusions=not task.between)
    if region:
        region.report()
    nissl.method(
        "statistics",
        "Each block's response was estimated by least squares, or each condition's where events came too quickly. "
        "Patterns were centred within runs and scaled by each voxel's standard deviation. A ridge classifier was "
        f"trained on all runs of a person but one, and scored on that. The null was {parameters.permutations:,} "
        "shuffles of the blocks' labels within runs.",
        cites=["haxby2001"],
    )
    if is_one_order:
        nissl.caveat(
            "The conditions come in the same order in every run, so time in the run could be what is decoded."
        )
    quality.warn_of_motion(motions, task.with_motion)
    where = region.name if region else "all the scanned brain"
    scores = {person: each.balanced_accuracy for person, each in found.items()}
    if len(found) > 1:
        nissl.save_table(
            {"subject": list(found), _SCORE: list(scores.values()), "p": [each.p for each in found.values()]},
            "people",
        )
    if not task.between:
        return _against_chance(task, list(found.values()), where)
    statement = analyse(_table(task, scores), _asked(task, parameters))
    return statement.model_copy(
        update={"text": f"From {where}, {listed(task.names, most=12)} were decoded. {statement.text}"}
    )


def _against_chance(task: "Task", people: "list[Decoding]", where: str) -> Statement:
    from nissl import output
    from nissl.designs.verdicts import write_up
    from nissl.figures.captions import caption
    from nissl.figures.decoding import plot_confusion, plot_null
    from nissl.figures.style import panels
    from nissl.mri.task.decoding import over_people

    found = over_people(people) if people[1:] else people[0]
    score = output.record_finding(found.finding())
    names = listed(task.names, most=12)
    size = write_up.tabled("Balanced accuracy", score, "permutation test")
    write_up.results(f"From {where}, {names} were decoded with a balanced accuracy of {size}.")
    if people[1:]:
        alone = sum(each.p is not None and each.p < ALPHA for each in people)
        held = f"That is the mean of {found.n} people, with each run held out in turn; {alone} beat chance alone."
    else:
        held = f"Each of {counted(found.n, 'run')} was held out in turn."
        nissl.caveat("This is one person, so the result need not hold for others.")
    figure, axes = panels(2, height=3.6, width=8.4)
    plot_confusion(axes[0], found.confusion, task.names)
    plot_null(axes[1], found)
    caption(figure, f"Decoding from {where}. {held}")
    nissl.save_figure(figure, "decoding")
    is_found = found.p is not None and found.p < ALPHA
    return Statement(
        verdict="They can be decoded." if is_found else "No evidence that they can be decoded.",
        text=f"From {where}, {names} are told apart with a balanced accuracy of {evidence(score)}. " + held,
    )
