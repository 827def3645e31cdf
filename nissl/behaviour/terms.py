"""The psychometric terms of each animal or session in each condition, as a measure for any design."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import pandas as pd

from nissl import output
from nissl.behaviour.choices import FEWEST_TRIALS, Choices
from nissl.behaviour.curves import FEWEST_LEVELS, TERMS, fit_each, record_model
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.phrases import listed
from nissl.study.measured import Choice, Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table

TIME = "median_reaction_time"
_LABELS = {"lapse_low": "low lapse rate", "lapse_high": "high lapse rate"}
_FEW_LAPSES = 0.06
_LAPSES = Choice("lapses", "free lapse rates", (f"lapse rates of at most {_FEW_LAPSES}",))


def measured_terms(
    choices: Choices, columns: Sequence[str], times: pd.Series | None, by_session: bool
) -> Measured:
    """Return a curve's terms for each animal, or each session, at each combination of the values in `columns`.

    A row keeps the data's own columns that are constant in the trials of every curve.
    """
    table, trials, selection = choices.source.table, choices.trials, choices.selection
    fitted_to = [choices.settled["choice"], choices.settled["stimulus"]]
    columns = [table.column(name) for name in columns]
    if both := [name for name in columns if name in fitted_to]:
        raise InputError(f"The curves are fitted to {listed(both)}, so they cannot be tested against that.")
    frame = table.frame.loc[trials.index]
    keys = [trials["session" if by_session else "animal"], selection.group]
    keys += [table.labels(name)[trials.index] for name in columns if name != selection.target]
    if selection.target and table.labels(selection.target).groupby(selection.group).nunique().max() > 1:
        frame = frame.assign(**{selection.target: selection.group.map(dict(enumerate(selection.names)))})
    curves = trials.groupby(keys, dropna=False).ngroup()
    sizes = trials.stimulus.groupby(curves).agg(["size", "nunique"])
    enough = sizes.index[(sizes["size"] >= FEWEST_TRIALS) & (sizes["nunique"] >= FEWEST_LEVELS)]
    need = f"{FEWEST_TRIALS} trials and {FEWEST_LEVELS} levels of the stimulus"
    if 2 * sizes["size"][enough].sum() < len(trials):
        each = listed(["session" if by_session else "animal", *columns])
        raise InputError(f"A curve for each {each} needs {need}, and most have fewer.")
    kept = curves[curves.isin(enough)]
    terms = pd.DataFrame(fit_each(trials, kept), enough, list(TERMS))
    if choices.is_accuracy:
        terms = terms.drop(columns=["bias", "lapse_low"])
    outcomes = [Variable(name=name, kind="amount", label=_LABELS.get(name, "")) for name in terms.columns]
    if times is not None:
        terms[TIME] = times.groupby(kept).median()
        outcomes.append(Variable(name=TIME, kind="amount", label="median reaction time", unit="s"))
    grouped = frame.drop(columns=terms.columns, errors="ignore").groupby(kept)
    about = grouped.first().loc[:, grouped.nunique().max() <= 1]
    animal = choices.animal
    # Animals that are numbered from 1 may start again in each group, which the design then has to settle.
    ids = {animal.name: animal.noun} if animal and not animal.counts_from_one else {}
    unfitted = Exclusion(count=len(sizes) - len(enough), unit="curve", reason=f"under {need}")
    choices.record_reading()
    record_model(choices)
    each = listed(["session" if by_session else "animal", *columns])
    output.method("measure", f"A curve was fitted for each {each} that had {need}, {len(enough):,} in all.")
    if times is not None:
        output.method("measure", "A curve's reaction time was the median of those above zero in its trials.")
    output.note(f"Bias and threshold are in units of {choices.axis}.")
    measured = Measured(
        Table(table.name, about.join(terms).reset_index(drop=True), table.meanings),
        outcomes,
        ids=ids,
        row="curve" if columns else "session" if by_session else "animal",
        fitted_to=fitted_to,
        exclusions=[*selection.exclusions, *([unfitted] if unfitted.count else [])],
    )

    @cache
    def with_few_lapses() -> Measured:
        fits = fit_each(trials, kept, _FEW_LAPSES)
        again = pd.DataFrame(fits, columns=list(TERMS)).filter(terms.columns)
        return replace(
            measured,
            table=replace(measured.table, frame=measured.table.frame.assign(**again.to_dict("series"))),
        )

    return replace(
        measured, choices=[_LAPSES], remeasure=lambda options: with_few_lapses() if options else measured
    )
