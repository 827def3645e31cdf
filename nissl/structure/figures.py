"""Figures of networks, traced neurons and atlases."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from nissl.figures import caption, scale_bar
from nissl.figures.groups import plot_dots
from nissl.figures.style import colour, legend_below, panels, wrapped
from nissl.phrases import counted, listed, p_value
from nissl.selection.rows import Selection
from nissl.structure.atlases import Atlas
from nissl.structure.graphs import Edges, Topology, club_size
from nissl.structure.maps.figures import plot_ranked
from nissl.structure.maps.space import Floats
from nissl.structure.morphotypes import Morphotypes


def network_figure(found: Topology, edges: Edges, nodes: pd.DataFrame, directed: bool) -> Figure:
    figure, (hubs, matrix, null, club) = panels(2, 2, height=3.1)
    plot_ranked(
        hubs,
        nodes["degree"],
        "Degree" + (" (in plus out)" if directed else ""),
        most=10,
        ends=False,
        noun="node",
    )
    place = np.argsort(np.lexsort((nodes["gradient"], nodes["module"])))
    both = np.r_[edges, edges[:, ::-1]]
    first, second = found.modules[both].T
    within, size = np.where(first == second, first, -1), max(0.7, 150 / len(nodes))
    for module in np.unique(within):
        x, y = place[both[within == module]].T
        shade = "0.7" if module < 0 else colour(module)
        matrix.plot(x, y, "s", color=shade, markersize=size, markeredgewidth=0, rasterized=True)
    matrix.set(
        xlabel="Node, by module\nand gradient", ylabel="Node", xlim=(-1, len(nodes)), ylim=(len(nodes), -1)
    )
    spread = np.linspace(-0.2, 0.2, len(found.null))
    null.plot(np.arange(3) + spread[:, None], found.null, ".", color="0.7", markersize=3)
    null.plot(range(3), found.values, "D", color=colour(1))
    null.set_xticks(range(3), ["Modularity", "Clustering", "Rich club"], fontsize=9)
    null.set(ylabel="Coefficient", ylim=(0, None))
    sizes = np.arange(5, len(nodes) + 1)
    band = np.quantile(found.null_club[:, 3:], [0.025, 0.975], axis=0)
    club.fill_between(sizes, *band, color="0.8", label="Rewired (band: 95%)")
    club.plot(sizes, found.club[3:], color=colour(1), label="Observed")
    club.axvline(club_size(len(nodes)), color="0.3", linestyle=":", label="Club tested")
    club.set(xscale="log", xlabel="Number of best connected nodes", ylabel="Density among them")
    club.xaxis.set_major_formatter(ScalarFormatter())
    club.tick_params(which="minor", labelbottom=False)
    tests = listed(
        f"{name} {p_value(p)}"
        for name, p in zip(("modularity", "clustering", "rich club"), found.p, strict=True)
    )
    caption(figure, f"Topology of a network of {counted(len(nodes), 'node')}.")
    caption(matrix, "Each square is an edge: coloured within a module, and grey between two.")
    caption(
        null,
        f"Diamonds are the observed values, and grey dots those of {len(found.null):,} rewired networks with "
        f"the same degrees (one-sided and family-wise: {tests}).",
    )
    caption(
        club,
        "The line is the density among the nodes of highest degree, the band the central 95% of the rewired "
        "networks, and the dotted line the club that was tested.",
    )
    legend_below(figure, club)
    return figure


def arbor_figure(
    ends: Sequence[Floats],
    radii: Floats,
    profiles: Floats,
    measures: pd.DataFrame,
    neurons: Selection,
    types: Morphotypes | None,
    unit: str,
) -> Figure:
    figure, (drawing, sholl, cable, cloud) = panels(2, 2, height=3.1)
    lengths, labels = measures["cable_length"].to_numpy(), neurons.labels
    typical = np.argsort(lengths)[len(lengths) // 2]
    wide = np.sort(np.argsort(np.ptp(ends[typical], axis=(0, 1)))[1:])
    lines = list(ends[typical][:, :, wide])
    drawing.add_collection(LineCollection(lines, linewidths=0.6, color=colour(labels[typical])))
    drawing.plot(0, 0, "ko", markersize=4)
    drawing.set(title="Neuron of median cable", yticks=[])
    drawing.set_aspect("equal", adjustable="datalim")
    drawing.spines["left"].set_visible(False)
    scale_bar(drawing, x=(None, unit))
    caption(figure, f"Morphometry of {counted(len(lengths), 'neuron')}.")
    caption(
        drawing,
        f"The neuron of median cable length, projected on {' and '.join('xyz'[at] for at in wide)}. The dot "
        "is its soma or root.",
    )
    caption(
        sholl,
        "Thin lines are the Sholl profiles of single neurons, up to 50 of each group, and thick lines the "
        "mean of all in a group.",
    )
    for group, name in enumerate(neurons.names):
        own = profiles[labels == group]
        sholl.plot(radii, own[:50].T, color=colour(group), alpha=0.2, linewidth=0.6)
        sholl.plot(radii, own.mean(axis=0), color=colour(group), label=f"Mean of {name}")
    sholl.set(xlabel=f"Radius ({unit})", ylabel="Sholl crossings")
    if len(lengths) > 1:
        plot_dots(cable, lengths, labels, neurons.names, unit="neuron")
    else:
        cable.bar(neurons.names, lengths)
        caption(cable, "The bar is its cable length.")
    cable.set_ylabel(f"Cable per neuron ({unit})")
    if types and types.points.shape[1] > 1:
        for cluster in range(types.labels.max() + 1):
            own = types.labels == cluster
            shades = [colour(each) for each in labels[own]]
            x, y = types.points[own, :2].T
            cloud.scatter(x, y, s=22, c=shades, marker="o^sDvPX*"[cluster])
        cloud.set(title="One symbol per cluster", xlabel="Shape PC1", ylabel="Shape PC2")
        caption(
            cloud,
            "Each symbol is a neuron on the first two principal components of its measures, and its shape "
            "shows its cluster.",
        )
    else:
        cloud.scatter(lengths, measures["branch_points"], c=[colour(each) for each in labels], s=18)
        cloud.set(xlabel=f"Cable length ({unit})", ylabel="Branch points")
        caption(cloud, "Each dot is a neuron.")
    for each in (sholl, cloud):
        each.xaxis.set_major_locator(MaxNLocator(4))
    legend_below(figure, sholl)
    return figure


def atlas_figure(atlas: Atlas, values: pd.Series, label: str) -> Figure:
    """Plot `values` by region: on sections of the volume, at the centroids, or by parent, as the atlas allows."""
    regions = atlas.regions.assign(shown=values)
    views = len(atlas.volume.shape) - 1 if atlas.volume else int("x" in regions or "parent" in regions)
    figure, (*maps, bars) = panels(views + 1)
    plot_ranked(bars, values, label, ends=bool(values.min() < 0))
    caption(figure, f"{label[0].upper()}{label[1:]}, by region of the atlas.")
    if atlas.volume:
        shown = regions.set_index("label")["shown"]
        drawn = [_section(each, atlas.volume.values, axis, shown) for axis, each in enumerate(maps)]
        for each in maps:
            each.images[-1].set_clim(values.min(), values.max())
        figure.colorbar(maps[0].images[-1], ax=drawn, label=wrapped(label, 30), shrink=0.8)
    elif "x" in regions:
        maps[0].scatter(regions["x"], regions["y"], s=12, color="0.85")
        dots = maps[0].scatter(regions["x"], regions["y"], c=regions["shown"], s=45)
        maps[0].set(xlabel="Centroid x (atlas units)", ylabel="Centroid y (atlas units)")
        caption(maps[0], "Each dot is a region at its centroid, grey if it has no value.")
        figure.colorbar(dots, label=wrapped(label, 30))
    elif maps:
        plot_ranked(
            maps[0],
            regions.groupby("parent")["shown"].mean(),
            f"{label}, mean of regions",
            noun="parent region",
        )
    return figure


def _section(panel: Axes, volume: Floats, axis: int, values: pd.Series) -> Axes:
    """Plot the plane across `axis` that holds most of the region with the highest value."""
    others = [each for each in range(volume.ndim) if each != axis or volume.ndim == 2]
    if volume.ndim == 3:
        plane = int((volume == values.idxmax()).sum(axis=tuple(others)).argmax())
        volume = np.asarray(volume.take(plane, axis))
        caption(
            panel, f"The section at voxel {plane} of axis {axis}, which holds most of the highest region."
        )
    panel.imshow(np.where(volume, 0.2, 0), cmap="Greys", vmin=0, vmax=1, interpolation="nearest")
    panel.imshow(values.reindex(volume.ravel()).to_numpy().reshape(volume.shape), interpolation="nearest")
    panel.set(ylabel=f"Axis {others[0]} (voxels)", xlabel=f"Axis {others[1]} (voxels)")
    caption(panel, "Regions without a value are grey.")
    return panel
