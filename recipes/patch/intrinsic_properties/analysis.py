"""Measure rest, input resistance, firing and spike shape from current steps."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, FiniteFloat

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.findings import Preview, Statement
from nissl.phrases import listed
from nissl.roles import Amount, Options

if TYPE_CHECKING:
    from nissl.patch.cells import Cells
    from nissl.patch.intrinsic import Cell

_MEASURES = Options(
    {
        "rest": (
            "resting membrane potential",
            "resting potential",
            "membrane potential",
            "rest",
            "rmp",
            "vrest",
            "vm",
        ),
        "input_resistance": ("input resistance", "membrane resistance", "rin", "rm"),
        "time_constant": ("membrane time constant", "time constant", "tau"),
        "sag": ("sag ratio", "sag"),
        "rheobase": (
            "rheobase",
            "threshold current",
            "current threshold",
            "smallest current",
            "lowest current",
            "minimum current",
        ),
        "spikes": (
            "how many spikes",
            "how many action potentials",
            "number of spikes",
            "number of action potentials",
            "spike count",
            "spikes per sweep",
            "spikes per step",
            "count spikes",
            "count action potentials",
        ),
        "firing_rate": (
            "f-i curve",
            "fi curve",
            "f/i curve",
            "f-i",
            "input output curve",
            "frequency current",
            "firing rate",
            "firing frequency",
            "firing",
            "fire more",
            "fire less",
            "excitability",
            "excitable",
        ),
        "peak_rate": (
            "maximum firing rate",
            "max firing rate",
            "highest firing rate",
            "maximal firing frequency",
        ),
        "gain": ("f-i slope", "fi slope", "gain"),
        "threshold": (
            "spike threshold",
            "ap threshold",
            "action potential threshold",
            "firing threshold",
            "threshold",
        ),
        "amplitude": ("spike amplitude", "ap amplitude", "spike height", "amplitude"),
        "half_width": (
            "half width",
            "halfwidth",
            "spike width",
            "ap width",
            "width",
            "wider",
            "narrower",
            "broader",
        ),
        "width_from_threshold": tuple(
            f"{width} {how} threshold"
            for width in ("half width", "halfwidth", "width")
            for how in ("from", "measured from", "relative to")
        ),
        "afterhyperpolarisation": ("afterhyperpolarisation", "afterhyperpolarization", "ahp"),
        "shape": (
            "spike shape",
            "ap shape",
            "action potential shape",
            "spike waveform",
            "ap waveform",
            "ap features",
            "ap properties",
        ),
        "passive": ("passive properties", "passive membrane properties"),
    },
)
_SETS = {
    "shape": ("threshold", "amplitude", "half_width", "afterhyperpolarisation"),
    "passive": ("rest", "input_resistance", "time_constant", "sag"),
}
_USUAL = (*_SETS["passive"], "rheobase", "firing_rate", *_SETS["shape"])


class Parameters(MeasureParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Such as rest or rheobase (the usual ones if empty)"
    )
    current: Annotated[FiniteFloat | None, Amount(("pa", "picoamp", "picoamps"))] = Field(
        None, description="The step to measure, in pA (the usual one for each measure if empty)"
    )


def _cells(data: "nissl.Dataset", parameters: Parameters) -> "Cells[Cell]":
    from nissl.patch import cells, intrinsic

    names = [one for each in parameters.measures for one in _SETS.get(each, (each,))]
    if "half_width" in names and not parameters.asks_for_design:
        # Labs differ in where the height begins, and two values cost no power where nothing is tested.
        names.insert(names.index("half_width") + 1, "width_from_threshold")
        names = list(dict.fromkeys(names))
    needs_steps = not names or not intrinsic.WITHOUT_STEPS.issuperset(names)
    return cells.Cells.of(
        cells.recordings(data, parameters.where, "current clamp"),
        parameters.model_copy(update={"measures": names}),
        intrinsic.MEASURES,
        _USUAL,
        partial(intrinsic.measure, current=parameters.current, needs_steps=needs_steps),
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    cells = _cells(data, parameters)
    which = (
        "Passive properties near −100 pA, and shape from the first spike of the weakest step that fires"
        if parameters.current is None
        else f"From the step of {parameters.current:g} pA"
    )
    measures = f"Measures: {listed((each.shown for each in cells.outcomes), most=20)}"
    return cells.card("Intrinsic properties", [measures, which, "No correction for the junction potential"])


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import numpy as np
    import pandas as pd

    from nissl.data.sessions.notes import gathered
    from nissl.patch import figures, intrinsic

    cells = _cells(data, parameters)
    found = cells.each()
    shared = intrinsic.add_shared_firing(list(found.values()), parameters.current)
    shape = next((each.name for each in cells.outcomes if each.name in _SETS["shape"]), "")
    remarks = {
        name: f"at {at.pop():g} pA"
        for name in ("input_resistance", shape)
        if len(at := {each.at[name] for each in found.values() if name in each.at}) == 1
    }
    if len(shared):
        over = (
            f"averaged over {shared[0]:g} to {shared[-1]:g} pA" if len(shared) > 1 else f"at {shared[0]:g} pA"
        )
        remarks |= dict.fromkeys(("spikes", "firing_rate"), over)
    _record_method(parameters)
    if parameters.asks_for_design and "half_width" in parameters.measures:
        nissl.caveat(
            "From the trough, a deeper afterhyperpolarisation also widens the spike. "
            "Say “half-width from threshold” for the other convention."
        )
    for doubt in gathered({name: each.doubts for name, each in found.items()}, "recording"):
        nissl.caveat(doubt)
    statement = cells.answer(found, {name: each.replace("-", "−") for name, each in remarks.items()})

    curves = {name: each.curve for name, each in found.items() if len(each.curve) > 1}
    groups = None
    if curves:
        nissl.save_table(pd.concat(curves, names=["recording"]).reset_index(level=0), "steps")
        rates = pd.DataFrame(
            {name: each.groupby("current")["firing_rate"].mean() for name, each in curves.items()}
        ).sort_index()
        if len(curves) > figures.MOST_NAMED or parameters.target:
            # A mean needs every cell at the same currents.
            grid = intrinsic.shared_levels([each["current"].to_numpy() for each in curves.values()])
            rates = rates.interpolate("index", limit_area="inside").loc[np.unique(grid)]
        groups = cells.curves(rates.T) if len(rates) > 1 else None
    example = max(found, key=lambda name: bool(found[name].spike))
    nissl.save_figure(figures.intrinsic_figure(example, found[example], groups), "intrinsic_properties")
    if (
        parameters.asks_for_design
        or len(found) > 2
        or not {"spikes", "firing_rate"} & set(parameters.measures)
    ):
        return statement
    counts = [
        f"{f'In {name}, steps' if len(found) > 1 else 'Steps'} of {found[name].seconds:.3g} s from "
        f"{own['current'].min():g} to {own['current'].max():g} pA gave ".replace(" -", " −")
        + f"spike counts of {listed((f'{each:.3g}' for each in own['spikes']), most=40)}."
        for name, own in curves.items()
    ]
    parts = [statement.text, *counts] if parameters.current is not None else [*counts, statement.text]
    return statement.model_copy(update={"text": " ".join(parts)})


def _record_method(parameters: Parameters) -> None:
    current = parameters.current or 0
    passive = f"of {current:g} pA" if current < 0 else "nearest −100 pA that gave no spike"
    active = f"the step of {current:g} pA" if current > 0 else "the weakest depolarising step that gave one"
    nissl.method(
        "measure",
        "Steps were found in the command waveform. The resting potential was the median over the last tenth of the "
        f"time before the step, averaged over sweeps. From the hyperpolarising step {passive} came the input "
        "resistance (over the last tenth of the step), the time constant (one exponential from 10 to 95% of the "
        "deflection) and the sag (the share of the peak deflection that was lost by the end). Without such a step, "
        "the weakest depolarising one without spikes gave the input resistance. Spikes were peaks above "
        "−20 mV with a prominence of 15 mV, and the rheobase was the weakest step with one. Firing was averaged over "
        f"the currents that all cells were given. The first spike of {active} gave the threshold (where the slope "
        "passed 10 mV/ms), the amplitude and afterhyperpolarisation from there, and the width halfway from its peak to "
        "the following trough, or to the threshold where that is said. Junction potential and bridge balance were not "
        "corrected.",
        software=["scipy"],
    )
