"""Map a seed's resting connectivity over the voxels of one person, or over people."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import Ambiguous, InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.mri.rest.parameters import CleaningParameters, ImageParameters
from nissl.parameters import Contrast
from nissl.phrases import counted, left_out, listed, number, p_value
from nissl.roles import Amount, Names, Options

if TYPE_CHECKING:
    from nissl.mri.rest.scans import SeedMap
    from nissl.mri.task.maps import Map
    from nissl.mri.task.regions import Region
    from nissl.mri.task.second_level import GroupDesign
    from nissl.mri.task.selection import Task

# The seed of nilearn's example "Producing single subject maps of seed-to-voxel correlation".
_PCC = "0 -52 18"
_DEFAULT_MODE = Options({True: ("default mode", "default mode network", "dmn", "pcc", "posterior cingulate")})
_THRESHOLDS = Options({"fwe": ("fwe",), "fdr": ("fdr",), "clusters": ("cluster level", "cluster corrected")})
_FEWEST_PEOPLE = 6


class Parameters(Contrast, CleaningParameters, ImageParameters):
    target: str = Field("", description="A column of the people's groups, if any")
    analysis: Literal["compare", "relate"] = Field("compare", description="The kind of question")
    factors: list[str] = Field([], description="A column of groups, if not the target")
    predictors: list[str] = Field([], description="A measure of the people, to relate connectivity to")
    covariates: list[str] = Field([], description="Columns of the people to adjust for")
    region: str = Field(
        "", description="The seed: MNI coordinates such as 0 -52 18, a region of an atlas, or a mask"
    )
    mask: Annotated[str, Names("array")] = Field("", description="A mask that lies with the data")
    default_mode: Annotated[bool, _DEFAULT_MODE] = Field(False, description="Seed the posterior cingulate")
    radius: Annotated[float, Amount(("radius", "sphere"))] = Field(
        8, gt=0, le=40, description="The radius of a sphere, in mm"
    )
    smoothing: Annotated[float, Amount(("smoothing", "smooth", "smoothed", "fwhm"))] = Field(
        6, ge=0, le=20, description="Smoothing, as FWHM in mm"
    )
    thresholding: Annotated[Literal["fwe", "fdr", "clusters"], _THRESHOLDS] = Field(
        "fwe", description="A group map's correction: family-wise, false discovery rate, or by clusters"
    )

    @property
    def design_columns(self) -> list[str]:
        return list(
            dict.fromkeys(filter(None, [self.target, *self.factors, *self.predictors, *self.covariates]))
        )


def _plan(data: "nissl.Dataset", parameters: Parameters) -> "tuple[Task, Region]":
    from nissl.mri.rest.scans import resting_runs
    from nissl.mri.task.regions import region_of

    task = resting_runs(data, parameters, parameters.design_columns)
    if not (parameters.region or parameters.mask or parameters.default_mode):
        question = (
            "Where is the seed? Or name MNI coordinates, a region of an atlas, or a mask beside the data."
        )
        raise Ambiguous(question, "region", ["posterior cingulate"])
    is_pcc = (
        not parameters.atlas
        and parameters.region.casefold().removesuffix(" cortex") in _DEFAULT_MODE.said[True]
    )
    placed: Any = parameters.model_copy(update={"region": _PCC if is_pcc else parameters.region or _PCC})
    region = region_of(task, placed)
    if len(task.people) == 1 and parameters.thresholding != "fwe":
        raise InputError("One person's map is corrected only by Bonferroni.")
    return task.prepared(len(task.people) > 1 or region.in_template, parameters.smoothing), region


def _group(task: "Task", parameters: Parameters, covariates: list[str]) -> "GroupDesign | None":
    from nissl.mri.task.second_level import group_design

    if len(task.people) == 1 and not task.between:
        return None
    return group_design(task, parameters.groups, covariates, bool(parameters.predictors))


def _correction(parameters: Parameters, is_group: bool) -> str:
    flips = f"by sign flips of the largest {'cluster mass' if parameters.thresholding == 'clusters' else 't'}"
    return (
        "for the false discovery rate"
        if parameters.thresholding == "fdr"
        else flips
        if is_group
        else "by Bonferroni"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.mri.rest import planning, scans

    task, region = _plan(data, parameters)
    group = _group(task, parameters, parameters.covariates)
    details = [
        f"Seed: {region.name}",
        group.line if group else "One person, with a test that allows for autocorrelation",
        f"Corrected over the whole brain {_correction(parameters, bool(group))}",
        *task.preparation.lines(task.bolds),
        *scans.plan_lines(task, parameters, planning.cleaning_of(parameters)),
        left_out(group.exclusions) if group else "",
    ]
    update = {"seconds": task.preparation.seconds(task.bolds), "unit": "person" if group else "volume"}
    return task.chosen.card("Seed connectivity", details).model_copy(update=update)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl import output
    from nissl.mri.rest import planning, scans
    from nissl.mri.task import figures, maps

    task, region = _plan(data, parameters)
    cleaning = planning.cleaning_of(parameters)
    measure = partial(scans.seeded, region, cleaning)
    runs = {name: each for own in task.each_person(measure) for name, each in own.items()}
    moved = {each.name: runs[name].motion for name, each in task.chosen.acquisitions.items()}
    still = task.chosen.each(lambda each: planning.require_still(task.chosen, moved[each.name], parameters))
    runs = {name: each for name, each in runs.items() if name in still}
    people = {name: task.chosen.acquisitions[name].subject for name in runs}
    motion = {
        name: float(np.mean([runs[each].motion for each in runs if people[each] == people[name]]))
        for name in runs
    }
    scans.with_motion(task.chosen, motion)
    if parameters.adjust_motion and "motion" not in task.chosen.about.frame:
        raise InputError("Nothing says how much these people moved, so motion cannot be adjusted for.")
    covariates = [*parameters.covariates, *["motion"] * parameters.adjust_motion]
    group = _group(task, parameters, covariates)
    runs = {name: runs[name] for own in group.runs.values() for name in own} if group else runs
    found = _of_people(runs, group, parameters) if group else scans.of_person(list(runs.values()))
    task.chosen.report()
    task.preparation.report(task.bolds)
    output.record_exclusions(group.exclusions if group else [])
    if region.atlas:
        region.atlas.report()
    for doubt in scans.doubts(task):
        nissl.caveat(f"{doubt}.")
    cleaned, correction = (
        listed(dict.fromkeys(each.cleaned for each in runs.values()), "or"),
        _correction(parameters, bool(group)),
    )
    nissl.method("preprocessing", f"Series were {cleaned}.", software=["scipy"])
    nissl.method(
        "measure",
        f"The mean of {region.name} was correlated with each voxel over {scans.NEAR_SEED_MM} mm from it, "
        "as Fisher's z.",
    )
    test = f"{group.line}." if group else "Each voxel was tested with its effective number of volumes."
    nissl.method("statistics", f"{test} The two-sided p-values were corrected {correction}.")
    sides = ["positive", "negative"]
    if group and group.levels:
        sides = [f"higher in {each.replace('|', ' + ')}" for each in group.levels]
    elif group and group.column:
        sides = [f"rising with {group.column}", f"falling with {group.column}"]
    best = int(np.lexsort((-np.abs(found.z), found.p))[0])
    background = np.mean([each.mean[found.mask[each.mask]] for each in runs.values()], axis=0)
    title = f"Connectivity with {region.name}" + (
        f"; above zero is {sides[0]}" if group and group.column else ""
    )
    space = task.preparation.space_of(task.bolds[0]) or "the person's own space"
    nissl.save_figure(
        figures.map_figure(found, background, best, title, space, "p < 0.05, corrected"), "seed_map"
    )
    nissl.save_table(maps.peaks(found, sides), "peaks")
    return _statement(found, best, sides, region.name, group, correction)


def _of_people(runs: "dict[str, SeedMap]", group: "GroupDesign", parameters: Parameters) -> "Map":
    from scipy import stats

    from nissl.mri.rest.scans import shared_mask
    from nissl.mri.task import maps

    def each_person(value: Any) -> Any:
        return np.array(
            [
                sum(
                    sign * np.mean([value(runs[name]) for name in own if own[name] == sign], axis=0)
                    for sign in set(own.values())
                )
                for own in group.runs.values()
            ]
        )

    mask, motion = shared_mask(list(runs.values())), each_person(lambda run: run.motion)
    if group.column and not np.isfinite(motion).all():
        nissl.caveat("Nothing says how much each person moved, and motion alone can change connectivity.")
    elif group.column and (not parameters.adjust_motion or not np.ptp(group.tested)):
        p = (
            stats.pearsonr(group.tested, motion) if np.ptp(group.tested) else stats.ttest_1samp(motion, 0)
        ).pvalue
        if p < ALPHA:
            nissl.caveat(f"Head motion goes with {group.column} ({p_value(p)}), and is not adjusted for.")
    if len(group.runs) < _FEWEST_PEOPLE and parameters.thresholding != "fdr":
        nissl.caveat(
            f"With under {_FEWEST_PEOPLE} people no voxel can pass this test. Name one person for their map."
        )
    values, affine = each_person(lambda run: run.z[mask[run.mask]]), next(iter(runs.values())).affine
    return maps.of_people(
        values, group.tested, group.nuisance, mask, affine, parameters.thresholding, parameters.permutations
    )


def _statement(
    found: "Map", best: int, sides: list[str], seed: str, group: "GroupDesign | None", correction: str
) -> Statement:
    from nissl.designs.verdicts import write_up

    n = len(group.runs) if group else 1
    peak = nissl.record("peak z", found.z[best], p=float(found.p[best]), n=n)
    write_up.tabled("Peak z", peak, correction=f"over voxels, {correction}")
    place = [
        round(nissl.record(f"peak {axis} (mm)", value).value)
        for axis, value in zip("xyz", found.place(best), strict=True)
    ]
    counts = {side: int(found.passing(sign).sum()) for side, sign in zip(sides, (1, -1), strict=True)}
    for side, count in counts.items():
        nissl.record(f"voxels {side}", count, n=n)
    said = [f"{side} in {counted(count, 'voxel')}" for side, count in counts.items() if count]
    text = (
        f"Connectivity with {seed} is {listed(said) or 'significant in no voxel'}, of {len(found.z):,}. The peak is at "
        f"{', '.join(map(number, place))} mm (z = {number(peak.value)}, {p_value(found.p[best])}, "
        f"corrected {correction}). "
        + (f"{group.line}." if group else "This holds for this person, not for people at large.")
    )
    write_up.results(text)
    what = f"Connectivity goes with {group.column}." if group and group.column else "The seed is connected."
    return Statement(verdict=what if found.p[best] < ALPHA else "No voxel survives correction.", text=text)
