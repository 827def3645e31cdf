"""A Poisson encoding model of each unit, and what each predictor adds to it."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Finding, Preview, Statement
from nissl.parameters import Folds
from nissl.phrases import counted, evidence, listed, which_ones
from nissl.roles import Names
from nissl.spikes.parameters import Course

if TYPE_CHECKING:
    from nissl.spikes.windows import Binned


class Parameters(Course):
    target: str = Field("", description="The task variable of most interest, if there is one")
    covariates: list[str] = Field([], description="Task variables in the model (all that vary if empty)")
    events: Annotated[list[str], Names("event", cues=("kernel", "kernels", "events"), cued_only=True)] = (
        Field([], description="Events that get a response of their own (all near the window if empty)")
    )
    folds: Folds = 5


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.spikes.population.predictors import design

    binned, variables = _selected(data, parameters, planning=True)
    predictors, locked = design(binned, variables, parameters.events)
    events = listed(each.name for each in predictors[len(variables) :])
    card = binned.preview(
        "Poisson encoding model of each unit",
        f"Task variables: {listed(variables) or 'none'}. Events: {events}. {_locked(binned, locked)}".strip(),
        f"Slow drift as a nuisance; {parameters.folds} folds of whole trials; sign-flip test over stretches of trials",
        pace=0.3 * len(binned.times) * len(predictors),
    )
    return (
        card
        if parameters.covariates
        else card.model_copy(update={"settled": card.settled | {"covariates": variables}})
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.spikes.figures import encoding_figure
    from nissl.spikes.population import encoding
    from nissl.spikes.population.predictors import design, record_design
    from nissl.stats.correction import adjusted

    binned, variables = _selected(data, parameters)
    aligned, (predictors, locked) = binned.aligned, design(binned, variables, parameters.events)
    counts = (binned.rates() * binned.width).round()
    active = counts.sum(axis=(0, 1)) >= encoding.MIN_SPIKES
    if not active.any():
        raise InputError(f"No unit has {encoding.MIN_SPIKES} spikes in the window ({aligned.window}).")
    silent = aligned.spikes.units.frame.index[~active]
    nissl.exclude(len(silent), "unit", f"fewer than {encoding.MIN_SPIKES} spikes in the windows", silent)
    aligned.report()
    counts, drift = counts[..., active], encoding.drift_basis(aligned.starts, len(binned.times))
    whole, unique = encoding.deviance_gains(counts, drift, predictors, parameters.folds)
    record_design(predictors, len(variables))
    tests = [
        encoding.score_test(counts, drift, predictors, each, parameters.permutations) for each in predictors
    ]
    corrected = adjusted([each.p if each else None for each in tests])
    if any(tests):
        nissl.method(
            "statistics",
            f"The p-values were corrected by Holm's method for {counted(len(tests), 'predictor')}, and those "
            "of single units for a false discovery rate of 5%.",
            cites=["holm1979", "benjamini1995"],
        )

    def record(name: str, gains: np.ndarray, p: float | None = None) -> Finding:
        mean, low, high = map(float, nissl.stats.mean_interval(gains.mean(axis=1)))
        return nissl.record(name, mean, interval=(low, high), p=p, n=len(counts), chance=0)

    model, findings = record("deviance_explained", whole), {}
    table = {"unit": aligned.spikes.units.frame.index[active], "deviance explained": whole.mean(axis=0)}
    for each, gains, test, p in zip(predictors, unique, tests, corrected, strict=True):
        findings[each.name] = record(f"unique_deviance {each.name}", gains, p if test else None)
        table[f"unique {each.name}"] = gains.mean(axis=0)
        if test:
            table[f"q {each.name}"] = q = np.array(adjusted(test.units.tolist(), "fdr"))
            nissl.record(f"encoding_share {each.name}", float(np.mean(q < ALPHA)), n=len(q))
        else:
            rival = "drift, since it comes in a few long blocks" if each.blocked else "the other predictors"
            nissl.caveat(f"{each.name} cannot be told from {rival}, so it was not tested.")
    ranked = sorted(findings, key=lambda name: -findings[name].value)
    passing = [name for name in ranked if (findings[name].p or 1) < ALPHA]
    found = [name for name in passing if min(findings[name].interval or [0]) > 0]
    if weak := [name for name in passing if name not in found]:
        nissl.caveat(
            f"The test passes for {listed(weak)}, but the mean held-out gain is not clearly above 0."
        )
    if locked:
        nissl.caveat(_locked(binned, locked))
    shares = {name: table[f"unique {name}"] for name in findings}
    nissl.save_figure(encoding_figure(whole.mean(axis=0), shares, list(findings.values())), "encoding")
    nissl.save_table(table, "units")

    unique_shares = [
        f"{write_up.tabled(f'Unique share of {name}', findings[name], 'sign-flip score test', correction='Holm')} "
        f"for {name}"
        for name in ranked
    ]
    write_up.results(
        f"Averaged over {counted(counts.shape[2], 'unit')} in {counted(len(counts), 'trial')}, the model "
        f"explained a share of {write_up.tabled('Deviance explained', model)} of the held-out deviance beyond "
        "drift.",
        f"The unique share was {listed(unique_shares, most=30)}.",
    )
    asked = variables[:1] if parameters.target else []
    leading = listed(
        f"{name} {evidence(findings[name])}" for name in list(dict.fromkeys(asked + found + ranked[:1]))[:3]
    )
    text = (
        f"Averaged over {counted(counts.shape[2], 'unit')}, the model explains {evidence(model)} of the "
        f"held-out deviance that drift leaves. Unique shares: {leading}. "
        f"Each p is corrected for {counted(len(predictors), 'predictor')}. "
        f"The window runs {aligned.window}, in this one session."
    )

    def followers(name: str) -> str:
        order = np.argsort(-table[f"unique {name}"])
        passes = table[f"q {name}"][order] < ALPHA
        return which_ones(table["unit"][order][passes], "unit", f"the unique share of {name}", "units")

    if hits := [name for name in asked or found if name in found]:
        return Statement(verdict=f"Firing follows {listed(hits, most=3)}.", text=text + followers(hits[0]))
    for name in asked or ranked:
        if units := int(np.sum(table.get(f"q {name}", np.ones(0)) < ALPHA)):
            text += f" Taken one by one, {units} of the units follow {name}, at a false discovery rate of 5%."
            return Statement(verdict="Cannot tell.", text=text + followers(name))
    if set(passing) & set(asked or ranked) or all(findings[name].p is None for name in asked or ranked):
        return Statement(verdict="Cannot tell.", text=text)
    return Statement(
        verdict=f"No evidence that {listed(asked) or 'any predictor'} adds to the rest.", text=text
    )


def _selected(
    data: "nissl.Dataset", parameters: Parameters, planning: bool = False
) -> tuple["Binned", list[str]]:
    from nissl.spikes.population.encoding import STRETCHES
    from nissl.spikes.population.predictors import usual_variables, with_variables
    from nissl.spikes.windows import choose_bins

    # Only named groups make conditions of the target, which may otherwise be continuous.
    binned = choose_bins(
        data, parameters if parameters.groups else parameters.model_copy(update={"target": ""}), planning
    )
    named = [parameters.target, *(parameters.covariates or usual_variables(binned.aligned))]
    variables = list(dict.fromkeys(map(binned.aligned.source.table.column, filter(None, named))))
    if events := [name for name in variables if name in binned.aligned.source.times]:
        raise InputError(f"{listed(events)} holds times. Name it as an event, not as a task variable.")
    binned = with_variables(binned, variables)
    if (trials := len(binned.aligned.starts)) < 2 * STRETCHES:
        raise InputError(f"This needs at least {2 * STRETCHES} trials, and has {trials}.")
    return binned, variables


def _locked(binned: "Binned", events: list[str]) -> str:
    event = binned.aligned.event
    return f"The share of {event} includes {listed(events)}, at a fixed time from it." if events else ""
