"""Which units are selective for a trial variable, and their tuning."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat

import nissl
from nissl.designs.parameters import Extent
from nissl.findings import ALPHA, Finding, Preview, Statement
from nissl.phrases import counted, evidence, listed, number, which_ones
from nissl.roles import Amount, Options
from nissl.spikes.parameters import Window

# Reading and drawing take about as long as testing so many trials times units squared.
_WORK_OF_THE_REST = 6_000_000
_SCALES = Options(
    {
        "categories": ("categorical", "as categories", "unordered"),
        "ordered": ("ordered", "ordinal", "not circular"),
        "circular": ("circular", "periodic", "wraps around"),
    }
)


class Parameters(Window):
    scale: Annotated[Literal["auto", "categories", "ordered", "circular"], _SCALES] = Field(
        "auto", description="How the variable's values relate (read from the column if auto)"
    )
    period: Annotated[FiniteFloat, Amount(("period", "modulo", "wraps at"))] = Field(
        0, ge=0, description="The period of a circular variable, in its own units (read from the column if 0)"
    )
    robustness: Extent = "usual"


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs.robustness import plan_line
    from nissl.spikes.tuning import choose_conditions
    from nissl.spikes.variants import CHOICES

    chosen, scale = choose_conditions(data, parameters, parameters.scale, parameters.period, planning=True)
    target = chosen.aligned.trials.target
    return chosen.preview(
        f"Selectivity of each unit for {target}",
        f"{target} is read as {scale}",
        "Permutation test of each unit's square-rooted rate, at a false discovery rate of 5%; "
        "the share of units against its own null",
        plan_line(CHOICES, "", parameters.robustness),
        pace=2 + len(chosen.aligned.spikes.times) / 80,
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.spikes.figures import tuning_figure
    from nissl.spikes.tuning import EXPLAINED, choose_conditions, selectivity, tuning_table
    from nissl.stats.intervals import share_interval

    chosen, scale = choose_conditions(data, parameters, parameters.scale, parameters.period)
    aligned = chosen.aligned
    trials, rates, ids = aligned.trials, aligned.rates(), aligned.spikes.units.frame.index
    null = nissl.stats.sequence_null(trials.labels, parameters.permutations)
    aligned.report()
    nissl.verdicts.report_null(null, trials.target)
    write_up.record_null(null)
    found = selectivity(rates, trials.labels, null)
    table = tuning_table(rates, trials, scale, found)
    table.insert(0, "unit", ids)

    loose_p = null.p(found.uncorrected[0], found.uncorrected[1:]) if len(null.orders) else None
    nissl.save_figure(tuning_figure(rates, trials, ids, scale, found, loose_p), "selectivity")
    nissl.save_table(table, "units")
    method = f"The window runs {aligned.window}, in {counted(len(rates), 'trial')} of this one session."
    effect = (
        f"{trials.target} explained a share (η²) of {write_up.median_and_spread(found.explained, 'unit')} of "
        "the variance of a unit's square-rooted rate over trials."
    )
    if not len(null.orders):
        size = nissl.record("median_variance_explained", float(np.median(found.explained)), n=len(ids))
        write_up.results(f"The variable {effect}", "No valid test existed.")
        text = f"{trials.target} goes with {number(size.value)} of the median unit's variance (square-rooted rate)."
        return Statement(verdict="Cannot tell.", text=f"{text} No valid test exists. {method}")

    strict, loose = (
        nissl.record(
            name, own[0], interval=share_interval(own[0], len(ids)), p=p, n=len(ids), chance=own[1:].mean()
        )
        for name, own, p in (
            ("selective_share", found.shares, found.share_p),
            ("share_before_correction", found.uncorrected, loose_p),
        )
    )
    selective = table[table["q"] < ALPHA]
    nissl.record("selective_units", len(selective), n=len(ids))
    preferring = selective["preferred"].value_counts()
    for name, count in preferring.items():
        nissl.record(f"units_preferring {name}", count, n=len(selective))
    if scale.period and len(selective):
        nissl.record("median_vector_strength", selective["vector strength"].median(), n=len(selective))
    nissl.verdicts.report_confounds(aligned.metadata(), trials, baseline=False)
    if not found.can_pass:
        nissl.caveat(
            f"These trials give too few relabellings for a lone selective unit among {len(ids):,} to pass "
            "the correction, however strong it is."
        )

    likes = listed((f"{count} for {name}" for name, count in preferring.items()), most=4)
    share = write_up.tabled("Share of selective units", strict, f"{null.name} test")
    write_up.results(
        f"Of {counted(len(ids), 'unit')}, {len(selective)} were selective between "
        f"{listed(trials.sized_names(), most=20)} at a false discovery rate of 5%, a share of {share}.",
        "Of these, the rate was highest in "
        f"{listed((f'{name} for {count}' for name, count in preferring.items()), most=20)}."
        if len(selective)
        else "",
        f"The variable {effect}",
    )
    _check_variants(aligned, null, strict, parameters)
    best = selective.sort_values(EXPLAINED, ascending=False)["unit"]
    which = which_ones(best, "unit", "the variance explained in the square-rooted rate", "units")
    text = (
        f"{len(selective)} of {counted(len(ids), 'unit')} are selective for {trials.target} at a false discovery rate "
        f"of 5%, a share of {evidence(strict, null.name)}{f': {likes}' if likes else ''}.{which} "
        f"Before correction the share is {evidence(loose)}. {method}"
    )
    if (strict.p or 1) < ALPHA:
        return Statement(verdict="Some units are selective.", text=text)
    doubtful = len(selective) or (loose.p or 1) < ALPHA or not found.can_pass
    return Statement(verdict="Cannot tell." if doubtful else "No evidence of it.", text=text)


def _check_variants(
    aligned: "nissl.Aligned", null: "nissl.stats.Null", share: Finding, parameters: Parameters
) -> None:
    from nissl.designs import robustness
    from nissl.spikes import variants
    from nissl.spikes.tuning import selectivity

    rates, labels = variants.rates_by_window(aligned), aligned.trials.labels

    def vary(options: Mapping[str, str]) -> robustness.Headline:
        found = selectivity(variants.rates_with(rates, options), labels, null)
        return robustness.Headline(found.shares[0], found.share_p or 1, n=len(found.p))

    # The relabellings grow with the units, so the work goes with their square.
    refits = (1 + _WORK_OF_THE_REST / (len(labels) * len(aligned.spikes.times) ** 2)) / 2
    headline = robustness.Headline(share.value, share.p or 1, share.interval, share.n)
    analysis = robustness.Analysis(headline, "share of selective units", refits, variants.CHOICES, vary)
    robustness.check(analysis, parameters.robustness)
