"""Panels that show a classifier's result."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nissl.arrays import Floats
from nissl.figures.axes import whole_ticks
from nissl.figures.captions import caption
from nissl.figures.contents import source_data
from nissl.figures.groups import plot_dots
from nissl.figures.style import clipped, wrapped
from nissl.phrases import counted, number, p_if_tested
from nissl.stats.prediction.decoding import Decoding


def plot_held_out(
    axes: Axes, decoding: Decoding, labels: ArrayLike, names: Sequence[str], unit: str = "unit"
) -> None:
    """Plot each unit's held-out score for two classes; the confusion matrix for more."""
    if len(names) == 2:
        axes.axhline(0, color="0.4", linestyle="--", linewidth=1)
        plot_dots(axes, decoding.scores[:, 0] - decoding.scores[:, 1], labels, names, unit=unit)
        caption(
            axes, "Each score comes from classifiers that had not seen it; the dashed line is their boundary."
        )
        axes.set_ylabel("Held-out score (a.u.)")
        name = wrapped(clipped(names[0], 34), 24)
        axes.set_title(f"Above 0: called {name}" if len(name) <= 10 else f"Above 0: called\n{name}")
    else:
        plot_confusion(axes, decoding.confusion, names)


def plot_confusion(axes: Axes, shares: Floats, names: Sequence[str]) -> None:
    """Plot a confusion matrix, with true classes as rows."""
    image = axes.imshow(shares, cmap="Greys", vmin=0, vmax=1, aspect="auto")
    short = [
        f"{position}: {clipped(name, 40 if len(names) <= 4 else 18)}"
        for position, name in enumerate(names, 1)
    ]
    short = [wrapped(name, 17) for name in short] if len(names) <= 4 else short
    size = 9 if len(names) <= 10 else 6
    axes.set_xticks(range(len(names)), map(str, range(1, len(names) + 1)), fontsize=size)
    axes.set_yticks(range(len(names)), short, fontsize=size)
    axes.set(xlabel="Called", ylabel="Truly", title="Share of each class")
    caption(axes, "Each row is a true class, with the share of it that was called each class when held out.")
    true, called = np.meshgrid(names, names, indexing="ij")
    source_data(axes, {"true class": true.ravel(), "called": called.ravel(), "share": np.ravel(shares)})
    if len(names) <= 6:
        for (row, column), share in np.ndenumerate(shares):
            ink = "white" if share > 0.55 else "black"
            axes.text(
                column,
                row,
                f"{share:.2f}",
                ha="center",
                va="center",
                color=ink,
                fontsize=9 if len(names) <= 4 else 6,
            )
    else:
        axes.figure.colorbar(image, ax=axes, pad=0.02)


def plot_null(axes: Axes, decoding: Decoding) -> None:
    """Plot the score and its interval against the null distribution and chance."""
    counts, _, _ = axes.hist(decoding.null_scores, bins=np.linspace(0, 1, 51).tolist(), color="0.75")
    top = max(float(np.max(counts)), 1)
    score, (low, high) = decoding.balanced_accuracy, decoding.interval
    axes.vlines(decoding.chance, 0, 1.05 * top, color="0.3", linestyle="--", linewidth=1)
    axes.text(decoding.chance, 1.06 * top, "chance", ha="center", va="bottom", color="0.3", fontsize=9)
    axes.errorbar(
        score,
        1.27 * top,
        xerr=[[score - low], [high - score]],
        fmt="o",
        color="black",
        capsize=3,
        clip_on=False,
    )
    left = min(low, decoding.null_scores.min(initial=decoding.chance)) - 0.12
    axes.text(
        float(np.clip(score, left + 0.14, 0.88)), 1.33 * top, "observed", ha="center", va="bottom", fontsize=9
    )
    axes.set(
        xticks=np.linspace(0, 1, 6),
        xlim=(left, 1),
        ylim=(0, 1.48 * top),
        xlabel="Balanced accuracy",
        ylabel=f"{decoding.test.capitalize()}s (count)",
    )
    whole_ticks(axes.yaxis)
    caption(
        axes,
        "The dot is the held-out balanced accuracy with its 95% interval, and the dashed line is chance.",
    )
    if decoding.p is not None:
        draws = counted(len(decoding.null_scores), decoding.test)
        caption(axes, f"The grey bars count the scores of {draws} ({p_if_tested(decoding.p)}).")
    else:
        axes.set(yticks=[], ylabel="")
        axes.spines["left"].set_visible(False)
    axes.set_title(f"{number(score)}, {p_if_tested(decoding.p)}")
