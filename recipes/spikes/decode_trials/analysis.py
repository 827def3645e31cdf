"""Decode a trial variable from spikes in a window."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

import nissl
from nissl.designs.parameters import Extent
from nissl.errors import InputError
from nissl.findings import Finding, Preview, Statement
from nissl.parameters import SEVERAL_SESSIONS, Folds, TrialContrast
from nissl.phrases import counted

if TYPE_CHECKING:
    from nissl.designs.robustness import Headline
    from nissl.spikes.across_sessions import Several
    from nissl.spikes.variants import Rates

_FEATURES = "The square roots of the units' rates were the features of each trial."
_REPEATS, _REPEATS_OF_VARIANTS, _PACE = 10, 2, 9
# Reading and drawing take about as long as decoding so many trials times units times permutations.
_WORK_OF_THE_REST = 8_000_000


class Parameters(TrialContrast):
    session: str = Field("", description=SEVERAL_SESSIONS)
    folds: Folds = 5
    robustness: Extent = "usual"


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs.robustness import plan_line
    from nissl.spikes.variants import CHOICES

    method = f"Ridge classifier on firing rates; {parameters.folds} folds of whole trials; permutation test"
    if several := _several(data, parameters):
        card = several.preview(f"Decode {parameters.target} from spikes, session by session", method, _PACE)
        checks = filter(None, [plan_line(CHOICES, "animal", parameters.robustness)])
        return card.model_copy(update={"details": [*card.details, *checks]})
    aligned = nissl.select_trials(data, parameters, planning=True)
    trials = aligned.trials.require(nissl.stats.MIN_PER_CLASS, groups=2)
    line = plan_line(CHOICES, "", parameters.robustness)
    return aligned.preview(f"Decode {' vs '.join(trials.names)} from spikes", method, line, pace=_PACE)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs import robustness
    from nissl.spikes import variants

    if several := _several(data, parameters):
        return _across_animals(several, parameters)
    aligned = nissl.select_trials(data, parameters)
    trials = aligned.trials.require(nissl.stats.MIN_PER_CLASS, groups=2)

    null = nissl.stats.sequence_null(trials.labels, parameters.permutations)
    session = _Session(variants.rates_by_window(aligned), trials.labels, null, parameters.folds)
    decoding = session.decode({})
    statement = nissl.verdicts.report_decoding(
        decoding,
        trials,
        f"The activity of {counted(len(aligned.spikes.times), 'unit')}",
        f"The window runs {aligned.window}. Whole trials were held out, in this one session.",
    )
    nissl.verdicts.report_null(null, trials.target)
    aligned.report()
    nissl.method("measure", _FEATURES)
    nissl.verdicts.report_confounds(aligned.metadata(), trials)

    figure, (held_out, against_null) = nissl.figures.panels(2)
    nissl.figures.caption(
        figure, f"Decoding of {trials.target} from {counted(len(aligned.spikes.times), 'unit')}."
    )
    nissl.figures.plot_held_out(held_out, decoding, trials.labels, trials.names, unit="trial")
    nissl.figures.plot_null(against_null, decoding)
    nissl.save_figure(figure, "decoding")
    trials.save_scores(decoding.scores)
    if headline := _headline(decoding.finding()):
        analysis = robustness.Analysis(
            headline,
            "balanced accuracy",
            _refits([session]),
            variants.CHOICES,
            lambda options: _headline(session.decode(options).finding()),
        )
        robustness.check(analysis, parameters.robustness)
    return statement


@dataclass(frozen=True)
class _Session:
    """What decoding needs of a session, which is small enough to keep for the variants."""

    rates: "Rates"
    labels: np.ndarray
    null: "nissl.stats.Null"
    folds: int

    def decode(self, options: Mapping[str, str]) -> "nissl.stats.Decoding":
        from nissl.spikes.variants import rates_with

        # The square root evens out the variance of counts, which grows with their mean.
        features = np.sqrt(rates_with(self.rates, options))
        repeats = _REPEATS_OF_VARIANTS if options else _REPEATS
        return nissl.stats.decode(features, self.labels, null=self.null, folds=self.folds, repeats=repeats)


def _headline(score: Finding) -> "Headline | None":
    from nissl.designs.robustness import Headline

    return (
        None
        if score.p is None
        else Headline(score.value, score.p, score.interval, score.n, score.chance or 0)
    )


def _refits(sessions: Iterable[_Session]) -> float:
    """Return how many variants take half as long as decoding, reading and drawing."""
    work = sum(len(each.null.orders) * next(iter(each.rates.values())).size for each in sessions)
    return _REPEATS / _REPEATS_OF_VARIANTS / 2 * (1 + _WORK_OF_THE_REST / work)


def _several(data: "nissl.Dataset", parameters: Parameters) -> "Several | None":
    from nissl.spikes.across_sessions import select_sessions

    return select_sessions(data, parameters)


def _across_animals(several: "Several", parameters: Parameters) -> Statement:
    from nissl.designs import robustness
    from nissl.spikes import variants

    sessions: dict[str, _Session] = {}

    def decode(name: str, aligned: "nissl.Aligned", null: "nissl.stats.Null") -> "nissl.stats.Decoding":
        sessions[name] = _Session(
            variants.rates_by_window(aligned), aligned.trials.labels, null, parameters.folds
        )
        return sessions[name].decode({})

    scores = several.score(decode)
    result = nissl.stats.across_animals(scores)
    several.report()
    nissl.method("measure", _FEATURES)
    statement = nissl.verdicts.report_animals(result, several.groups, several.window)
    nissl.save_figure(nissl.figures.animals_figure(result), "decoding")
    nissl.save_table(result.table(), "sessions")

    def tested(some: "list[nissl.stats.SessionScore]") -> robustness.Headline | None:
        return _headline(nissl.stats.across_animals(some).finding()) if some else None

    def vary(options: Mapping[str, str]) -> robustness.Headline | None:
        again = []
        for each in scores:
            with suppress(InputError):  # None of its units is left.
                again.append(replace(each, decoding=sessions[each.session].decode(options)))
        return tested(again)

    if headline := _headline(result.finding()):
        # Leaving out an animal decodes nothing again, so all of them together cost about as much as one variant.
        animals = sorted(result.animals, key=lambda name: -abs(result.animals[name] - result.mean))
        analysis = robustness.Analysis(
            headline,
            "balanced accuracy",
            len(animals) * (1 + int(_refits(sessions.values()))),
            variants.CHOICES,
            vary,
            unit="animal",
            units=animals,
            without=lambda name: tested([each for each in scores if each.animal != name]),
            cost=lambda options: len(animals),
        )
        robustness.check(analysis, parameters.robustness)
    return statement
