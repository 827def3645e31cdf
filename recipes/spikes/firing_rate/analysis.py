"""Put each unit's firing rate through any design, with the animal as the unit."""

from typing import TYPE_CHECKING

import nissl
from nissl.findings import Preview, Statement
from nissl.spikes.parameters import RateParameters

if TYPE_CHECKING:
    from nissl.study.measured import Measured


_NO_GROUPS = "no groups"
_MOST_GROUPS = 12


class Parameters(RateParameters):
    pass


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.spikes.units.gathering import preview_of

    def plan() -> "tuple[Measured, Parameters]":
        measured = measure(data, parameters)
        if not parameters.asks_for_design and (columns := _group_columns(measured)):
            raise nissl.Ambiguous("By what should the rates be compared?", "target", [*columns, _NO_GROUPS])
        return measured, _asked(parameters)

    return preview_of(data, parameters, "Firing rates", plan)


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    """Return each unit's rate in each condition, with what is known of the unit and its animal."""
    from nissl.spikes.units.rates import firing_rates

    return firing_rates(data, _without_no_groups(parameters))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.analysing import analyse
    from nissl.designs.files import warn_if_no_animals
    from nissl.spikes.units.gathering import with_unit_ids

    measured = measure(data, parameters)
    statement = analyse(measured, _asked(parameters), warn_if_no_animals)
    nissl.save_table(with_unit_ids(measured.table.frame), "rates")
    definition = measured.table.meaning(measured.outcomes[0].name).description
    return statement.model_copy(update={"text": f"{statement.text} {definition}"})


def _asked(parameters: Parameters) -> Parameters:
    """Return the parameters without `where`, which the measuring has applied. With no design, rates are described."""
    parameters = _without_no_groups(parameters)
    analysis = parameters.analysis if parameters.asks_for_design else "describe"
    return parameters.model_copy(update={"where": [], "analysis": analysis})


def _without_no_groups(parameters: Parameters) -> Parameters:
    return parameters.model_copy(update={"target": ""}) if parameters.target == _NO_GROUPS else parameters


def _group_columns(measured: "Measured") -> list[str]:
    """Return the columns that divide the units into a few groups, and do more than name their files."""
    table = measured.table
    sizes = table.frame.drop(columns=[*measured.ids, *(each.name for each in measured.outcomes)]).nunique()
    coarsest = table.frame[next(iter(measured.ids))].nunique()
    return [
        str(name)
        for name, size in sizes.items()
        if 2 <= size <= min(_MOST_GROUPS, len(table.frame) / 2)
        and (size < coarsest or not table.is_origin(str(name)))
    ]
