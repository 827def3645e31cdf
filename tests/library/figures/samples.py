"""Figures of every sort that is stored, and ways to look at one without saving it."""

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm, TwoSlopeNorm
from matplotlib.patches import Circle

from nissl import figures
from nissl.designs.reporting.drawing import figure_of
from nissl.figures.axes import finish
from nissl.figures.stored import describing, files
from nissl.figures.stored.capturing import capture
from nissl.figures.stored.layout import layout_of
from nissl.figures.stored.model import Drawing
from nissl.figures.stored.rendering import render, styled
from tests.library.designs.running import results


def mice(count=24):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"mouse": [f"M{at}" for at in range(count)]})
    frame["genotype"] = np.repeat(["KO", "WT"], count // 2)
    frame["sex"] = np.resize(["female", "male", "male"], count)
    frame["diet"] = np.resize(["chow", "fat"], count)
    frame["grip"] = random.normal(40, 4, count) + 8 * (frame.genotype == "KO")
    return frame.assign(weight=random.normal(25, 2, count), change=random.normal(size=count))


def of_mice(outcomes=("grip",), factors=("genotype",)):
    return figure_of(results(mice(), outcomes, factors))


def lines():
    random = np.random.default_rng(0)
    figure, (curves, bars, traces) = figures.panels(3)
    x = np.arange(1, 40)
    figures.plot_curves(curves, x, random.normal(9, 1, (8, 39)), np.arange(8) % 2, ["KO", "WT"], "mouse")
    curves.axvspan(5, 9, color="0.9", zorder=0)
    curves.annotate("onset", (5, 9), (15, 12), arrowprops={"arrowstyle": "->"})
    curves.set(xscale="log", xlabel="Frequency (Hz)", ylabel="Power")
    bars.bar_label(bars.bar(["one", "two"], [3, 5], yerr=[0.5, 1], hatch="/", color="0.8"))
    bars.twinx().step([0, 1], [0.2, 0.7], "s--", color="black", fillstyle="none")
    bars.grid(axis="y")
    traces.eventplot([[1, 4], [2, 3, 8]], colors=[figures.colour(0), figures.colour(1)])
    traces.axline((0, 0), slope=0.1, color="0.4", linestyle=":", label="chance")
    traces.legend(loc="upper left")
    figures.scale_bar(traces, x=(2, "s"))
    figures.legend_below(figure, curves, "genotype")
    return figure


def maps():
    random = np.random.default_rng(0)
    figure, (head, mesh, dots, filled) = figures.panels(2, 2, height=2.5)
    field = np.add.outer(np.sin(np.arange(20) / 3), np.cos(np.arange(20) / 4))
    field[3, 4] = np.nan
    image = head.imshow(field, cmap="RdBu_r", norm=TwoSlopeNorm(0.5), extent=(-1, 1, -1, 1), origin="lower")
    image.set_clip_path(Circle((0, 0), 0.9, transform=head.transData))
    head.contour(field, 4, colors="black", linewidths=0.5, extent=(-1, 1, -1, 1))
    head.set_axis_off()
    figure.colorbar(image, ax=head, label="µV", shrink=0.7)
    drawn = mesh.pcolormesh(np.arange(6), [1, 2, 4, 8], random.lognormal(size=(3, 5)), norm=LogNorm())
    figure.colorbar(drawn, ax=mesh, extend="max")
    dots.scatter(*random.normal(size=(2, 30)), c=random.random(30), s=40 * random.random(30))
    dots.inset_axes((0.6, 0.6, 0.35, 0.35)).hist(random.normal(size=50))
    figure.colorbar(filled.contourf(field), ax=filled)
    return figure


def angles():
    directions = np.random.default_rng(0).normal(90, 40, 24) % 360
    return figure_of(results(mice().assign(direction_deg=directions), ["direction_deg"], ["genotype"]))


def stored(figure, png):
    """Store a figure beside a PNG that is not drawn."""
    finish(figure)
    drawing = Drawing(blocks=[capture(figure)])
    files.write(drawing, layout_of(drawing), png)
    return png


def shown(drawing):
    """Return a drawing's figure and legend."""
    layout = layout_of(drawing)
    with styled(drawing, layout.zoom):
        return render(drawing, layout), describing.legend(layout)


def pixels(figure):
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].astype(float)


def share_changed(first, second):
    """Return the share of the inked pixels that differ clearly."""
    is_inked = (np.minimum(first, second) < 240).any(axis=2)
    return (np.abs(first - second) > 64).any(axis=2).sum() / is_inked.sum()
