"""Each unit's firing rate: over all observed time, or in a window of the trials of each condition."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from nissl import output
from nissl.data.dataset import Dataset
from nissl.data.sessions.nwb.session import Session
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.parameters import Condition, TrialContrast
from nissl.phrases import counted, listed
from nissl.selection.rows import Selection
from nissl.spikes import quality, variants
from nissl.spikes.aligned import align
from nissl.spikes.conditions import Conditions
from nissl.spikes.parameters import RateParameters, Window
from nissl.spikes.units.gathering import (
    NEURON,
    SessionRows,
    from_spikes,
    measure_units,
    quality_of,
    sessions_named,
    with_units,
)
from nissl.spikes.windows import default_window, without
from nissl.study.measured import Choice, Measured
from nissl.study.variables import Variable
from nissl.tables.table import Meaning

FIRING_RATE = Variable(name="firing_rate", kind="amount", label="firing rate", unit="spikes/s")
_TRIAL = "trial"


def firing_rates(data: Dataset, parameters: RateParameters) -> Measured:
    """Return a row for each unit in each condition, with `where` applied to the trials and to the units.

    Units recorded together share their noise, so they are no replicates of a difference between trials. Where one
    session is asked only about its trials, a row is therefore a trial, with the mean rate of the units.
    """
    sessions = sessions_named(data, parameters.session)
    of_trials = {"trial_number"} | {
        name.casefold() for each in sessions for name in _trial_columns(each, parameters.intervals)
    }
    columns = [name for name in parameters.design_columns if name.casefold() in of_trials]
    where = [each for each in parameters.where if Condition.parse(each).column.casefold() in of_trials]
    unit_where = [*parameters.unit_where, *(each for each in parameters.where if each not in where)]
    parameters = parameters.model_copy(update={"unit_where": unit_where})
    window = Window(
        target="",
        where=where,
        **parameters.model_dump(include={"intervals", "event", "start", "until", "stop"}),
    )
    if not columns and window == Window(target=""):
        measured = measure_units(data, parameters, [FIRING_RATE], _over_all_time)
        output.method(
            "measure",
            "A unit's firing rate was its number of spikes over all the time in which it was observed.",
        )
        return _with_choices(replace(measured, row=NEURON), [variants.UNITS])

    by_trial = len(sessions) == 1 and bool(columns) and columns == parameters.design_columns
    # A default window is settled once, so that every session is measured alike.
    first = next((each for each in sessions if _trial_columns(each, window.intervals)), sessions[0])
    conditions = Conditions(
        window.model_copy(update=default_window(first.using(window.intervals).trials, window))
    )
    measured = measure_units(
        data, parameters, [FIRING_RATE], lambda each: _in_windows(each, conditions, columns, by_trial)
    )
    # What the conditions met in a forked process is not known here.
    for each in with_units(sessions, parameters.sample_rate, {}) if where else ():
        with suppress(InputError):
            conditions.fitted(each)
    conditions.require_known()
    if window.intervals:
        output.method("data", f"The trials were the rows of the table {window.intervals}.")
    write_up.record_conditions("Trials", where)
    output.method(
        "measure",
        "Each unit's spikes were counted in a window of each trial, and divided by its duration to give a "
        f"rate. {measured.table.meaning(FIRING_RATE.name).description.replace(' runs ', ' ran ', 1)}",
    )
    if by_trial:
        return _with_choices(measured, variants.CHOICES, columns)
    within = f", separately for each {listed(columns)}" if columns else ""
    output.method(
        "measure",
        f"A unit's firing rate was the mean over the trials whose whole window was observed{within}.",
    )
    frame = measured.table.frame
    if columns and frame[list(measured.ids)[-2]].nunique() == 1:
        doubt = "These units were recorded together and share their trials, so p may be too small."
        meaning = replace(measured.table.meaning(FIRING_RATE.name), caveats=(doubt,))
        table = replace(measured.table, meanings=measured.table.meanings | {FIRING_RATE.name: meaning})
        measured = replace(measured, table=table)
    return _with_choices(replace(measured, row=NEURON), variants.CHOICES)


def _with_choices(every: Measured, choices: list[Choice], by_trial: list[str] | None = None) -> Measured:
    """Return the main measure from one with a further column for each other window. `by_trial` are trials' columns."""

    def remeasure(options: Mapping[str, str]) -> Measured:
        frame = every.table.frame
        if variants.UNITS.name in options:
            frame = frame[frame.groupby(NEURON)[FIRING_RATE.name].transform("mean") > variants.LOWEST_RATE]
        rates = frame[options.get(variants.WINDOW.name, FIRING_RATE.name)]
        frame = frame.assign(**{FIRING_RATE.name: rates}).drop(
            columns=list(variants.WINDOW.others), errors="ignore"
        )
        measured = replace(every, table=replace(every.table, frame=frame), transform="sqrt")
        return _mean_of_units(measured, by_trial) if by_trial else measured

    return replace(remeasure({}), choices=choices, remeasure=remeasure)


def _trial_columns(session: Session, intervals: str) -> list[str]:
    try:
        return list(session.using(intervals).trials.table.frame.columns)
    except InputError:
        return []


def _over_all_time(session: Session) -> SessionRows:
    units, reading = from_spikes(quality_of, session)
    meanings = {FIRING_RATE.name: Meaning("Rates are over all observed time.")}
    return SessionRows(units[quality.RATE].to_frame(FIRING_RATE.name), reading, meanings)


class _Counted(NamedTuple):
    trials: Selection
    rates: variants.Rates
    window: str


def _counted(session: Session, contrast: TrialContrast) -> _Counted:
    aligned = align(session, contrast, whole_windows=False)
    aligned = without(aligned, np.isnan(aligned.rates()).all(axis=1), "part of the window was not observed")
    return _Counted(aligned.trials, variants.rates_by_window(aligned), aligned.window)


def _in_windows(session: Session, conditions: Conditions, columns: list[str], by_trial: bool) -> SessionRows:
    """Return each unit's mean rate in the observed windows of each condition, or in each trial."""
    contrast = conditions.fitted(session.unread())
    (trials, windows, words), reading = from_spikes(_counted, session, contrast)
    table = trials.table
    keys = table.frame.loc[trials.group.index, [table.column(name) for name in columns]]
    if by_trial:
        keys = keys.assign(**{_TRIAL: np.arange(1, len(keys) + 1)})
    ids = session.units.frame.index.rename(None)
    means = {option: _means(pd.DataFrame(own, keys.index, ids), keys) for option, own in windows.items()}
    others = {option: means[option][FIRING_RATE.name].to_numpy() for option in variants.WINDOW.others}
    frame = means[variants.WINDOW.main].assign(**others)
    window = Meaning(f"The window runs {words.split(', typically')[0]}.")
    meanings = {name: table.meaning(name) for name in keys} | {FIRING_RATE.name: window}
    return SessionRows(
        frame, reading, meanings, trials.exclusions, session.using(contrast.intervals).trials.notes
    )


def _means(rates: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """Return each unit's mean over the trials with each combination of `keys`, indexed by the unit."""
    if keys.columns.empty:
        return rates.mean().to_frame(FIRING_RATE.name)
    means = rates.groupby([keys[name] for name in keys], dropna=False).mean()
    frame = means.melt(var_name=NEURON, value_name=FIRING_RATE.name, ignore_index=False)
    return frame.reset_index().set_index(NEURON).rename_axis(None)


def _mean_of_units(measured: Measured, columns: list[str]) -> Measured:
    """Return a row for each trial, with the mean rate of the units that were observed in all of them."""
    table = measured.table
    frame = table.frame[table.frame[FIRING_RATE.name].notna()]
    trials = frame.groupby(NEURON)[_TRIAL].transform("size")
    frame = frame[trials == frame[_TRIAL].nunique()]
    if frame.empty:
        raise InputError("No unit was observed in all of these trials. Keep fewer trials or units.")
    ids = {name: noun for name, noun in measured.ids.items() if name != NEURON}
    kept = frame.groupby(_TRIAL)[[*ids, *map(table.column, columns)]].first()
    kept[FIRING_RATE.name] = frame.groupby(_TRIAL)[FIRING_RATE.name].mean()
    units = frame[NEURON].nunique()
    lost = table.frame[NEURON][~table.frame[NEURON].isin(frame[NEURON])].unique()
    unseen = [Exclusion.of(lost, "unit", "not observed throughout")] if len(lost) else []
    averaged = f"Each trial's rate was the mean of {counted(units, 'unit')}."
    output.note(averaged)
    output.method("measure", averaged)
    return replace(
        measured,
        table=replace(table, name="trials", frame=kept.reset_index(), notes=(averaged, *table.notes)),
        ids=ids,
        row=_TRIAL,
        exclusions=[*measured.exclusions, *unseen],
    )
