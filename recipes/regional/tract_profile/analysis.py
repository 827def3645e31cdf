"""FA or diffusivity along a tract, node by node, under any design."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.errors import Ambiguous, InputError
from nissl.findings import Preview, Statement
from nissl.phrases import counted, listed, number
from nissl.roles import Names, Options

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from nissl.designs.acquired import Chosen
    from nissl.designs.result import Result
    from nissl.study.measured import Measured

_QUANTITY = Options(
    {
        "FA": ("fa", "fractional anisotropy"),
        "MD": ("md", "mean diffusivity"),
        "RD": ("rd", "radial diffusivity"),
        "AD": ("axial diffusivity",),
        "MK": ("mk", "mean kurtosis"),
    }
)
_MOST_TRACTS = 3


class Parameters(MeasureParameters):
    tracts: Annotated[list[str], Names("trace")] = Field([], description="The tracts")
    quantity: Annotated[Literal["FA", "MD", "RD", "AD", "MK"], _QUANTITY] = Field(
        "FA", description="What was measured"
    )


def _profiles(data: "nissl.Dataset", parameters: Parameters) -> "tuple[Chosen[Any], pd.DataFrame]":
    """Return the scans, and a row for each with a column for each tract and node."""
    import pandas as pd

    from nissl.designs.acquired import choose

    chosen = choose(data, "tract_profiles", parameters.where)
    names = {name.casefold(): name for each in chosen.acquisitions.values() for name in each.names}
    asked = parameters.tracts or list(names)
    if unknown := [each for each in asked if each.casefold() not in names]:
        raise InputError(f"No tract is called {unknown[0]}. Name one of {listed(names.values(), 'or', 20)}.")
    if len(asked) > _MOST_TRACTS:
        question = f"I test up to {_MOST_TRACTS} tracts node by node at a time. Which first?"
        raise Ambiguous(question, "tracts", [names[each.casefold()] for each in asked])
    tracts = [names[each.casefold()] for each in asked]

    def profile(scan: Any) -> "pd.Series":
        if parameters.quantity not in scan.content:
            raise InputError(f"It holds no {parameters.quantity}, only {listed(scan.content)}.")
        own = scan.content[parameters.quantity].dropna()
        if (own := own[own.index.get_level_values(0).isin(tracts)]).empty:
            raise InputError(f"It has no values in {listed(tracts, 'or')}.")
        return own

    return chosen, pd.DataFrame(chosen.each(profile)).sort_index().T


def _names(values: "pd.DataFrame", quantity: str) -> list[str]:
    return [f"{tract} {quantity} at node {node:g}" for tract, node in values.columns.to_list()]


def _measured(chosen: "Chosen[Any]", values: "pd.DataFrame", quantity: str) -> "Measured":
    from nissl.study.variables import Variable

    named = values.set_axis(_names(values, quantity), axis=1)
    rows = {str(name): named.loc[[name]] for name in named.index}
    outcomes = [Variable(name=name, kind="amount") for name in named]
    return chosen.measured(rows, outcomes, "scan", {"recording": "scan"})


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    return _measured(*_profiles(data, parameters), parameters.quantity)


def _what(values: "pd.DataFrame", quantity: str) -> str:
    return f"{quantity} at {counted(values.shape[1], 'node')} along {listed(values.columns.unique(0))}"


def _is_tested(asked: Parameters) -> bool:
    return asked.asks_for_design and asked.analysis != "describe"


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing

    chosen, values = _profiles(data, parameters)
    asked, what = chosen.asked(parameters).with_own_outcomes(), _what(values, parameters.quantity)
    if not _is_tested(asked):
        return chosen.card("Tract profile", [what])
    design = analysing.preview(_measured(chosen, values, parameters.quantity), asked)
    title = (
        f"Tract profile by {listed(asked.design_columns[:1])}" if asked.design_columns else "Tract profile"
    )
    return chosen.card(title, [what], design.model_copy(update={"title": title}))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.analysing import analyse
    from nissl.designs.reporting.wording import holds
    from nissl.designs.verdicts import write_up
    from nissl.mri.regional.figures import profile_figure

    chosen, values = _profiles(data, parameters)
    asked, quantity = chosen.asked(parameters).with_own_outcomes(), parameters.quantity
    measured, what = _measured(chosen, values, quantity), _what(values, quantity)
    chosen.report(with_exclusions=not _is_tested(asked))
    nissl.method("measure", f"{what} came from the tract profiles as they were supplied.")
    named = dict(zip(_names(values, quantity), values.columns.to_list(), strict=True))
    frame = measured.table.frame
    nissl.save_table(frame[["recording", *named]], "profiles")
    if not _is_tested(asked):
        groups = frame[measured.table.column(asked.target)] if asked.target else None
        units = frame[chosen.individual or "recording"]
        nissl.save_figure(profile_figure(frame, named, units, groups, quantity, []), "profile")
        means = frame[list(named)].mean()
        low, high = (
            nissl.record(str(each), means[each], n=len(frame)) for each in (means.idxmin(), means.idxmax())
        )
        text = (
            f"Over {counted(len(frame), 'scan')}, the lowest mean is {low.name}, {number(low.value)}, "
            f"and the highest {high.name}, {number(high.value)}."
        )
        write_up.results(text)
        return Statement(verdict="Measured.", text=text)

    def present(results: "Sequence[Result]") -> "Figure | None":
        design = results[0].design
        holding = [each.outcome.name for each in results if holds(each.estimates[0])]
        factor = next((each for each in design.factors if each.levels), None)
        groups = design.frame[factor.name] if factor else None
        figure = profile_figure(frame.loc[design.frame.index], named, design.units, groups, quantity, holding)
        if asked.analysis == "compare":
            return figure
        nissl.save_figure(figure, "profile")
        return None

    statement = analyse(measured, asked, present)
    return Statement(verdict=statement.verdict, text=f"{statement.text} The outcomes are {what}.")
