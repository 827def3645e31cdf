"""Volume, thickness or any other measure of brain regions, under any design."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.errors import InputError
from nissl.findings import Exclusion, Preview, Statement
from nissl.parameters import Condition
from nissl.phrases import counted, listed, number
from nissl.roles import Names, Options

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from nissl.designs.acquired import Chosen
    from nissl.designs.result import Result
    from nissl.mri.regional.outcomes import Outcome
    from nissl.study.measured import Measured

_ODD_HEAD = "implausible head size"
_QUANTITY = Options(
    {
        "volume": ("volume", "volumes"),
        "thickness": ("thickness", "thinning", "thinner", "thicker", "thick"),
        "area": ("surface area", "surface areas"),
        "curvature": ("curvature",),
        "FA": ("fa", "fractional anisotropy"),
        "MD": ("md", "mean diffusivity"),
        "RD": ("radial diffusivity",),
        "SUVR": ("suvr",),
        "BPnd": ("bpnd", "binding potential"),
    }
)
_SIDES = Options(
    {
        "together": (
            "bilateral",
            "both sides",
            "both hemispheres",
            "left plus right",
            "combined",
            "summed",
            "sides together",
        ),
        "apart": ("left and right", "each hemisphere", "each side", "sides apart", "sides separately"),
        "left": ("left", "left hemisphere", "lh"),
        "right": ("right", "right hemisphere", "rh"),
        "asymmetry": (
            "asymmetry",
            "asymmetric",
            "laterality",
            "lateralised",
            "left vs right",
            "than right",
            "than left",
        ),
    }
)
_PART = Options(
    {
        "whole": ("mean", "average", "overall", "global", "total"),
        "cortical": ("cortical regions", "cortical volumes"),
        "subcortical": ("subcortical",),
        "all": (
            "each region",
            "all regions",
            "which regions",
            "every region",
            "by region",
            "any region",
            "anywhere",
            "everywhere",
        ),
    }
)
_PARCELLATION = Options({"a2009s": ("destrieux", "a2009s"), "DKTatlas": ("dkt",), "wmparc": ("wmparc",)})


class Parameters(MeasureParameters):
    regions: Annotated[list[str], Names("trace")] = Field([], description="The regions (all if empty)")
    quantity: Annotated[str, _QUANTITY] = Field("", description="What was measured, such as volume")
    sides: Annotated[Literal["found", "together", "apart", "left", "right", "asymmetry"], _SIDES] = Field(
        "found", description="Left and right. Usually named regions are taken together, and all regions apart"
    )
    part: Annotated[Literal["all", "cortical", "subcortical", "whole"], _PART] = Field(
        "all", description="Which regions, if none is named"
    )
    parcellation: Annotated[str, _PARCELLATION] = Field(
        "", description="FreeSurfer's parcellation, if not the usual"
    )


def _chosen(data: "nissl.Dataset", parameters: Parameters) -> "Chosen[Any]":
    from nissl.designs.acquired import choose

    # A pipeline's tables of quality would flood the screen for confounds, so they count only when named.
    named = {each.casefold() for each in (*parameters.design_columns, *parameters.measures, parameters.unit)}
    named |= {Condition.parse(each).column.casefold() for each in parameters.where}
    is_piped = {file.name for file in data.files if "derivatives" in file.relative_to(data.root).parts}
    tables = [
        each
        for each in data.tables
        if each.name not in is_piped or named & set(map(str.casefold, each.frame))
    ]
    return choose(replace(data, tables=tables), "regional_measures", parameters.where)


def _measure(chosen: "Chosen[Any]", parameters: Parameters) -> "tuple[list[Outcome], Measured, Parameters]":
    """Return the outcomes, their table, and what is asked of it."""
    import pandas as pd

    from nissl.data.acquired.readers.regional.measures import HEAD_SIZE, is_head_size
    from nissl.mri.regional import outcomes

    scans = {name: each.content for name, each in chosen.acquisitions.items()}
    found = outcomes.find(
        scans,
        parameters.regions,
        parameters.quantity,
        parameters.sides,
        parameters.part,
        parameters.parcellation,
    )
    values = pd.DataFrame({each.variable.name: each.values for each in found})
    rows = {name: values.loc[[name]] for name in scans}
    measured = chosen.measured(rows, [each.variable for each in found], "scan", {"recording": "scan"})
    is_adjusted = any(map(is_head_size, parameters.design_columns))
    if (
        HEAD_SIZE in measured.table.frame
        and not is_adjusted
        and found[0].keys[0].quantity in outcomes.ADDITIVE
    ):
        measured = replace(measured, screened=[HEAD_SIZE])
    measured = _with_plausible_heads(measured, parameters)
    asked = chosen.asked(parameters).with_own_outcomes()
    if asked.analysis == "relate" and not asked.predictors and not asked.target and len(found) < 2:
        raise InputError("Name what it is to be related to: a column, or a second region.")
    if not asked.asks_for_design or (asked.analysis == "describe" and parameters.sides == "asymmetry"):
        is_tested = parameters.sides == "asymmetry" and len(scans) > 2 and not asked.design_columns
        update = {"analysis": "compare", "against": 0} if is_tested else {"analysis": "describe"}
        asked = asked.model_copy(update=update)
    return found, measured, asked


def _implausible_heads(measured: "Measured", columns: Sequence[str]) -> "pd.Series":
    """Return which scans have a head size of zero or, among adults' heads in mm³, mL or litres, under 0.7 L."""
    import pandas as pd

    from nissl.data.acquired.readers.regional.measures import is_head_size

    frame = measured.table.frame
    found = pd.Series(False, frame.index)
    for name in filter(is_head_size, columns):
        sizes = pd.to_numeric(frame[measured.table.column(name)], errors="coerce")
        usual = sizes[sizes > 0].median()
        litre = next((each for each in (1, 1e3, 1e6) if 1 <= usual / each <= 2.5), 0)
        # Sizes that were centred or standardised are no volumes.
        if not (sizes < 0).any():
            found |= (sizes == 0) | (sizes < 0.7 * litre)
    return found


def _with_plausible_heads(measured: "Measured", parameters: Parameters) -> "Measured":
    """Return the measure without the scans whose head size is in the design and cannot be right."""
    is_odd, frame = _implausible_heads(measured, parameters.design_columns), measured.table.frame
    if not is_odd.any():
        return measured
    if is_odd.all():
        raise InputError("Every head size is zero, so it cannot be adjusted for.")
    table = replace(measured.table, frame=frame[~is_odd].reset_index(drop=True))
    lost = Exclusion.of(list(frame["recording"][is_odd]), "scan", _ODD_HEAD)
    return replace(measured, table=table, exclusions=[*measured.exclusions, lost])


def _of_odd_heads(measured: "Measured") -> str:
    """Return a warning of the scans whose head size cannot be right."""
    if lost := sum(each.count for each in measured.exclusions if each.reason == _ODD_HEAD):
        count, fate = lost, "Such scans are left out"
    else:
        is_odd = _implausible_heads(measured, list(map(str, measured.table.frame)))
        count, fate = int(is_odd.sum()), "Such scans are kept"
    text = (
        f"Head size is zero or under 0.7 L in {counted(count, 'scan')}, so processing may have failed. {fate}"
    )
    return text if count else ""


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    return _measure(_chosen(data, parameters), parameters)[1]


def _what(found: "Sequence[Outcome]") -> str:
    first = found[0]
    what = f"The {listed(each.variable.name for each in found)}"
    if len(found) > 3:
        what = f"The {first.keys[0].quantity} of {counted(len(found), 'region')}"
    if "asymmetry" in first.variable.name:
        return f"{what}, as left minus right in percent of their mean"
    if any(each.keys[1:] for each in found):
        return f"{what}, as the {'sum' if first.keys[0].quantity in ('volume', 'area') else 'mean'} of left and right"
    return what


def _of_head_size(
    found: "Sequence[Outcome]", measured: "Measured", asked: Parameters, individual: str
) -> str:
    """Return a warning if sizes are compared as they are."""
    from nissl.data.acquired.readers.regional.measures import is_head_size

    is_size = found[0].keys[0].quantity in ("volume", "area") and "asymmetry" not in found[0].variable.name
    if not is_size or not asked.design_columns or any(map(is_head_size, asked.design_columns)):
        return ""
    frame, compared = measured.table.frame, set(asked.design_columns) - set(asked.covariates)
    if individual and compared and compared <= set(frame):
        # A head is the same at each of a person's scans.
        varying = frame.groupby(individual)[list(compared)].nunique().median() > 1
        if varying.all():
            return ""
    if measured.screened:
        return "Larger heads have larger regions, and this is not adjusted for. Add “adjusted for head size”"
    return "Larger heads have larger regions, and the data hold no intracranial volume to adjust for"


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing

    chosen = _chosen(data, parameters)
    if not chosen.is_downloaded:
        return chosen.card("Regional measures", ["The regions are known once the files are fetched"])
    found, measured, asked = _measure(chosen, parameters)
    design = (
        analysing.preview(measured, asked) if asked.design_columns or asked.analysis != "describe" else None
    )
    return chosen.card(
        "Regional measures", [_what(found), _of_head_size(found, measured, asked, chosen.individual)], design
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.analysing import analyse
    from nissl.mri.regional import figures

    chosen = _chosen(data, parameters)
    found, measured, asked = _measure(chosen, parameters)
    is_plain = asked.analysis == "describe" and not asked.design_columns
    is_listed = is_plain and (len(found) > 3 or len(chosen.acquisitions) < 3)
    chosen.report(with_exclusions=is_listed)
    nissl.method("measure", f"{_what(found)} came from the regional statistics as they were supplied.")
    ids = [chosen.individual]
    if not measured.table.frame[chosen.individual].is_unique:
        ids.append("recording")
    nissl.save_table(measured.table.frame[[*ids, *(each.variable.name for each in found)]], "regional_values")
    if odd := _of_odd_heads(measured):
        nissl.caveat(f"{odd}.")
    if is_listed:
        return _listed(found)

    def present(results: "Sequence[Result]") -> "Figure | None":
        if asked.analysis not in ("compare", "relate") or not (
            asked.design_columns or asked.against is not None
        ):
            return None
        if not figures.can_map(found) or not results[1:]:
            return None
        if asked.analysis == "compare" and len(results[0].design.factors) < 3:
            return figures.effects_figure(found, results, is_compared=True)
        nissl.save_figure(figures.effects_figure(found, results, is_compared=False), "brain")
        return None

    statement = analyse(measured, asked, present)
    if warning := _of_head_size(found, measured, asked, chosen.individual):
        (nissl.note if measured.screened and asked.analysis == "compare" else nissl.caveat)(f"{warning}.")
    # The engine leaves a name's case alone, since it may be a column's. These are words.
    names = "|".join(re.escape(each.variable.name) for each in found)
    text = re.sub(rf"(?:^|(?<=\. ))(?={names})\w", lambda start: start[0].upper(), statement.text)
    return Statement(verdict=statement.verdict, text=text)


def _listed(found: "Sequence[Outcome]") -> Statement:
    """Record and draw each region's mean over scans."""
    import pandas as pd

    from nissl.designs.verdicts import write_up
    from nissl.figures import caption, panels
    from nissl.mri.regional import figures
    from nissl.structure.maps.figures import plot_ranked

    ranked = sorted((each for each in found if each.values.count()), key=lambda each: -each.values.mean())
    said = []
    for each in ranked:
        mean = nissl.record(
            f"mean {each.variable.name}", each.values.mean(), n=int(each.values.count())
        ).value
        said.append(f"{each.variable.name} {number(mean)} {each.variable.unit}".strip())
    first, scans = ranked[0], max(each.values.count() for each in ranked)
    label = f"Mean {first.keys[0].quantity}" + (f" ({first.variable.unit})" if first.variable.unit else "")
    if figures.can_map(found):
        figure = figures.means_figure(found, label)
    else:
        figure, (axes,) = panels(width=6.4)
        plot_ranked(axes, pd.Series({each.variable.name: each.values.mean() for each in ranked}), label)
        caption(figure, f"{label}, by region.")
    nissl.save_figure(figure, "regions")
    values = f"the highest of {len(said)} are {listed(said[:3])}, and the lowest is {said[-1]}"
    text = f"{'On average over' if scans > 1 else 'In'} {counted(scans, 'scan')}"
    text += f", {values}." if said[4:] else f": {listed(said)}."
    write_up.results(text)
    return Statement(verdict="Measured.", text=text)
