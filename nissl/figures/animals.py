"""Scores of several sessions and animals."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from nissl.figures.captions import caption
from nissl.figures.style import clipped, colour, legend_below, panels
from nissl.phrases import counted, number, p_if_tested
from nissl.stats.animals import AcrossAnimals

_MAX_NAMED = 24


def animals_figure(result: AcrossAnimals) -> Figure:
    """Plot each session and animal, their mean, and how a session's score goes with its number of units."""
    figure, (by_animal, by_units) = panels(2, height=4, width=8)
    names = sorted(result.animals, key=lambda name: result.animals[name])
    scores = np.array([each.decoding.balanced_accuracy for each in result.sessions])
    places = np.array([names.index(each.animal) for each in result.sessions], dtype=float)
    for place in range(len(names)):
        own = np.flatnonzero(places == place)
        places[own] += np.linspace(-0.3, 0.3, len(own) + 2)[1:-1]
    means = [result.animals[name] for name in names]
    by_animal.plot(
        places, scores, "o", color=colour(0), markersize=4, label="session", zorder=3, clip_on=False
    )
    by_animal.plot(means, "o", color=colour(1), fillstyle="none", markersize=9, label="animal", clip_on=False)
    low, high = result.interval or (result.mean, result.mean)
    last = len(names) + max(0.5, len(names) / 20)
    label = "mean of animals" + (", 95% interval" if result.interval else "")
    spread = [[result.mean - low], [high - result.mean]]
    by_animal.errorbar(last, result.mean, yerr=spread, fmt="s", color="black", capsize=3, label=label)
    named = [clipped(name, 14) for name in names] if len(names) <= _MAX_NAMED else []
    by_animal.set_xticks([*range(len(named)), last], [*named, "mean"], rotation=90, fontsize=8.5)
    by_animal.set(xlim=(-0.8, last + 0.8), xlabel="Animal")
    by_animal.set_title(f"{number(result.mean)} in {counted(len(names), 'animal')}, {p_if_tested(result.p)}")

    units = [each.units for each in result.sessions]
    by_units.plot(units, scores, "o", color=colour(0), markersize=5, alpha=0.7, clip_on=False)
    by_units.set(xscale="log", xlabel="Units in the session", title=counted(len(units), "session"))
    least, most = min(units) / 2.1, max(units) * 2.1
    steps = (1, 2, 5) if most / least < 500 else (1,)
    ticks = [step * 10**power for power in range(6) for step in steps if least < step * 10**power < most]
    by_units.set_xticks(ticks, map(str, ticks))
    by_units.xaxis.set_minor_locator(NullLocator())
    for axes in (by_animal, by_units):
        axes.axhline(result.chance, color="0.4", linestyle="--", linewidth=1, label="chance")
        axes.set(ylabel="Balanced accuracy", ylim=(max(0, min(*scores, low, result.chance) - 0.08), 1.02))
    caption(figure, "Decoding in each session and animal.")
    caption(
        by_animal,
        f"Dots are sessions, rings their mean for each animal, and the square the mean of "
        f"{counted(len(names), 'animal')}{' with its 95% confidence interval' if result.interval else ''} "
        f"(against chance, {p_if_tested(result.p)}).",
    )
    caption(by_units, f"Each dot is one of {counted(len(units), 'session')}.")
    for axes in (by_animal, by_units):
        caption(axes, "The dashed line is chance.")
    legend_below(figure, by_animal)
    return figure
