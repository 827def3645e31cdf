"""Supervoxels, and maps of their tuning to a behaviour, a stimulus or types of bout."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Bound, Preview, Statement
from nissl.phrases import counted, evidence, listed, number, which_ones
from nissl.roles import Amount
from nissl.traces.parameters import LabelChoice

if TYPE_CHECKING:
    import pandas as pd

    from nissl.traces.activity import Activity


class Parameters(LabelChoice):
    supervoxels: Annotated[int, Amount(("supervoxels", "super voxels", "svs", "parcels"))] = Field(
        0, ge=0, le=3000, description="About how many supervoxels; 0 gives one for every eight cells"
    )
    permutations: int = Field(1000, ge=100, le=100_000, description="Size of the null distribution")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.imaging.targets import find_aim
    from nissl.traces.activity import first_source, previewed

    source, others = first_source(data, parameters)
    aim, placed = find_aim(data, [source], parameters), "x" in source.cells
    if not (placed or aim.name):
        raise InputError(
            f"{source.name} has neither positions nor behaviour beside it. Add a table with x and y for "
            "each trace, or say which trace to relate the others to."
        )
    details = [
        *others,
        "Cells are grouped by position and activity, within regions"
        if placed
        else "No positions: no supervoxels",
        *aim.details,
    ]
    if aim.name:
        details.append("Labels: each against the rest, by permutation. Numbers: shift test. Corrected")
    title = f"Map the tuning to {aim.name}" if aim.name else "Group cells into supervoxels"
    return aim.added_to(previewed(source, title, details, aim.columns[0]))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.designs.verdicts import write_up
    from nissl.imaging import figures
    from nissl.imaging.targets import find_aim
    from nissl.traces.activity import first_source, save_traces

    source, others = first_source(data, parameters)
    for each in others:
        nissl.caveat(f"{each}.")
    aim = find_aim(data, [source], parameters)
    [activity] = aim.read()
    save_traces({source.name: activity})
    noun, verdict, text, written = "trace", "", [], []
    if activity.positions is not None:
        noun, (activity, grouping) = "supervoxel", _grouped(activity, activity.positions, parameters)
    elif "x" in source.cells:
        raise InputError("Some cells have no position. Complete their table, or leave those cells out.")
    units = activity.cells.reset_index(drop=True).assign(**{noun: activity.names})

    tuned = pd.DataFrame(index=units.index)
    if aim.name:
        tuned, values, p = _tuning(activity, aim.name, parameters)
        units, count = pd.concat([units, values], axis=1), int(tuned.any(axis=1).sum())
        share = nissl.record("share_tuned", count / len(units), p=p, n=len(units))
        verdict = "Cannot tell." if p is None or count else "No evidence of tuning."
        verdict = "There is tuning." if p is not None and p < ALPHA else verdict
        strength = values.filter(regex=r"^r( |$)").set_axis(range(len(units)))
        strength = strength.abs() if "r" in strength else strength
        order = strength.max(axis=1)[tuned.any(axis=1).to_numpy()].sort_values(ascending=False).index
        which = which_ones(units[noun].iloc[order], "", "correlation", "tuning")
        text.append(
            f"In this one recording, {count:,} of {counted(len(units), noun)} are tuned to {aim.name}, "
            f"a share of {evidence(share)}.{which}"
            if p is not None
            else f"The labels of {aim.name} come in too few runs to be told from drift, so nothing was tested."
        )
        size = write_up.tabled(f"Share tuned to {aim.name}", share, "test of any tuning")
        kinds = listed((f"{name}: {tuned[name].sum():,}" for name in tuned), most=20)
        written.append(
            f"Of {counted(len(units), noun)}, {count:,} were tuned to {aim.name} ({kinds}), a share of {size}."
            if p is not None
            else f"The labels of {aim.name} came in too few runs for a valid test."
        )
        for name in tuned:
            nissl.record(f"tuned {name}", tuned[name].sum(), n=len(units))
        if "region" in units and count:
            counts = tuned.groupby(units["region"]).sum()
            most = [f"{counts[name].idxmax()} ({name})" for name in counts if counts[name].any()]
            text.append(
                f"The regions with the most are {listed(most)}; regions were not tested against each other."
            )
            nissl.save_table(counts.assign(all=units["region"].value_counts()).reset_index(), "regions")
    if noun == "supervoxel":
        text.append(_report_grouping(len(units), *grouping))
        cells, coherence, chance, stability = grouping
        written.append(
            f"The {counted(cells, 'cell')} formed {counted(len(units), noun)}. Members of one had a mean r of "
            f"{number(coherence)} on held-out time (shuffled {number(chance)}), and the halves of the "
            f"recording agreed at an adjusted Rand index of {number(stability)}."
        )
    write_up.results(*written)

    nissl.save_figure(figures.tuning_figure(activity, units, tuned), "tuning")
    nissl.save_table(units, "tuning")
    return Statement(verdict=verdict or f"{counted(len(units), noun)}.", text=" ".join(text))


def _grouped(
    activity: "Activity", positions: np.ndarray, parameters: Parameters
) -> tuple["Activity", tuple[int, float, float, float]]:
    import pandas as pd
    from sklearn.metrics import adjusted_rand_score

    from nissl.imaging import tuning
    from nissl.imaging.shifts import standardised
    from nissl.stats.resampling.nulls import generator

    cells = len(activity.names)
    count = parameters.supervoxels or min(tuning.MOST_SUPERVOXELS, max(2, cells // tuning.CELLS_EACH))
    regions = activity.cells.get("region", pd.Series([""] * cells)).fillna("unknown").astype(str)
    halves = np.array_split(activity.values, 2)
    labels, first, second = (
        tuning.supervoxels(each, positions, regions, count) for each in (activity.values, *halves)
    )
    held_out, chance = (
        tuning.coherence(halves[1], each) for each in (first, generator(69).permutation(first))
    )

    nissl.method(
        "statistics",
        "Supervoxels were found again in each half of the recording, and compared by the adjusted Rand "
        "index. Coherence was the mean r, in the second half, of cells that the first half had put together.",
        cites=["hubert1985"],
    )
    names = [f"SV{at + 1}" for at in range(labels.max() + 1)]
    means = tuning.group_means(standardised(activity.values).T, labels).T
    groups = pd.DataFrame(tuning.group_means(positions, labels), columns=list("xyz")[: positions.shape[1]])
    if "region" in activity.cells:
        groups["region"] = regions.groupby(labels).first()
    nissl.save_table({"trace": activity.names, "supervoxel": np.array(names)[labels]}, "cells")
    time = pd.Index(activity.times, name=f"time ({activity.time_unit})")
    nissl.save_table(pd.DataFrame(means.round(4), time, names).reset_index(), "supervoxel_traces")
    grouped = replace(activity, values=means, names=names, cells=groups.assign(cells=np.bincount(labels)))
    return grouped, (cells, held_out, chance, adjusted_rand_score(first, second))


def _report_grouping(count: int, cells: int, held_out: float, chance: float, stability: float) -> str:
    nissl.record("supervoxels", count, n=cells)
    coherence = nissl.record("supervoxel_coherence", held_out, chance=chance)
    stable = nissl.record("stability_of_supervoxels", stability)
    return (
        f"The {counted(cells, 'cell')} form {counted(count, 'supervoxel')}, whose members correlate at "
        f"{evidence(coherence)} on held-out time; the halves agree on them at {evidence(stable)} (adjusted Rand index)."
    )


def _tuning(
    activity: "Activity", name: str, parameters: Parameters
) -> tuple["pd.DataFrame", "pd.DataFrame", float | None]:
    """Return which units are tuned, the values behind that, and the p that any is."""
    import pandas as pd

    from nissl.imaging.encoding import encode
    from nissl.imaging.tuning import label_tuning
    from nissl.traces.activity import as_numbers
    from nissl.traces.epochs import epochs_of, is_labelled

    if not is_labelled(activity):
        found = encode(activity.values, as_numbers(activity), round(5 * (activity.rate or 2)))
        table = found.traces
        sides = {"rises with it": table["r"] > 0, "falls with it": table["r"] < 0}
        tuned = pd.DataFrame({side: own & table["significant"] for side, own in sides.items()})
        return tuned, table[["r", "p"]].rename(columns={"p": "corrected p"}), found.p
    epochs = epochs_of(activity)
    nissl.note(
        f"{counted(len(epochs.labels), 'epoch')} of {name} were compared, by label: {listed(epochs.names)}."
    )
    tuning = label_tuning(activity.values, epochs, parameters.permutations)
    r = pd.DataFrame(tuning.r.T, columns=epochs.names)
    if tuning.p is None:
        return r.iloc[:, :0], r.add_prefix("r "), None
    p = pd.DataFrame(tuning.p.T, columns=epochs.names)
    least = float(tuning.p.min())
    is_floor = least * (parameters.permutations + 1) < 1.5
    return (
        p < ALPHA,
        r.add_prefix("r ").join(p.add_prefix("corrected p ")),
        Bound(least) if is_floor else least,
    )
