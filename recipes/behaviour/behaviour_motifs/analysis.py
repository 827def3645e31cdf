"""Types of bout in series of pose, tail angles or speed."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.designs.measuring import RecordingsParameters
from nissl.findings import Preview, Statement
from nissl.phrases import counted, evidence, listed, number, p_value
from nissl.roles import Amount, Names, Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from nissl.behaviour.motifs import Motifs
    from nissl.study.measured import Measured

STABLE = 0.8

_APART = Options(
    {
        False: (
            "left and right separate",
            "left and right apart",
            "left and right turns separate",
            "left and right turns apart",
            "mirror images separate",
            "mirror images apart",
            "keep direction",
        ),
        True: ("mirror", "mirroring", "mirror images", "merge left and right"),
    }
)


class Parameters(RecordingsParameters):
    table: Annotated[str, Names("table")] = Field("", description="Part of the files' names; all if empty")
    columns: Annotated[list[str], Names("column", "numbers", cues=("from", "using", "on"))] = Field(
        [], description="The columns of pose, angles or speed"
    )
    motifs: Annotated[
        int, Amount(("motifs", "clusters", "types", "bout types", "classes", "kinds", "syllables", "k"))
    ] = Field(0, ge=0, le=20, description="The number of motifs; 0 lets the silhouette choose")
    window: Annotated[float, Amount(("window", "windows", "chunks", "segments"), "s")] = Field(
        0, ge=0, le=3600, description="Cut into windows of this many seconds, instead of at pauses"
    )
    mirror: Annotated[bool, _APART] = Field(
        True, description="Count a bout of angles and its mirror image as the same"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.behaviour.bouts import find_movements

    found = find_movements(data, parameters.table, parameters.columns)
    mirrored = "; mirror images count as the same" if parameters.mirror and found[0].kind == "angles" else ""
    cut = (
        f"windows of {parameters.window:g} s"
        if parameters.window
        else "bouts, or windows if there are no pauses"
    )
    plan = Preview(title="Find motifs of movement", unit="bout; descriptive")
    if parameters.asks_for_design:
        plan = _plan(data, [each.name for each in found], parameters)
    return Preview(
        title=plan.title,
        unit=plan.unit,
        details=[
            f"{counted(len(found), 'recording')} ({listed((each.name for each in found), most=3)})",
            f"Columns: {listed(found[0].columns)}",
            f"Cut into {cut}; dynamic time warping, Isomap, Ward's clusters{mirrored}",
            *plan.details,
        ],
        files=sorted({each.name.partition(":")[0] for each in found}),
        parts=sorted({part for each in found for part in each.parts}),
    )


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    """Return each motif's share of the bouts of each recording."""
    from nissl.behaviour.motifs import measured_shares

    names, found = _find(data, parameters)
    return measured_shares(data, names, found.bouts)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.behaviour.motifs import measured_shares
    from nissl.designs.analysing import analyse
    from nissl.designs.files import warn_if_no_animals

    names, found = _find(data, parameters)
    if not parameters.asks_for_design:
        return _report(found, len(names), parameters)
    statement = analyse(measured_shares(data, names, found.bouts), parameters, warn_if_no_animals)
    nissl.note(_report(found, len(names), parameters).text)
    if found.distinct == 1:
        nissl.caveat("The motifs are not clearly separate, so these are shares of cuts through a continuum.")
    return statement


def _find(data: "nissl.Dataset", parameters: Parameters) -> "tuple[list[str], Motifs]":
    from nissl.behaviour.bouts import find_movements
    from nissl.behaviour.motifs import find_motifs

    movements = find_movements(data, parameters.table, parameters.columns)
    found = find_motifs(movements, parameters.motifs, parameters.window, parameters.mirror)
    return [each.name for each in movements], found


def _plan(data: "nissl.Dataset", names: list[str], parameters: Parameters) -> Preview:
    """Return the design's plan, with stand-in bouts, since the motifs are not found yet."""
    import pandas as pd

    from nissl.behaviour.motifs import measured_shares
    from nissl.designs import analysing

    kinds = np.random.default_rng(0).integers(1, 3, 100 * len(names))
    bouts = pd.DataFrame({"recording": np.repeat(names, 100), "motif": kinds})
    first = parameters.model_copy(update={"measures": ["share motif 1"], "related_to": ""})
    plan = analysing.preview(measured_shares(data, names, bouts), first)
    return plan.model_copy(update={"title": plan.title.replace("share of motif 1", "the motifs' shares")})


def _report(found: "Motifs", recordings: int, parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.behaviour import motifs
    from nissl.designs.verdicts import write_up

    bouts, count = found.bouts, found.partition.clusters
    continuum = motifs.continuum_silhouettes(found.embedding, found.partition)
    noun, unit = "window" if found.windowed else "bout", "s" if found.timed else "frames"

    nissl.record("motifs", count, n=len(bouts))
    silhouette = nissl.record(
        "silhouette", found.partition.silhouette, chance=continuum.mean(), n=len(found.mapped)
    )
    stability = nissl.record("stability", motifs.stability(found.embedding, found.partition))
    sizes = bouts["motif"].value_counts().sort_index()
    for motif, size in sizes.items():
        nissl.record(f"share motif {motif}", size / len(bouts), n=len(bouts))
    if found.windowed and not parameters.window:
        nissl.caveat(
            "Movement had no clear pauses, so it was cut into fixed windows, which can split a motif."
        )
    if len(found.mapped) < len(bouts):
        nissl.caveat(
            f"The motifs were found in a random {counted(len(found.mapped), noun)}, so a rare one can be missed."
        )
    if recordings > 1 and (bouts.groupby("motif")["recording"].nunique() == 1).any():
        nissl.caveat("A motif occurs in one recording only, so it may reflect that animal or its tracking.")

    nissl.save_figure(_figure(found, continuum.mean(), unit), "motifs")
    placed = bouts.join(
        pd.DataFrame(found.embedding, found.mapped).rename(columns=lambda at: f"isomap {at + 1}")
    )
    nissl.save_table(
        placed.rename(columns={key: f"{key} ({unit})" for key in ("start", "duration")}), "bouts"
    )
    distinct = found.distinct > 1 and silhouette.value > continuum.max() and stability.value >= STABLE
    if distinct and found.distinct < count:
        nissl.caveat(f"Some of these motifs run into each other: valleys set only {found.distinct} apart.")
    valley = (
        "Valleys of density set them apart"
        if found.distinct > 1
        else "No clear valley of density lies between them"
    )
    write_up.results(
        f"The {counted(len(bouts), noun)} of {counted(recordings, 'recording')}, with a duration of "
        f"{write_up.median_and_spread(bouts['duration'], noun, unit)}, fell into {counted(count, 'cluster')} "
        f"of {listed((f'{size:,}' for size in sizes), most=20)}.",
        f"Their silhouette was {write_up.tabled('Silhouette of motifs', silhouette)}, and their stability "
        f"{number(stability.value)}.",
        f"Valleys of density set {found.distinct} of them apart ({p_value(found.p)})."
        if found.distinct > 1
        else f"No clear valley of density lay between them ({p_value(found.p)}).",
    )
    return Statement(
        verdict=f"{counted(count, 'motif')}." if distinct else "No clearly separate motifs.",
        text=f"The {counted(len(bouts), noun)} of {counted(recordings, 'recording')} split into "
        f"{counted(count, 'group')}, of {listed(f'{size:,}' for size in sizes)}. The silhouette is "
        f"{evidence(silhouette)}, where chance is that of an even continuum, and subsamples agree at "
        f"{number(stability.value)} (adjusted Rand index). {valley}.",
    )


def _figure(found: "Motifs", continuum: float, unit: str) -> "Figure":
    from nissl.behaviour.motifs import turned
    from nissl.figures.style import marker

    figure, (space, shapes, choice) = nissl.figures.panels(3)
    for motif, own in found.bouts.loc[found.mapped].groupby("motif"):
        colour, points = (
            nissl.figures.colour(motif - 1),
            found.embedding[np.searchsorted(found.mapped, own.index)],
        )
        x, y = points[:, 0], points[:, 1]
        space.scatter(x, y, 9, colour, marker=marker(motif - 1), alpha=0.7, label=f"Motif {motif}")
        for at in own.index[np.argsort(np.linalg.norm(points - points.mean(axis=0), axis=1))[:4]]:
            shape = found.shapes[at][:, 0] * (turned(found.shapes[at]) if found.mirrored else 1)
            shapes.plot(np.linspace(0, own.loc[at, "duration"], len(shape)), shape, color=colour, lw=0.8)
    space.set(xlabel="Isomap axis 1", ylabel="Isomap axis 2")
    shapes.set(xlabel=f"Time in typical bouts ({unit})", ylabel="First component (as stored)")
    tried = found.partition.tried
    choice.plot(list(tried), list(tried.values()), "o-", color="0.2")
    choice.axhline(continuum, color="0.5", linestyle=":")
    choice.text(min(tried), continuum - 0.02, "a continuum", color="0.4", va="top")
    choice.set(xlabel="Number of motifs", ylabel="Silhouette", xticks=list(tried), ylim=(0, 1))
    noun = "window" if found.windowed else "bout"
    nissl.figures.caption(figure, "Motifs of movement.")
    nissl.figures.caption(
        space,
        f"Each dot is one of {counted(len(found.mapped), noun)}, on the first two axes of the embedding.",
    )
    nissl.figures.caption(
        shapes,
        f"Each line is one of the four {noun}s nearest to its motif's centre, on the first principal axis of posture.",
    )
    nissl.figures.caption(
        choice,
        "Dots are the silhouette of each number of clusters, and the dotted line the best that a uniform "
        "cloud gives on average.",
    )
    nissl.figures.legend_below(figure, space)
    return figure
