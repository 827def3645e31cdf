"""Measure traced neurons, compare groups of them, and look for types of shape."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence, left_out, listed, number
from nissl.roles import Amount, Names, Options

if TYPE_CHECKING:
    from nissl.data.plain.morphologies import Morphology
    from nissl.designs.result import Result
    from nissl.selection.rows import Selection
    from nissl.structure.morphotypes import Morphotypes
    from nissl.study.measured import Measured

_COORDINATES = Options(
    {
        unit: (
            f"coordinates are in {unit}",
            f"coordinates in {unit}",
            f"{unit} coordinates",
            f"are in {unit}",
        )
        for unit in ("um", "nm")
    }
)
_COMPARTMENTS = Options(
    {
        "dendrites": ("dendrite", "dendrites", "dendritic"),
        "axon": ("axon", "axons", "axonal"),
        "apical": ("apical",),
        "basal": ("basal",),
        "soma": ("soma size", "soma radius"),
    }
)
_MEASURES = Options(
    {
        "cable_length": ("cable", "cable length", "length", "longer", "shorter"),
        "branch_points": ("branch points", "branches", "branching", "branched", "bifurcations"),
        "tips": ("tips", "terminals", "endings", "end points"),
        "extent": ("extent", "span"),
        "mean_branch_length": ("branch length", "segment length"),
        "sholl_peak": ("sholl peak", "peak intersections", "maximum intersections"),
    }
)
_PARTS = "compartment"


class Parameters(MeasureParameters):
    compartment: Annotated[Literal["all", "soma", "axon", "dendrites", "basal", "apical"], _COMPARTMENTS] = (
        Field(
            "all",
            description="The part that is measured. As a factor, compartment sets axon against dendrites",
        )
    )
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Such as cable_length or tips (all if empty)"
    )
    target: str = Field("", description="A column of the neurons' table that holds groups to compare, if any")
    animal: Annotated[str, Names("column", "ids", ("nested in", "per", "within"), cued_only=True)] = Field(
        "", description="The column that says which animal a neuron is from"
    )
    coordinates: Annotated[Literal["", "um", "nm"], _COORDINATES] = Field(
        "", description="The unit of the files that state none"
    )
    voxel_nm: Annotated[float, Amount(("nm", "nanometre", "nanometer"))] = Field(
        0, ge=0, allow_inf_nan=False, description="Nanometres per coordinate step, if the files are in voxels"
    )


def _select(data: "nissl.Dataset", parameters: Parameters) -> tuple["Selection", list[float], str]:
    """Return the neurons by their place in the data, each one's scale, and the unit of length."""
    import pandas as pd

    from nissl.designs.files import table_about
    from nissl.selection.rows import select
    from nissl.structure import arbors
    from nissl.study.units.naming import RowIds

    files, part = data.morphologies, parameters.compartment
    if not files:
        raise InputError(f"{data.path.name} holds no SWC file.")
    table = table_about(data, [each.name for each in files]).table
    is_grouped = parameters.target not in ("", _PARTS) and (
        parameters.groups or parameters.analysis == "compare"
    )
    target, groups = (parameters.target, parameters.groups) if is_grouped else ("", [])
    neurons = select(table, "neuron", target, groups, parameters.where)
    neurons = neurons.drop(
        [not arbors.is_traced(files[at]) for at in neurons.group.index], "unreadable, or no cable"
    )
    lacking = [not arbors.is_traced(files[at], part) for at in neurons.group.index]
    if lacking and all(lacking):
        raise InputError(f"No file marks any node as {part}, so only whole neurons can be measured.")
    neurons = neurons.drop(lacking, f"no node is marked as {part}")
    neurons = neurons.named(RowIds([("neuron", pd.Series([each.name for each in files]))]))
    neurons = neurons.require(2, groups=2) if target else neurons.require(1)
    kept = [files[at] for at in neurons.group.index]
    return neurons, *arbors.scales(kept, parameters.coordinates, parameters.voxel_nm)


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    """Return the measures of each neuron, or of its axon and its dendrites if compartment is a factor."""
    import pandas as pd

    from nissl.structure import arbors
    from nissl.study.measured import Measured
    from nissl.study.variables import Variable

    neurons, scales, unit = _select(data, parameters)
    is_divided = _PARTS in parameters.design_columns
    parts = ["axon", "dendrites"] if is_divided else [parameters.compartment]
    rows = {
        (at, part): arbors.measure(data.morphologies[at], scale, part)
        for at, scale in zip(neurons.group.index, scales, strict=True)
        for part in parts
        if arbors.is_traced(data.morphologies[at], part)
    }
    if len({part for _, part in rows}) < len(parts):
        raise InputError("The files do not mark both axon and dendrites, so these cannot be compared.")
    measures, places = pd.DataFrame(list(rows.values())), [at for at, _ in rows]
    varying = measures.columns[measures.std() > 1e-9 * measures.mean()]
    if varying.empty:
        raise InputError("The neurons all measure the same, so there is nothing to compare.")
    about = neurons.table.frame.loc[places].drop(columns=measures.columns, errors="ignore")
    about = about.assign(tracing=[data.morphologies[at].name for at in places]).reset_index(drop=True)
    if is_divided:
        about[_PARTS] = [part for _, part in rows]
    of = "" if is_divided or parameters.compartment in ("all", "soma") else f" ({parameters.compartment})"
    outcomes = [
        Variable(
            name=name,
            kind="amount",
            label=name.replace("_", " ").replace("sholl", "Sholl") + of,
            unit="" if name in ("branch_points", "tips", "sholl_peak") else unit,
        )
        for name in varying
    ]
    table = replace(neurons.table, frame=about.join(measures[varying]))
    row = _PARTS if is_divided else "neuron"
    return Measured(
        table, outcomes, {"tracing": "neuron"}, row, exclusions=list(neurons.exclusions), transform="log"
    )


def _asked(parameters: Parameters) -> Parameters:
    """Return the parameters for the table of measures, whose neurons are chosen already."""
    update: dict[str, object] = {"where": [], "unit": parameters.unit or parameters.animal}
    if parameters.analysis in ("equivalence", "reliability", "power") and not parameters.measures:
        update["measures"] = ["soma_radius" if parameters.compartment == "soma" else "cable_length"]
    if parameters.compartment == "soma" and not parameters.asks_for_design:
        update["analysis"] = "describe"
    return parameters.model_copy(update=update)


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing

    neurons, _, unit = _select(data, parameters)
    what = "Soma radius" if parameters.compartment == "soma" else "Cable, branching, extent and Sholl profile"
    of = "" if parameters.compartment in ("all", "soma") else f" of the {_part(parameters)}"
    method = f"{what}{of}, in {unit}" + (" (none is stated)" if unit != "µm" else "")
    if (asked := _asked(parameters)).asks_for_design:
        plan = analysing.preview(measure(data, parameters), asked)
        return plan.model_copy(update={"details": [method, *plan.details]})
    details = [listed(neurons.sized_names()), left_out(neurons.exclusions), method]
    return Preview(title="Morphometry", unit="neuron", details=list(filter(None, details)))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.analysing import analyse
    from nissl.designs.verdicts import write_up

    neurons, scales, unit = _select(data, parameters)
    kept = [(data.morphologies[at], scale) for at, scale in zip(neurons.group.index, scales, strict=True)]
    neurons.report()
    part = "" if parameters.compartment == "all" else f", of which the {_part(parameters)} was measured"
    if _PARTS in parameters.design_columns:
        part = ", whose axons and dendrites were measured apart"
    factors = listed((f"{each:g}" for each in dict.fromkeys(scales)), "or")
    scaling = (
        f"Coordinates were multiplied by {factors} to give µm."
        if unit == "µm"
        else "Lengths were left in the files' own units."
    )
    nissl.method("data", f"The data were the SWC tracings of {counted(len(kept), 'neuron')}{part}. {scaling}")
    write_up.record_conditions("Neurons", parameters.where)
    if unit != "µm":
        nissl.caveat(
            "The files state no unit, so lengths are in their own units. Say which, such as “8 nm voxels”."
        )
    if rootless := sum(not each.has_soma for each, _ in kept):
        nissl.caveat(
            f"With no soma marked in {counted(rootless, 'neuron')}, Sholl spheres there centre on the root."
        )
    if drawn := sum(each.within_soma.any() for each, _ in kept):
        nissl.note(f"In {counted(drawn, 'neuron')} the soma has several points, which count as one node.")
    if broken := sum(len(each.roots) > 1 for each, _ in kept):
        nissl.note(
            f"In {counted(broken, 'neuron')} the tracing is in pieces; all pieces count, the gaps do not."
        )

    if not (asked := _asked(parameters)).asks_for_design:
        return _describe(kept, neurons, parameters, unit)
    statement = analyse(measure(data, parameters), asked, _record_differences)
    if parameters.compartment != "soma":
        nissl.note(_describe(kept, neurons, parameters, unit).text)
    return statement


def _part(parameters: Parameters) -> str:
    part = parameters.compartment
    return f"{part} dendrites" if part in ("basal", "apical") else part


def _record_differences(results: "Sequence[Result]") -> None:
    """Record each measure's difference between two groups under the measure's name, the strongest first."""
    from nissl.designs.files import warn_if_no_animals
    from nissl.designs.reporting.recording import record_estimate

    warn_if_no_animals(results)
    for result in results:
        if len(result.design.factors) == 1 and result.estimates[0].quantity == "difference":
            record_estimate(f"{result.outcome.name}_difference", result.estimates[0])


def _describe(
    kept: "list[tuple[Morphology, float]]", neurons: "Selection", parameters: Parameters, unit: str
) -> Statement:
    """Record the neurons' mean measures and their types of shape, draw them, and return that in words."""
    import pandas as pd

    from nissl.designs.verdicts import write_up
    from nissl.structure import arbors, figures, morphotypes

    part = parameters.compartment
    measures = pd.DataFrame([arbors.measure(*each, part) for each in kept], neurons.group.index)
    varying = measures.loc[:, measures.std() > 1e-9 * measures.mean()]
    whose = "" if part == "all" else f"the {_part(parameters)} of "
    means = {name: nissl.record(name, own.mean(), n=len(own)).value for name, own in measures.items()}
    text = (
        f"Over {whose}{counted(len(kept), 'neuron')}, the mean cable length is "
        f"{number(means['cable_length'])} {unit}, with "
        f"{number(means['branch_points'])} branch points, {number(means['tips'])} tips, an extent of "
        f"{number(means['extent'])} {unit} and a Sholl peak of {number(means['sholl_peak'])} crossings."
    )
    table = neurons.table_of(measures.to_numpy(), list(measures))
    table["neuron"], table["length_unit"] = [each.name for each, _ in kept], unit
    lengths = ("cable_length", "extent", "mean_branch_length")
    spreads = [
        f"{name.replace('_', ' ').replace('sholl', 'Sholl')} "
        f"{write_up.mean_and_spread(own, 'neuron', unit if name in lengths else '')}"
        for name, own in measures.rename(columns=str).items()
    ]
    write_up.results(f"The measures of {whose}all neurons were: {listed(spreads)}.")
    types, verdict = None, "Measured."
    if morphotypes.FEWEST <= len(kept) <= morphotypes.MOST and varying.shape[1]:
        types = morphotypes.find_types(varying.to_numpy())
        verdict, about = _report_types(types, morphotypes.stability(types))
        table["cluster"] = types.labels + 1
    else:
        about = f"Clustering needs {morphotypes.FEWEST} to {morphotypes.MOST:,} differing neurons, so none was done."
    ends = [arbors.segments(*each, part) for each in kept]
    radii = np.linspace(0, max(map(arbors.reach, ends)), 101)[1:]
    profiles = np.array([arbors.sholl(each, radii) for each in ends])
    nissl.save_figure(
        figures.arbor_figure(ends, radii, profiles, measures, neurons, types, unit), "morphometry"
    )
    nissl.save_table(table, "neurons")
    nissl.save_table(
        pd.DataFrame(np.c_[radii, profiles.T], columns=[f"radius ({unit})", *table["neuron"]]), "sholl"
    )
    return Statement(verdict=verdict, text=f"{text} {about}")


def _report_types(types: "Morphotypes", stability: float) -> tuple[str, str]:
    from nissl.designs.verdicts import write_up

    n, count = len(types.labels), int(types.labels.max()) + 1
    score = nissl.record("silhouette", types.silhouette, p=types.p, n=n, chance=types.chance)
    nissl.record("clusters", count, n=n)
    nissl.record("cluster_stability", stability, n=n)
    size = write_up.tabled("Silhouette of types", score, "against Gaussian clouds")
    write_up.results(
        f"The best split of the shapes, into {count} clusters, had a silhouette of {size} and a stability of "
        f"{number(stability)}."
    )
    return "The shapes form clusters." if types.p < ALPHA else "Measured; no evidence of distinct types.", (
        f"The best split, into {count} clusters, has a silhouette of {evidence(score)} against a continuum, "
        f"and recurs in subsamples with an adjusted Rand index of {number(stability)}."
    )
