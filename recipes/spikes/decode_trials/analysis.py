"""Decode a trial variable from spikes in a window."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

import nissl
from nissl.findings import Preview, Statement
from nissl.parameters import SEVERAL_SESSIONS, Folds, TrialContrast
from nissl.phrases import counted

if TYPE_CHECKING:
    from nissl.spikes.across_sessions import Several


class Parameters(TrialContrast):
    session: str = Field("", description=SEVERAL_SESSIONS)
    folds: Folds = 5


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    method = f"Ridge classifier on firing rates; {parameters.folds} folds of whole trials; permutation test"
    if several := _several(data, parameters):
        return several.preview(f"Decode {parameters.target} from spikes, session by session", method)
    aligned = nissl.select_trials(data, parameters, planning=True)
    trials = aligned.trials.require(nissl.stats.MIN_PER_CLASS, groups=2)
    return aligned.preview(f"Decode {' vs '.join(trials.names)} from spikes", method)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    if several := _several(data, parameters):
        return _across_animals(several, parameters)
    aligned = nissl.select_trials(data, parameters)
    trials = aligned.trials.require(nissl.stats.MIN_PER_CLASS, groups=2)

    null = nissl.stats.sequence_null(trials.labels, parameters.permutations)
    decoding = _decode(aligned, null, parameters)
    statement = nissl.verdicts.report_decoding(
        decoding,
        trials,
        f"The activity of {counted(len(aligned.spikes.times), 'unit')}",
        f"The window runs {aligned.window}. Whole trials were held out, in this one session.",
    )
    nissl.verdicts.report_null(null, trials.target)
    aligned.report()
    nissl.verdicts.report_confounds(aligned.metadata(), trials)

    figure, (held_out, against_null) = nissl.figures.panels(2)
    nissl.figures.plot_held_out(held_out, decoding, trials.labels, trials.names)
    nissl.figures.plot_null(against_null, decoding)
    nissl.save_figure(figure, "decoding")
    trials.save_scores(decoding.scores)
    return statement


def _decode(
    aligned: "nissl.Aligned", null: "nissl.stats.Null", parameters: Parameters
) -> "nissl.stats.Decoding":
    # The square root evens out the variance of counts, which grows with their mean.
    return nissl.stats.decode(
        np.sqrt(aligned.rates()), aligned.trials.labels, null=null, folds=parameters.folds
    )


def _several(data: "nissl.Dataset", parameters: Parameters) -> "Several | None":
    from nissl.spikes.across_sessions import select_sessions

    return select_sessions(data, parameters)


def _across_animals(several: "Several", parameters: Parameters) -> Statement:
    result = nissl.stats.across_animals(
        several.score(lambda aligned, null: _decode(aligned, null, parameters))
    )
    statement = nissl.verdicts.report_animals(result, several.groups, several.window)
    several.report()
    nissl.save_figure(nissl.figures.animals_figure(result), "decoding")
    nissl.save_table(result.table(), "sessions")
    return statement
