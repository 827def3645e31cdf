"""The panel that lists a search's candidates."""

from matplotlib.axes import Axes

from nissl.figures.captions import caption
from nissl.figures.style import clipped, colour, wrapped
from nissl.stats.prediction.search import Search


def plot_leaderboard(axes: Axes, search: Search, metric: str) -> None:
    """Plot the candidates in the order tried. A filled dot was chosen, and the line is the threshold."""
    for row, entry in enumerate(search.entries):
        if entry.score is None:
            why = clipped(entry.problem.partition(" at its")[0], 22) or "not needed"
            axes.text(
                0.02, row, why, transform=axes.get_yaxis_transform(), va="center", color="0.4", fontsize=9
            )
        else:
            ink = colour(0) if row else "black"
            axes.plot(entry.score, row, "o", color=ink, markerfacecolor=ink if entry.chosen else "white")
    caption(
        axes,
        f"Each dot is a candidate's {metric} in the training units, in the order tried. A filled one was chosen, "
        "and the dashed line is the threshold.",
    )
    scores = [search.threshold, *(entry.score for entry in search.entries if entry.score is not None)]
    low, high = min(scores), max(scores)
    axes.axvline(search.threshold, color="0.4", linestyle="--", linewidth=1, zorder=0)
    axes.set_yticks(
        range(len(search.entries)), [wrapped(each.name, 22) for each in search.entries], fontsize=9
    )
    axes.set(
        xlim=(low - max(0.12, high - low), min(1.02, high + 0.05)),
        ylim=(len(search.entries) - 0.5, -0.5),
        xlabel=f"{metric[0].upper()}{metric[1:]},\nin training units",
        title="Filled: chosen\nLine: threshold",
    )
