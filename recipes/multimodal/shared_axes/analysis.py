"""Find the axis that regional maps share, or explain one map by others."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.output import record_exclusions
from nissl.parameters import Where
from nissl.phrases import counted, evidence, listed, number, with_interval
from nissl.roles import Names

if TYPE_CHECKING:
    from nissl.structure.maps.axes import Axes, AxisFit
    from nissl.structure.maps.regional import Maps
_EXPLAINED = ("explain", "account for", "predict", "how much", "more", "less", "residuals", "regress")


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    table: str = Field("", description="The table with a row for each region")
    target: Annotated[str, Names("column", "numbers", _EXPLAINED, cued_only=True)] = Field(
        "", description="A map to explain by the others, if any"
    )
    covariates: list[str] = Field([], description="The maps that explain the target (all others if empty)")
    maps: Annotated[
        list[str], Names("column", "numbers", ("across", "among", "of", "between", "on", "from", "using"))
    ] = Field([], description="The columns that hold the maps (all measures if empty)")
    family: str = Field("", description="Without `maps`: the last word of their names, or 'all'")
    region: Annotated[
        str, Names("column", "ids", ("named by", "labelled by", "regions by"), cued_only=True)
    ] = Field("", description="The column that names the regions")
    within: Annotated[str, Names("column", "groups", ("within", "inside"), cued_only=True)] = Field(
        "", description="A column of parent regions, within which the null shuffles"
    )
    where: Where = Field([], description="Regions to keep, such as 'neurons >= 20'")
    permutations: int = Field(5000, ge=100, le=100_000, description="Size of the null distribution")


def _select(data: "nissl.Dataset", parameters: Parameters) -> tuple["Maps", str, list[str]]:
    """Return the maps, the target and the maps that explain it."""
    from nissl.structure.maps import regional

    table = data.table(parameters.table)
    target = parameters.target and table.column(parameters.target)
    by = [table.column(name) for name in parameters.covariates]
    if by and not target:
        raise InputError(f"Name the map that {listed(by)} should explain.")
    names = [table.column(name) for name in parameters.maps]
    if not by and set(names) <= {target}:
        names = regional.family_of(table, parameters.family, target)
    names = list(dict.fromkeys(filter(None, [*names, target, *by])))
    region = regional.region_column(table, parameters.region)
    maps = regional.select_maps(table, names, region, parameters.within, parameters.where)
    by = [name for name in dict.fromkeys(by or names) if name != target]
    if not by:
        raise InputError(f"{target} cannot explain itself. Name other maps to explain it.")
    return maps, target, by


def _null(maps: "Maps", within: str) -> str:
    """Describe the null, or return "" if none is valid: shuffling all regions finds an axis in most smooth maps."""
    if maps.positions is not None:
        return "maps of the same spatial smoothness"
    return f"regions shuffled within {within}" if within else ""


def _tested(against: str) -> str:
    return f"tested against {against}" if against else "not tested, since the table gives no positions"


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    maps, target, by = _select(data, parameters)
    method = f"Least squares on {listed(by)}" if target else "PCA of the z-scored maps"
    return Preview(
        title=f"Explain the map of {target}" if target else "Find the axis that the maps share",
        unit="region, within one set of maps",
        details=[*maps.details, f"{method}; {_tested(_null(maps, parameters.within))}"],
        settled={"maps": list(maps.values)},
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.stats.resampling.nulls import seed_of
    from nissl.structure.maps import axes, figures
    from nissl.structure.maps.space import SPATIAL_MODES

    maps, target, by = _select(data, parameters)
    values, scramble = maps.values, axes.scrambler(maps.positions, maps.blocks)
    record_exclusions(maps.exclusions)
    if maps.positions is None:
        nissl.caveat(
            "Regions are not independent: neighbours tend to be alike, and without positions nothing "
            f"{'fully ' if parameters.within else ''}corrects for that. Unrelated maps can therefore agree."
        )
    else:
        nissl.caveat("The p allows for the likeness of neighbouring regions; the intervals do not.")
    against = _null(maps, parameters.within)
    nissl.method(
        "data",
        f"The maps were {listed(values, most=40)}, over the {counted(len(values), 'region')} of "
        f"{data.table(parameters.table).name} that had them all. Rows of one region were averaged.",
    )
    write_up.record_conditions("Rows", parameters.where)
    if target:
        nissl.method(
            "measure",
            f"The map of {target} was fitted on {listed(by, most=40)} by least squares, with an intercept.",
        )
        others = values[by].to_numpy()
        fit = axes.explain(values[target].to_numpy(), others, scramble, parameters.permutations)
        statement = _report_fit(fit, maps, target, by, against)
        axis = (others / others.std(axis=0)) @ axes.components(others)[1][:, 0]
        nissl.record("r_squared_of_axis", np.corrcoef(axis, values[target])[0, 1] ** 2, n=len(values))
        nissl.save_figure(figures.fit_figure(fit, values[target], by), "explained_map")
        added = {"fitted": fit.fitted, "residual_sd": fit.residuals}
    else:
        found = axes.shared_axes(values.to_numpy(), scramble, parameters.permutations)
        statement = _report_axes(found, maps, against)
        nissl.save_figure(figures.axes_figure(found, values, against), "shared_axes")
        nissl.save_table({"map": list(values), **_numbered(found.loadings)}, "loadings")
        added = _numbered(found.scores)
    if against:
        how = (
            f"shuffled within {parameters.within}"
            if maps.positions is None
            else f"given random signs on {SPATIAL_MODES}"
        )
        nissl.method(
            "statistics",
            f"The test was one-sided, against {parameters.permutations:,} draws (seed {seed_of()}) in which "
            f"{'the target' if target else 'each map'} was {how}.",
            cites=[] if maps.positions is None else ["wagner2015"],
        )
    else:
        nissl.method(
            "statistics",
            "No test was made, since the regions had no positions by which to allow for their likeness.",
        )
    nissl.save_table(values.assign(**added).reset_index(names="region", allow_duplicates=True), "regions")
    return statement


def _numbered(columns: np.ndarray) -> dict[str, np.ndarray]:
    return {f"PC{place}": column for place, column in enumerate(columns.T, 1)}


def _extremes(maps: "Maps", scores: np.ndarray) -> tuple[str, str]:
    ranked = maps.values.index[np.argsort(-scores, kind="stable")]
    return listed(ranked[:3]), listed(ranked[::-1][:3])


def _report_axes(found: "Axes", maps: "Maps", against: str) -> Statement:
    from nissl.designs.verdicts import write_up

    n, chance, first = len(maps.values), found.null[:, 0].mean(), found.loadings[:, 0]
    share = nissl.record(
        "pc1_variance",
        found.shares[0],
        interval=found.interval,
        p=found.p if against else None,
        n=n,
        chance=chance if against else None,
    )
    for name, loading, interval in zip(maps.values, first, found.loading_intervals, strict=True):
        nissl.record(f"pc1_loading {name}", loading, interval=interval, n=n)
    if against:
        nissl.record("axes_beyond_null", found.beyond_null, n=n)
    ranked = nissl.record("agreement_with_ranks", found.ranked, n=n)
    size = write_up.tabled("Share of variance of PC1", share, f"against {against}")
    loadings = (
        f"{name} ({with_interval(value, tuple(ends))})"
        for name, value, ends in zip(maps.values, first, found.loading_intervals, strict=True)
    )
    write_up.results(
        f"Across {counted(n, 'region')}, the first component of {counted(len(first), 'map')} held a share of "
        f"{size} of their variance. It loaded on {listed(loadings, most=16)}."
    )
    text = (
        f"Across {counted(n, 'region')}, the first component of {counted(len(first), 'map')} holds a share of "
        f"{evidence(share)} of their variance, {_tested(against)}."
    )
    if against and found.p >= ALPHA:
        return Statement(
            verdict="No evidence of a shared axis.", text=f"{text} Unrelated maps often do as well."
        )
    lows, highs = found.loading_intervals.T
    sides = {"rises with": maps.values.columns[lows > 0], "falls with": maps.values.columns[highs < 0]}
    loads = " and ".join(f"{side} {listed(names)}" for side, names in sides.items() if len(names))
    high, low = _extremes(maps, found.scores[:, 0])
    text += (
        f" It {loads or 'has no stable loading'}; it is highest in {high}, and lowest in {low}."
        f" The same analysis of ranks agrees at r = {number(ranked.value)}."
    )
    described = f"One axis holds {'most' if share.value > 0.5 else 'part'} of the variance."
    return Statement(verdict="The maps share an axis." if against else described, text=text)


def _report_fit(fit: "AxisFit", maps: "Maps", target: str, by: list[str], against: str) -> Statement:
    from nissl.designs.verdicts import write_up

    n = len(maps.values)
    r2 = nissl.record(
        "r_squared",
        fit.r2,
        interval=fit.interval,
        p=fit.p if against else None,
        n=n,
        chance=fit.chance if against else None,
    )
    held_out = nissl.record("held_out_r_squared", fit.held_out, n=n)
    size = write_up.tabled(f"R² of {target}", r2, f"against {against}")
    write_up.results(
        f"Across {counted(n, 'region')}, the fit of {target} on {listed(by)} had an R² of {size}, and of "
        f"{number(fit.held_out)} in regions that were left out."
    )
    high, low = _extremes(maps, fit.residuals)
    text = (
        f"Across {counted(n, 'region')}, a fit of {target} on {listed(by)} gives an R² of {evidence(r2)}, "
        f"{_tested(against)}; on regions left out of the fit it is {number(held_out.value)}. "
        f"Furthest above the fit are {high}, and furthest below {low}; these are ranked, not tested."
    )
    how_much = "Mostly explained." if fit.interval[0] > 0.5 and fit.held_out > 0.5 else "Partly explained."
    if not against:
        return Statement(
            verdict=f"The fit describes {'most' if fit.r2 > 0.5 else 'a part'} of the map.", text=text
        )
    return Statement(verdict=how_much if fit.p < ALPHA else "No evidence of a relation.", text=text)
