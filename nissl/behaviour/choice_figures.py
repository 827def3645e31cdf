"""Figures of two-alternative choices."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from nissl.behaviour.choices import Choices
from nissl.behaviour.curves import PsychometricFit, curve
from nissl.behaviour.effects import mean_effect
from nissl.behaviour.history import MODELS, HistoryFit
from nissl.behaviour.strategies import INPUTS, Strategies
from nissl.designs.reporting.panels import plot_estimates
from nissl.figures import caption, colour, legend_below, panels, wrapped
from nissl.phrases import counted
from nissl.stats import mean_interval

_MOST_POINTS = 13


def by_stimulus(choices: Choices, values: pd.Series, summary: str) -> pd.DataFrame:
    """Return each condition's mean and interval over units of `summary`, at each stimulus or in bins."""
    stimulus = choices.trials.stimulus
    if stimulus.nunique() > _MOST_POINTS:
        stimulus = stimulus.groupby(pd.qcut(stimulus, 9, duplicates="drop")).transform("mean")
    keys = [choices.selection.labels, stimulus.to_numpy(), choices.parts]
    units = values[stimulus.index].groupby(keys).agg(summary).unstack().dropna(how="all")
    columns = dict(zip(("mean", "low", "high"), mean_interval(units.T), strict=True))
    return pd.DataFrame(columns, index=units.index).rename_axis(["condition", "stimulus"]).reset_index()


def _plot_points(axes: Axes, points: pd.DataFrame, style: str) -> None:
    """Plot each condition a little beside the others, so that no bar hides another."""
    step = np.ptp(points.stimulus) / 150
    for group in points.condition.unique():
        own = points[points.condition == group]
        own = own.assign(stimulus=own.stimulus + step * (group - points.condition.max() / 2))
        axes.vlines(own.stimulus, own.low, own.high, color=colour(group), linewidth=1, alpha=0.6)
        axes.plot(own.stimulus, own["mean"], style, color=colour(group), markersize=4, linewidth=1)


def curves_figure(
    choices: Choices, fits: list[PsychometricFit], shares: pd.DataFrame, times: pd.DataFrame | None
) -> Figure:
    figure, axes = panels(1 if times is None else 2)
    grid = np.linspace(choices.trials.stimulus.min(), choices.trials.stimulus.max(), 300)
    _plot_points(axes[0], shares.assign(low=shares.low.clip(lower=0), high=shares.high.clip(upper=1)), "o")
    for group, (fit, name) in enumerate(zip(fits, choices.selection.names, strict=True)):
        axes[0].plot(grid, curve(fit.terms, grid), color=colour(group), label=name)
    axes[0].axhline(0.5, color="0.6", linestyle="--", linewidth=0.8, zorder=0)
    share = "Share correct" if choices.is_accuracy else "Share of high-side choices"
    axes[0].set(xlabel=wrapped(choices.axis, 34), ylabel=share, ylim=(-0.02, 1.02))
    binned = ", in nine bins of equal size" if choices.trials.stimulus.nunique() > _MOST_POINTS else ""
    caption(figure, f"Psychometric curves ({choices.sample_sizes}).")
    caption(
        axes[0],
        f"Dots are mean shares at each stimulus{binned}, and bars their 95% confidence intervals over "
        f"{choices.parts_in_words}. Curves are fitted to the pooled trials, and the dashed line is at one half.",
    )
    if times is not None:
        caption(
            axes[1],
            f"Dots are geometric means of the median reaction times of {choices.parts_in_words}, and bars their "
            "95% confidence intervals.",
        )
        _plot_points(axes[1], times, "o-")
        axes[1].set(xlabel=wrapped(choices.axis, 34), ylabel="Median reaction time (s)", yscale="log")
        axes[1].yaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if times.high.max() < 300 * times.low.min() else (1,))
        )
        axes[1].yaxis.set_major_formatter("{x:g}")
        axes[1].minorticks_off()
    if len(fits) > 1:
        caption(axes[0], "The conditions' dots are set slightly apart.")
        legend_below(figure, axes[0])
    return figure


def history_figure(history: HistoryFit, choices: Choices) -> Figure:
    figure, (weights, models) = panels(2, height=3.8, width=8.5)
    past = {name: effect for name, effect in history.weights.items() if name != "stimulus"}
    plot_estimates(weights, list(past), list(past.values()))
    weights.set_xlabel("Weight (log-odds)")
    gains = (history.bits[:, 1:] - history.bits[:, :1]).T
    models.plot(gains, np.arange(len(gains)), color="0.8", linewidth=0.7)
    plot_estimates(models, MODELS[1:], [mean_effect(each) for each in gains])
    base = "stimulus" if "stimulus" in history.weights else "bias"
    models.set(xlabel=f"Held-out gain over the {base}\nalone (bits per trial)", title=f"Grey: {choices.over}")
    caption(figure, f"The weight of earlier trials on the choice ({choices.sample_sizes}).")
    caption(
        weights,
        f"Weights are those of the full logistic model, with jackknife errors over {choices.parts_in_words}.",
    )
    caption(models, f"Each grey line is one of the {choices.parts_in_words}, held out from the fit.")
    return figure


def strategies_figure(found: Strategies, choices: Choices) -> Figure:
    sessions = choices.trials.session.to_numpy()
    figure, (gains, weights, course) = panels(3)
    plot_estimates(gains, [str(count) for count in found.gains], list(found.gains.values()))
    gains.set(xlabel="Held-out gain (bits per trial)", ylabel="States")
    longest = found.posterior[sessions == np.bincount(sessions).argmax()][:1000]
    for state, own in enumerate(found.model.weights):
        label = f"State {state + 1} ({found.posterior[:, state].mean():.0%} of trials)"
        weights.plot(own, "o-", color=colour(state), label=label)
        course.plot(np.arange(len(longest)) + 1, longest[:, state], color=colour(state), linewidth=1)
    weights.axhline(0, color="0.4", linestyle="--", linewidth=1)
    weights.set_xticks(range(len(INPUTS)), [wrapped(name, 9) for name in INPUTS])
    weights.set_ylabel("Weight (log-odds)")
    course.set(
        xlabel="Trial", ylabel="Probability of the state", title="The longest session", ylim=(-0.02, 1.02)
    )
    caption(figure, f"Hidden states of a GLM-HMM ({choices.sample_sizes}).")
    caption(
        gains, f"Gains are over the model with one state, in {choices.parts_in_words} that were held out."
    )
    caption(weights, "Each line joins the logistic weights of one state.")
    caption(
        course,
        f"Each line is a state's posterior probability in the first {counted(len(longest), 'trial')} of the "
        "longest session.",
    )
    legend_below(figure, weights)
    return figure
