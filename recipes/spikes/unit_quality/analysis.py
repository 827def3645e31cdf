"""Rate, refractory violations, presence and drift of every sorted unit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, FiniteFloat

import nissl
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.output import record_exclusions
from nissl.parameters import Condition
from nissl.phrases import counted, listed, number
from nissl.roles import Amount, Options
from nissl.spikes.parameters import UnitParameters

if TYPE_CHECKING:
    import pandas as pd

    from nissl.data.sessions.nwb.session import Session
    from nissl.study.measured import Measured

_MEASURES = Options(
    {
        "violation ratio": ("violations", "contamination", "contaminated"),
        "presence": ("presence",),
        "drift": ("drift",),
    }
)


class Parameters(UnitParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="The measures of quality (all if empty)"
    )
    refractory: Annotated[float, Amount(("refractory", "isi", "isis", "interval"), "s")] = Field(
        0.0015, gt=0, le=0.02, description="Refractory period in seconds"
    )
    min_rate: Annotated[FiniteFloat, Amount(("rate", "firing"), "Hz")] = Field(
        0.1, ge=0, description="Lowest passing rate, in spikes/s"
    )
    max_violations: Annotated[FiniteFloat, Amount(("contamination", "violation ratio"), "share")] = Field(
        0.25, gt=0, description="Highest passing violation ratio"
    )
    min_presence: Annotated[float, Amount(("presence", "present"), "share")] = Field(
        0.9, ge=0, le=1, description="Lowest passing share of the session with spikes"
    )
    max_drift: Annotated[float, Amount(("drift",), "share")] = Field(
        0.5, gt=0, le=1, description="Highest passing change of rate; 0.5 is threefold"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.files.listing import is_placeholder
    from nissl.spikes.aligned import NWB_PARTS, reading_seconds
    from nissl.spikes.units.gathering import preview_of, sessions_named, with_units

    if parameters.asks_for_design:
        return preview_of(
            data, parameters, "Quality of the units", lambda: (measure(data, parameters), _asked(parameters))
        )
    named = sessions_named(data, parameters.session)
    pending, unusable = [each for each in named if is_placeholder(each.path)], dict[str, str]()
    usable = list(
        with_units(
            [each for each in named if not is_placeholder(each.path)], parameters.sample_rate, unusable
        )
    )
    if not usable and not pending:
        raise InputError(" ".join(list(unusable.values())[:3]))
    units = sum(_count_kept(each, parameters) for each in usable)
    details = [
        f"{counted(units, 'unit')} in {counted(len(usable), 'session')}",
        f"Not downloaded yet: {counted(len(pending), 'more session')}" if pending else "",
        f"Left out, without readable units: {listed(unusable)}" if unusable else "",
        f"{_rule(parameters)} Descriptive, with no test",
    ]
    files = [file for each in usable + pending for file in each.files]
    return Preview(
        title="Quality of the sorted units",
        unit="sorted unit",
        details=list(filter(None, details)),
        files=files,
        parts=NWB_PARTS,
        seconds=reading_seconds(usable),
    )


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    """Return each unit's quality, and whether it passes, with what is known of the unit and its animal."""
    from nissl.spikes import quality
    from nissl.spikes.units.gathering import NEURON, SessionRows, from_spikes, measure_units, quality_of
    from nissl.study.measured import Choice
    from nissl.study.variables import Variable

    def of_session(session: "Session") -> SessionRows:
        units, reading = from_spikes(quality_of, session, parameters.refractory)
        fails = _fails(units, parameters)
        units["fails on"] = ["; ".join(name for name in fails if fails[name][row]) for row in units.index]
        return SessionRows(units.assign(passes=units["fails on"] == ""), reading)

    outcomes = [Variable(name=name, kind="amount") for name in quality.MEASURES]
    measured = measure_units(data, parameters, outcomes, of_session)
    quality.record_method(parameters.refractory)
    periods = {
        f"a refractory period of {1000 * each:g} ms": each for each in (parameters.refractory, 0.001, 0.002)
    }
    main, *others = periods

    def remeasure(options: Mapping[str, str]) -> "Measured":
        return measure(
            data, parameters.model_copy(update={"refractory": periods[options["refractory period"]]})
        )

    return replace(
        measured,
        row=NEURON,
        screened=["observed (s)"],
        fitted_to=["passes", "fails on"],
        choices=[Choice("refractory period", main, tuple(others), is_costly=True)],
        remeasure=remeasure,
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    if not parameters.asks_for_design:
        return _describe(data, parameters)
    from nissl.designs.analysing import analyse
    from nissl.designs.files import warn_if_no_animals
    from nissl.spikes.units.gathering import with_unit_ids

    measured = measure(data, parameters)
    statement = analyse(measured, _asked(parameters), warn_if_no_animals)
    nissl.save_table(with_unit_ids(measured.table.frame), "quality")
    return statement


def _asked(parameters: Parameters) -> Parameters:
    from nissl.spikes.quality import CONTAMINATION, DRIFT, PRESENCE, RATE

    return parameters.model_copy(
        update={"measures": parameters.measures or [CONTAMINATION, PRESENCE, DRIFT, RATE]}
    )


def _fails(units: "pd.DataFrame", parameters: Parameters) -> dict[str, "pd.Series"]:
    from nissl.spikes.quality import CONTAMINATION, DRIFT, PRESENCE, RATE

    return {
        "rate": ~(units[RATE] >= parameters.min_rate) | (units["spikes"] == 0),
        "refractory violations": units[CONTAMINATION] > parameters.max_violations,
        "presence": units[PRESENCE] < parameters.min_presence,
        "drift": units[DRIFT].abs() > parameters.max_drift,
    }


def _describe(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.spikes.figures import quality_figure
    from nissl.spikes.quality import CONTAMINATION, DRIFT, PRESENCE, RATE, VIOLATIONS
    from nissl.spikes.units.gathering import with_unit_ids

    measured = measure(
        data, parameters.model_copy(update={"unit_where": [*parameters.unit_where, *parameters.where]})
    )
    record_exclusions(measured.exclusions)
    nissl.method("measure", _rule(parameters).replace(" takes ", " took ", 1))
    units = with_unit_ids(measured.table.frame)
    fails, session = _fails(units, parameters), list(measured.ids)[-2]
    nissl.record("passing_share", units["passes"].mean(), n=len(units))
    medians = {
        "rate": RATE,
        "violating_share": VIOLATIONS,
        "violation_ratio": CONTAMINATION,
        "presence": PRESENCE,
    }
    for name, column in medians.items():
        if count := units[column].count():
            nissl.record(f"median_{name}", units[column].median(), n=count)
    for name, failing in fails.items():
        nissl.record(f"units_failing {name}", failing.sum(), n=len(units))
    if unsure := int(
        (2 * parameters.refractory * units["spikes"] * units[RATE] * parameters.max_violations < 1).sum()
    ):
        nissl.caveat(
            f"In {counted(unsure, 'unit')} spikes are so few that one violation decides: a pass says little."
        )

    limits = {
        RATE: [parameters.min_rate],
        CONTAMINATION: [parameters.max_violations],
        PRESENCE: [parameters.min_presence],
        DRIFT: [-parameters.max_drift, parameters.max_drift],
    }
    nissl.save_figure(quality_figure(units, limits), "unit_quality")
    nissl.save_table(units.set_index([session, "unit"]).reset_index(), "units")
    why = listed(f"{failing.sum()} on {name}" for name, failing in fails.items() if failing.any())
    write_up.results(
        f"Of {counted(len(units), 'unit')} in {counted(units[session].nunique(), 'session')}, "
        f"{units['passes'].sum():,} passed all criteria{f'; units failed as follows: {why}' if why else ''}.",
        f"The rate was {write_up.median_and_spread(units[RATE], 'unit', 'spikes/s')}, the violation ratio "
        f"{write_up.median_and_spread(units[CONTAMINATION], 'unit')} and the presence "
        f"{write_up.median_and_spread(units[PRESENCE], 'unit')}.",
    )
    text = (
        f"In {counted(units[session].nunique(), 'session')}, the median rate is {number(units[RATE].median())} "
        f"spikes/s, and {f'units fail: {why}' if why else 'no unit fails'}. "
        f"{_rule(parameters)} Waveforms were not examined."
    )
    return Statement(verdict=f"{units['passes'].sum()} of {counted(len(units), 'unit')} pass.", text=text)


def _count_kept(session: "Session", parameters: Parameters) -> int:
    """Return how many units meet the conditions on their own columns."""
    from nissl.selection.rows import meets

    stored, ids = session.contents.units or session.units, session.units.frame.index
    own = {name.casefold() for name in stored.frame.columns}
    for condition in (*parameters.unit_where, *parameters.where):
        if Condition.parse(condition).column.casefold() in own:
            ids = ids[meets(stored, condition)[ids].to_numpy()]
    return len(ids)


def _rule(parameters: Parameters) -> str:
    return (
        f"Passing takes at least {parameters.min_rate:g} spikes/s, a violation ratio up to "
        f"{parameters.max_violations:g} at {1000 * parameters.refractory:g} ms, "
        f"presence of {parameters.min_presence:g} and drift within ±{parameters.max_drift:g}."
    )
