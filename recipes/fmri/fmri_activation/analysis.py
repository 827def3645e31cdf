"""Map a contrast of conditions over the voxels of one person, or over people."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.mri.task.parameters import ModelParameters
from nissl.parameters import Contrast
from nissl.phrases import counted, left_out, level_in_words, listed, number, p_value
from nissl.roles import Amount, Options

if TYPE_CHECKING:
    from nissl.mri.task.maps import Map
    from nissl.mri.task.regions import Region
    from nissl.mri.task.second_level import GroupDesign
    from nissl.mri.task.selection import Task

_THRESHOLDS = Options(
    {
        "fwe": ("fwe", "family wise", "familywise", "bonferroni"),
        "fdr": ("fdr", "false discovery rate"),
        "clusters": (
            "cluster level",
            "cluster correction",
            "cluster corrected",
            "cluster mass",
            "cluster based",
        ),
    }
)
_NOISES = Options({"ar1": ("ar1", "ar 1", "as nilearn does")})
_USUAL_MM, _FEWEST_PEOPLE = 6, 6


class Parameters(Contrast, ModelParameters):
    target: str = Field(
        "", description="A column that divides the people or sessions into two groups, if any"
    )
    analysis: Literal["compare", "relate"] = Field("compare", description="The kind of question")
    factors: list[str] = Field([], description="Only for a column of conditions beside the target")
    predictors: list[str] = Field([], description="A measure of the people, to relate the contrast to")
    covariates: list[str] = Field([], description="Columns of the people to adjust for")
    smoothing: Annotated[float | None, Amount(("smoothing", "smooth", "smoothed", "fwhm", "kernel"))] = Field(
        None, ge=0, le=20, description="Smoothing, as FWHM in mm (6 if empty, or none for voxels that coarse)"
    )
    thresholding: Annotated[Literal["fwe", "fdr", "clusters"], _THRESHOLDS] = Field(
        "fwe", description="Correction over voxels: family-wise, false discovery rate, or by clusters"
    )
    noise: Annotated[Literal["arma", "ar1"], _NOISES] = Field(
        "arma", description="The model of the noise: AR(1) plus white noise, or plain AR(1)"
    )

    @property
    def design_columns(self) -> list[str]:
        return list(
            dict.fromkeys(filter(None, [self.target, *self.factors, *self.predictors, *self.covariates]))
        )


def _plan(data: "nissl.Dataset", parameters: Parameters) -> tuple["Task", "Region | None"]:
    from nissl.mri.task.regions import region_of
    from nissl.mri.task.selection import task_of

    task = task_of(data, parameters, is_contrast=True)
    region = region_of(task, parameters) if parameters.region else None
    is_group = len(task.people) > 1
    if not is_group and (task.between or parameters.thresholding == "clusters"):
        what = f"A map by {listed(task.between)}" if task.between else "A correction by clusters"
        raise InputError(f"{what} needs several people, and these runs are of one.")
    is_coarse = not is_group and all(each.header.voxel_mm >= _USUAL_MM - 1 for each in task.bolds)
    smoothing = (0 if is_coarse else _USUAL_MM) if parameters.smoothing is None else parameters.smoothing
    return task.prepared(is_group or bool(region and region.in_template), smoothing), region


def _group(task: "Task", parameters: Parameters) -> "GroupDesign | None":
    from nissl.mri.task.second_level import group_design

    if len(task.people) == 1 and not task.between:
        return None
    groups = parameters.groups if parameters.target.casefold() in map(str.casefold, task.between) else []
    return group_design(task, groups, parameters.covariates, bool(parameters.predictors))


def _contrast(task: "Task") -> list[str]:
    return [*task.names, "baseline"][:2]


def _correction(parameters: Parameters, is_group: bool) -> str:
    """Return the correction in words that follow "corrected"."""
    flips = f"by sign flips of the largest {'cluster mass' if parameters.thresholding == 'clusters' else 't'}"
    return (
        "for the false discovery rate"
        if parameters.thresholding == "fdr"
        else flips
        if is_group
        else "by Bonferroni"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    task, region = _plan(data, parameters)
    group = _group(task, parameters)
    details = [
        f"Contrast: {' minus '.join(_contrast(task))}, in both directions",
        group.line if group else "One person" + (", with runs as fixed effects" if task.bolds[1:] else ""),
        f"Corrected over {region.name if region else 'the whole brain'} {_correction(parameters, bool(group))}",
        left_out(group.exclusions) if group else "",
        _too_few(group, parameters),
    ]
    card = task.card("Activation map", details)
    return card.model_copy(update={"unit": "person" if group else "volume"})


def _too_few(group: "GroupDesign | None", parameters: Parameters) -> str:
    if not group or len(group.runs) >= _FEWEST_PEOPLE or parameters.thresholding == "fdr":
        return ""
    return (
        f"With under {_FEWEST_PEOPLE} people no voxel can pass this test. Name one person for their own map."
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl import output
    from nissl.mri.task import figures, first_level, maps, quality
    from nissl.mri.task.fitting import Effect

    task, region = _plan(data, parameters)
    is_group = len(task.people) > 1
    measure = partial(first_level.voxelwise, task.model, region, parameters.noise, is_group)
    fits = {name: each for own in task.each_person(measure) for name, each in own.items()}
    if is_group and len(task.people) == 1:
        raise InputError(f"Only one person's runs can be used. {next(iter(task.chosen.unusable.values()))}")
    group = _group(task, parameters)
    fits = {name: fits[name] for own in group.runs.values() for name in own} if group else fits
    mask, affine = np.all([each.mask for each in fits.values()], axis=0), next(iter(fits.values())).affine
    if not mask.any():
        raise InputError("The runs have no voxel of brain in common.")
    if (covered := mask.sum() / np.median([each.mask.sum() for each in fits.values()])) < 0.75:
        nissl.caveat(f"Only voxels that every run covers were tested: {covered:.0%} of a typical run's.")

    def mean_of(effects: "list[tuple[first_level.Fitted, Effect]]") -> Effect:
        return Effect.mean_of([effect.at(mask[each.mask]) for each, effect in effects])

    if group:
        values = [
            sum(
                sign * mean_of([(fits[name], fits[name].effect) for name in own if own[name] == sign]).value
                for sign in set(own.values())
            )
            for own in group.runs.values()
        ]
        found = maps.of_people(
            np.array(values),
            group.tested,
            group.nuisance,
            mask,
            affine,
            parameters.thresholding,
            parameters.permutations,
        )
    else:
        found = maps.of_person(
            mean_of([(each, each.effect) for each in fits.values()]), mask, affine, parameters.thresholding
        )

    task.report()
    _record_methods(found, group, region, parameters)
    quality.warn_of_motion([each.motion for each in fits.values() if each.motion], task.with_motion)
    space = task.preparation.space_of(task.bolds[0])
    space = f"{space} space" if space else "the scan's own coordinates"
    n = len(group.runs) if group else sum(each.volumes for each in fits.values())
    statement = _report(found, _directions(task, group), n, space, region, parameters, bool(group))
    if group:
        output.record_exclusions(group.exclusions)
    else:
        nissl.caveat("This is one person, so the result need not hold for others.")
    if plain := [(each, each.plain) for each in fits.values() if each.plain]:
        z = mean_of(plain).z
        nissl.note(
            "With AR(1) noise and no motion regressors, as in nilearn's defaults, the peak has z = "
            f"{number(nissl.record('peak_z_with_ar1', z.max(), n=n).value)}, and "
            f"{counted(int((z > maps.UNCORRECTED_Z).sum()), 'voxel')} exceed {maps.UNCORRECTED_Z}. "
            "That model gives too many false positives."
        )
    background = np.mean([each.mean[mask[each.mask]] / each.mean.mean() for each in fits.values()], axis=0)
    shown = found.best(1 if found.passing(1).any() or not found.passing(-1).any() else -1)
    title = _directions(task, group)[0]
    figure = figures.map_figure(found, background, shown, f"Above 0: {title}", space, "p < 0.05, corrected")
    nissl.save_figure(figure, "activation")
    maps.save(found)
    return (
        Statement(verdict="Too few people to tell.", text=f"{few} {statement.text}")
        if (few := _too_few(group, parameters))
        else statement
    )


def _directions(task: "Task", group: "GroupDesign | None") -> list[str]:
    """Return what a positive and a negative z mean."""
    first, second = _contrast(task)
    if not group or not group.column:
        return [f"{first} over {second}", f"{second} over {first}"]
    if not group.levels:
        return [f"{first} minus {second} {way} with {group.column}" for way in ("rising", "falling")]
    one, other = (level_in_words(group.column, each).replace("|", " and ") for each in group.levels)
    return [
        f"{first} minus {second} being larger in {a} than in {b}" for a, b in ((one, other), (other, one))
    ]


def _report(
    found: "Map",
    directions: list[str],
    n: int,
    space: str,
    region: "Region | None",
    parameters: Parameters,
    is_group: bool,
) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.mri.task import maps
    from nissl.stats.resampling.nulls import bounded

    table, sentences = maps.peaks(found, directions), []
    for sign, prefix, direction in zip((1, -1), ("", "reverse_"), directions, strict=True):
        voxel, count = found.best(sign), int(found.passing(sign).sum())
        z, p = sign * found.z[voxel], found.p[voxel] if sign * found.z[voxel] > 0 else 1.0
        peak = nissl.record(f"{prefix}peak_z", z, p=bounded(p, found.draws) if found.draws else p, n=n)
        nissl.record(f"{prefix}significant_voxels", count, n=n)
        nissl.record(f"{prefix}uncorrected_voxels", int((sign * found.z > maps.UNCORRECTED_Z).sum()), n=n)
        write_up.tabled(
            f"Peak z of {direction}", peak, "general linear model", correction=parameters.thresholding.upper()
        )
        place = ", ".join(number(round(each)) for each in found.place(voxel))
        clusters = maps.count_clusters(found, sign)
        extent = f"{counted(count, 'voxel')} in {counted(clusters, 'cluster')}" if count else "no voxel"
        sentences.append(
            f"For {direction}, {extent} {'pass' if count > 1 else 'passes'}; the peak has z = {number(z)} "
            f"at {place} mm (corrected {p_value(peak.p or 0)})."
        )
    if len(table):
        nissl.save_table(table, "peaks")
    whose = f" over {counted(n, 'person')}" if is_group else ""
    sentences.append(
        f"{counted(len(found.z), 'voxel').capitalize()}{f' of {region.name}' if region else ''} were tested{whose}, "
        f"corrected {_correction(parameters, is_group)}. Places are in {space}."
    )
    write_up.results(*sentences)
    passed = [bool(found.passing(sign).any()) for sign in (1, -1)]
    verdict = (
        "Some voxels differ."
        if passed[0]
        else "Only in the reverse direction."
        if passed[1]
        else "No voxel survives correction."
    )
    return Statement(verdict=verdict, text=" ".join(sentences))


def _record_methods(
    found: "Map", group: "GroupDesign | None", region: "Region | None", parameters: Parameters
) -> None:
    from nissl.mri.task import fitting
    from nissl.stats.resampling.nulls import flips_in_words

    fitting.report(parameters.noise)
    if region:
        region.report()
    how = _correction(parameters, bool(group))
    text = f"Two-sided p was corrected at {ALPHA} over {counted(len(found.z), 'voxel')} {how}"
    if group and found.draws:
        text += f", with {flips_in_words(len(group.runs), parameters.permutations)} of the residuals"
    if parameters.thresholding == "clusters":
        text += ", for clusters of touching voxels with one-sided p under 0.001"
    model = (
        f"People were a random effect, each with their own variance (HC2). {group.line}. " if group else ""
    )
    nissl.method(
        "statistics", f"{model}{text}.", cites=["nichols2002"] if found.draws else [], software=["scipy"]
    )
