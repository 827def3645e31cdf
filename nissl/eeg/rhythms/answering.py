"""Answering a question about ongoing EEG: by the statistics engine, or person by person where they are too few."""

import numpy as np

from nissl import output
from nissl.designs.amounts.comparing import FEWEST_UNITS
from nissl.eeg.figures import people_figure, save_maps
from nissl.eeg.per_person import MeasuredEEG, analyse_people, values_table
from nissl.eeg.rhythms.parameters import Comparison
from nissl.eeg.scalp.contrasts import Contrast, mean_of
from nissl.errors import InputError
from nissl.figures import saving
from nissl.findings import Reported, Statement
from nissl.phrases import counted, listed, number


def answer(measured: MeasuredEEG, asked: Comparison, described_as: str = "{}") -> Statement:
    """Record the findings and the figure, and return the answer with how the measure was made."""
    frame = measured.table.frame
    if frame[[each.name for each in measured.outcomes]].isna().all(axis=None):
        raise InputError(f"Nobody has a {listed((each.shown for each in measured.outcomes), 'or')}.")
    if measured.condition:
        output.note("If the conditions always came in one order, time and tiredness are part of the change.")
    if asked.between or frame[next(iter(measured.ids))].nunique() >= FEWEST_UNITS:
        return analyse_people(measured, asked, described_as)
    statement = _person_by_person(measured, described_as)
    output.method(
        "statistics", f"With fewer than {FEWEST_UNITS} people, values were described and not tested."
    )
    output.report(Reported(results=[_each_person(measured)]))
    contrasts = [_first_conditions(measured)] * len(measured.outcomes)
    saving.save_figure(people_figure(measured, contrasts), "people")
    save_maps(measured, contrasts)
    output.save_table(values_table(measured, asked), "measured")
    return statement.model_copy(update={"text": f"{statement.text} {measured.summary}"})


def _first_conditions(measured: MeasuredEEG) -> Contrast:
    rows = np.arange(len(measured.table.frame))
    if not measured.condition:
        return mean_of(rows)
    names = list(measured.table.meaning(measured.condition).levels.values())
    first, second, *_ = np.split(rows, len(names))
    return Contrast(f"{names[0]} − {names[1]}", [(1, first), (-1, second)])


def _each_person(measured: MeasuredEEG) -> str:
    """Return every value, as a paper's results give them where a mean would hide how few they are."""
    frame, sentences = measured.table.frame, []
    places = frame[next(iter(measured.ids))]
    if measured.condition:
        places = (
            places + ", " + frame[measured.condition].map(measured.table.meaning(measured.condition).levels)
        )
    for outcome in measured.outcomes:
        values = frame[outcome.name].dropna()
        parts = [
            f"{f'{number(value)} {outcome.unit}'.strip()} ({places[at]})" for at, value in values.items()
        ]
        if parts:
            sentences.append(f"{outcome.shown[0].upper()}{outcome.shown[1:]} was {listed(parts, most=12)}.")
    return " ".join([*sentences, "There were too few people for a test."])


def _person_by_person(measured: MeasuredEEG, described_as: str) -> Statement:
    """Describe one or two people: their values, or else their largest change between conditions."""
    frame, outcomes = measured.table.frame, measured.outcomes
    people = list(frame[next(iter(measured.ids))].unique())
    values = np.ma.masked_invalid(frame[[each.name for each in outcomes]].to_numpy(float))
    values = values.reshape(-1, len(people), len(outcomes))
    present = [at for at in range(len(outcomes)) if values[:2, :, at].sum(axis=0).count()]
    if not measured.condition:
        parts = []
        for at in present:
            own = values[0, :, at]
            mean = output.record(
                described_as.format(outcomes[at].name), float(own.mean()), n=int(own.count())
            )
            parts.append(f"{outcomes[at].shown} is {number(mean.value)} {outcomes[at].unit}".strip())
        return Statement(verdict="Described, with no test.", text=f"In {listed(people)}, {listed(parts)}.")

    names = list(measured.table.meaning(measured.condition).levels.values())
    changes = values[0] - values[1]
    present = [at for at in present if changes[:, at].count()]
    if not present:
        raise InputError(f"Nobody has a value in both {names[0]} and {names[1]}.")
    # Only changes in one unit can be ranked by size.
    if len({each.unit for each in outcomes}) == 1:
        present.sort(key=lambda at: -abs(changes[:, at].mean()))
    for at in present:
        output.record(
            f"{outcomes[at].name}_difference", float(changes[:, at].mean()), n=int(changes[:, at].count())
        )
    lead, parts = outcomes[present[0]], []
    for who, own in zip(people, values[:, :, present[0]].T, strict=True):
        if own.count() == len(own):
            for name, value in zip(names, own, strict=True):
                output.record(f"{lead.name} {who} {name}", float(value))
            parts.append(f"{' against '.join(number(float(value)) for value in own)} in {who}")
    change = changes[:, present[0]]
    side, agreeing = "lower" if change.mean() < 0 else "higher", int((change * change.mean() > 0).sum())
    return Statement(
        verdict="Described; too few people to test.",
        text=(
            f"{lead.shown[0].upper()}{lead.shown[1:]} is {side} in {names[0]} than in {names[1]} in {agreeing} of "
            f"{counted(int(change.count()), 'person')}: {listed(parts)}. A test across people needs at least "
            f"{FEWEST_UNITS}, so this describes these recordings only."
        ),
    )
