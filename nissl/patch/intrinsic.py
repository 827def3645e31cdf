"""What current steps show of a cell: its passive properties, its firing and its first spike."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage, optimize

from nissl.arrays import Floats, Rows
from nissl.data.acquired.readers.intracellular import Sweep
from nissl.errors import InputError
from nissl.patch import spikes
from nissl.patch.sweeps import Steps, edges, find_steps
from nissl.patch.traces import Traces, of_steps, thinned
from nissl.phrases import listed
from nissl.study.variables import Variable

SHORTEST_STEP, USUAL_STEP, MOST_HOLDING = 0.1, -100, 5
_RESISTANCES = (2, 20_000)
MEASURES = [
    Variable(name=name, kind="amount", label=label, unit=unit)
    for name, label, unit in [
        ("rest", "resting potential", "mV"),
        ("input_resistance", "input resistance", "MΩ"),
        ("time_constant", "time constant", "ms"),
        ("sag", "sag ratio", ""),
        ("rheobase", "rheobase", "pA"),
        ("spikes", "spike count", ""),
        ("firing_rate", "firing rate", "Hz"),
        ("peak_rate", "highest firing rate", "Hz"),
        ("gain", "F-I slope", "Hz/nA"),
        ("threshold", "spike threshold", "mV"),
        ("amplitude", "spike amplitude", "mV"),
        ("half_width", "spike half-width from the trough", "ms"),
        ("width_from_threshold", "spike half-width from threshold", "ms"),
        ("afterhyperpolarisation", "afterhyperpolarisation", "mV"),
    ]
]
WITHOUT_STEPS = {"rest", *spikes.Shape._fields}


@dataclass
class Cell:
    """A recording's measures, its `curve` with a row for each current, and what the figure shows of it.

    `lacking` says why a measure has no value, and `at` has the current in pA at which one was taken.
    """

    values: dict[str, float] = field(default_factory=dict)
    lacking: dict[str, str] = field(default_factory=dict)
    at: dict[str, float] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    curve: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["current", "spikes", "firing_rate"])
    )
    seconds: float = 0
    traces: Traces | None = None
    spike: Traces | None = None


def measure(sweeps: Sequence[Sweep], current: float | None = None, needs_steps: bool = True) -> Cell:
    """Return a recording's measures. With a `current` in pA, what is taken from one step is taken from that one."""
    steps = find_steps(sweeps, SHORTEST_STEP)
    if steps is None:
        if needs_steps or current is not None:
            is_unknown = all(each.command is None for each in sweeps)
            raise InputError(
                "It does not say what current was injected, and this needs current steps."
                if is_unknown
                else "It has no current steps of 100 ms or more, which this needs."
            )
        return _without_steps(sweeps)
    currents = np.round(steps.levels - steps.holding) + 0.0
    peaks = [spikes.find_spikes(each.response, steps.rate) for each in steps.sweeps]
    # A spike that starts at the very end of a step peaks just after it.
    end = steps.stop + 0.002 * steps.rate
    during = [own[(own >= steps.start) & (own < end)] for own in peaks]
    counts = np.array([len(each) for each in during])
    if current is not None:
        nearest = currents[np.abs(currents - current).argmin()]
        if abs(nearest - current) > 1 + 0.02 * abs(current):
            have = listed((f"{each:g}" for each in np.unique(currents)), most=30)
            raise InputError(f"It has no step of {current:g} pA, only {have} pA.")
        current = float(nearest)
    rows = pd.DataFrame({"current": currents, "spikes": counts, "firing_rate": counts / steps.seconds})
    cell = Cell(curve=rows.groupby("current", as_index=False).mean(), seconds=steps.seconds)
    is_active = any((own < steps.start).any() for own in peaks) or bool(counts[currents == 0].any())
    _add_rest(
        cell, steps.before(), steps.holding + np.median([each.bias for each in steps.sweeps]), is_active
    )
    _add_passive(cell, steps, currents, (counts == 0) & (currents != 0), current)
    _add_firing(cell, bool(counts[currents == 0].any()))
    firing = np.flatnonzero((counts > 0) & (currents == current if (current or 0) > 0 else currents > 0))
    if len(firing):
        at = firing[0]
        _add_shape(cell, steps.sweeps[at], peaks[at], during[at][0], steps.start, steps.stop)
        cell.at |= dict.fromkeys(spikes.Shape._fields, currents[at])
    else:
        cell.lacking |= dict.fromkeys(spikes.Shape._fields, "there is no spike to measure")
    cell.traces = of_steps(steps, sorted({0, *firing[:1], len(counts) - 1}))
    return cell


def _without_steps(sweeps: Sequence[Sweep]) -> Cell:
    """Return the rest while the command has its first value, and the first spike."""
    cell, quiet, holdings = Cell(), [], []
    for each in sweeps:
        command = np.zeros(1) if each.command is None else each.command
        noise = 1 + 10 * np.median(np.abs(np.diff(command[:1000], append=command[0])))
        changed = [*np.flatnonzero(np.abs(command - command[0]) > noise)[:1], *edges(each)[:1]]
        # Clampex holds for the first 64th of a sweep, whatever the waveform.
        changed += [len(each.response) // 64 + 1] if each.is_hidden else []
        quiet.append(each.response[: min(changed, default=None)])
        holdings.append(np.median(command[: len(quiet[-1])]) + each.bias)
    # A ramp may carry on from sweep to sweep.
    quiet = [
        own for own, level in zip(quiet, holdings, strict=True) if abs(level - holdings[0]) <= MOST_HOLDING
    ]
    is_active = any(len(spikes.find_spikes(each, sweeps[0].rate)) for each in quiet)
    _add_rest(cell, np.array([np.median(each) for each in quiet]), holdings[0], is_active)
    if sweeps[0].command is None:
        cell.doubts.append("The file does not say whether current was injected.")
    shown = sweeps[0]
    for sweep in sweeps:
        if len(peaks := spikes.find_spikes(sweep.response, sweep.rate)):
            _add_shape(cell, shown := sweep, peaks, peaks[0], 0, len(sweep.response))
            break
    else:
        cell.lacking |= dict.fromkeys(spikes.Shape._fields, "there is no spike to measure")
    cell.traces = thinned([shown.response], shown.rate, [""])
    return cell


def _add_rest(cell: Cell, potentials: Floats, holding: float, is_active: bool) -> None:
    if abs(holding) > MOST_HOLDING:
        cell.lacking["rest"] = f"a current of {holding:.0f} pA held it at {potentials.mean():.0f} mV"
    else:
        cell.values["rest"] = potentials.mean()
    if is_active:
        cell.doubts.append(
            "It fires with no step, so it has no true rest, and its passive properties are rough."
        )


def _add_passive(
    cell: Cell, steps: Steps, currents: Floats, is_fit: NDArray[np.bool_], current: float | None
) -> None:
    names, wanted = (
        ("input_resistance", "time_constant", "sag"),
        current if current and current in currents[is_fit] else USUAL_STEP,
    )
    if not is_fit.any():
        cell.lacking |= dict.fromkeys(names, "there is no step without spikes")
        return
    if wanted == USUAL_STEP and (is_fit & (currents < 0)).any():
        is_fit = is_fit & (currents < 0)
    chosen = currents[is_fit][np.abs(currents[is_fit] - wanted).argmin()]
    own = np.flatnonzero(is_fit & (currents == chosen))
    before, steady = steps.before()[own].mean(), steps.steady()[own].mean()
    resistance = 1000 * (steady - before) / chosen
    if not _RESISTANCES[0] <= resistance <= _RESISTANCES[1]:
        why = f"{chosen:g} pA moved it by {steady - before:.2g} mV, so the current's scale may be wrong"
        cell.lacking |= dict.fromkeys(names, why)
        cell.doubts.append(f"A step of {why}.")
        return
    cell.values["input_resistance"] = resistance
    cell.at |= dict.fromkeys(names, chosen)
    if chosen > 0:
        cell.lacking |= dict.fromkeys(names, "they need a hyperpolarising step")
        return
    trace = np.mean([steps.sweeps[at].response[steps.start : steps.stop] for at in own], axis=0, dtype=float)
    smooth = ndimage.uniform_filter1d(trace, max(round(steps.rate / 200), 1), mode="nearest")
    lowest = int(smooth.argmin())
    cell.values["sag"] = (steady - smooth[lowest]) / (before - smooth[lowest])
    cell.values["time_constant"] = _time_constant(
        trace, (before - smooth) / (before - smooth[lowest]), steps.rate
    )


def _time_constant(trace: Floats, progress: Floats, rate: float) -> float:
    """Return the time constant in ms of one exponential, fitted from 10% to 95% of the way down."""
    first, last = max(int(np.argmax(progress > 0.1)), round(rate / 2000)), int(np.argmax(progress > 0.95))
    if last - first < 5:
        return np.nan
    times = np.arange(last - first) * 1000 / rate

    def misfit(log_tau: float) -> float:
        return -abs(float(np.corrcoef(np.exp(-times / np.exp(log_tau)), trace[first:last])[0, 1]))

    bounds = np.log([times[-1] / 30, times[-1] * 3])
    best = optimize.minimize_scalar(misfit, bounds=bounds, method="bounded").x
    return float(np.exp(best)) if np.abs(best - bounds).min() > 0.01 else np.nan


def _add_firing(cell: Cell, fires_at_zero: bool) -> None:
    up = cell.curve[cell.curve["current"] > 0]
    currents, rates = up["current"].to_numpy(), up["firing_rate"].to_numpy()
    if not len(up):
        names = ("rheobase", "spikes", "firing_rate", "peak_rate", "gain")
        cell.lacking |= dict.fromkeys(names, "there is no depolarising step")
        return
    cell.values["peak_rate"], first = rates.max(), int(np.argmax(rates > 0))
    # The lowest step brackets the rheobase only if the series starts one increment above zero.
    is_bracketed = first > 0 or (len(up) > 1 and currents[0] <= 1.1 * (currents[1] - currents[0]))
    if not rates.any():
        cell.lacking["rheobase"] = f"it did not fire up to {currents[-1]:g} pA"
    elif fires_at_zero:
        cell.lacking["rheobase"] = "it fires at 0 pA"
    elif not is_bracketed:
        cell.lacking["rheobase"] = f"it fired at the weakest step, {currents[0]:g} pA"
    else:
        cell.values["rheobase"] = currents[first]
    rising = slice(first, int(rates.argmax()) + 1)
    if len(rates[rising]) >= 2:
        cell.values["gain"] = 1000 * np.polyfit(currents[rising], rates[rising], 1)[0]
    else:
        cell.lacking["gain"] = "its rate does not rise over two steps"


def _add_shape(cell: Cell, sweep: Sweep, peaks: Rows, peak: int, start: int, stop: int) -> None:
    first, last = (
        int(peaks[peaks < peak].max(initial=start)),
        int(peaks[peaks > peak].min(initial=max(stop, peak + sweep.rate / 200))),
    )
    cell.values |= spikes.shape_of(sweep.response, sweep.rate, peak, first, last)._asdict()
    cell.lacking |= dict.fromkeys(
        spikes.Shape._fields, "the spike cannot be told from the stimulus around it"
    )
    if sweep.rate < spikes.SLOWEST_RATE:
        cell.lacking |= dict.fromkeys(spikes.Shape._fields, "it was sampled at under 5 kHz")
    early = max(peak - round(0.003 * sweep.rate), 0)
    own = sweep.response[early : peak + round(0.008 * sweep.rate)]
    cell.spike = thinned([own], sweep.rate, [""], (early - peak) / sweep.rate)


def add_shared_firing(cells: Sequence[Cell], current: float | None) -> Floats:
    """Give each cell its mean firing over the same currents, and return those.

    They are the `current` if it depolarises, or else all steps within the range that every cell was given.
    """
    curves = [(cell, own) for cell in cells if len(own := cell.curve[cell.curve["current"] > 0])]
    grid = shared_levels([own["current"].to_numpy() for _, own in curves])
    grid = np.array([current]) if current is not None and current >= 0 else grid
    for cell, _ in curves:
        if not len(grid):
            cell.lacking |= dict.fromkeys(
                ("spikes", "firing_rate"), "the recordings share no range of currents"
            )
            continue
        for name in ("spikes", "firing_rate"):
            cell.values[name] = np.interp(grid, cell.curve["current"], cell.curve[name]).mean()
    if len({round(cell.seconds, 2) for cell, _ in curves}) > 1:
        for cell, _ in curves:
            cell.values.pop("spikes", None)
            cell.lacking["spikes"] = "the steps differ in length, so only rates compare"
    return grid


def shared_levels(levels: Sequence[Floats]) -> Floats:
    """Return the levels of the finest of several series, within the range that all of them cover."""
    if not levels:
        return np.empty(0)
    low, high = max(each.min() for each in levels), min(each.max() for each in levels)
    inside: list[Floats] = [each[(each >= low) & (each <= high)] for each in levels]
    return sorted(inside, key=lambda each: (len(each), each.sum()))[-1]
