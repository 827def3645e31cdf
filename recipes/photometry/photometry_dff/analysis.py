"""Control-corrected ΔF/F of fibre photometry, and its transients."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import Ambiguous, InputError
from nissl.findings import Preview, Statement
from nissl.photometry.parameters import FibreParameters
from nissl.phrases import counted, number
from nissl.roles import Amount, Options

if TYPE_CHECKING:
    import pandas as pd

    from nissl.photometry.recordings import Recordings, Signals
    from nissl.study.measured import Measured

_TITLE, _MOST_DIPS = "Corrected ΔF/F and transients", 0.5
_MEASURES = Options(
    {
        "transient_rate": ("transient rate", "event rate", "transient frequency", "frequency", "how often"),
        "transient_amplitude": ("amplitude", "amplitudes", "height", "larger", "bigger", "smaller"),
    }
)


class Parameters(FibreParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="transient_rate (if empty) or transient_amplitude"
    )
    threshold: Annotated[float, Amount(("threshold", "sd", "mad", "sigma", "standard deviations"))] = Field(
        3, gt=0, le=100, description="Height of a transient, in robust standard deviations"
    )


def _recordings(data: "nissl.Dataset", parameters: Parameters) -> "Recordings":
    from nissl.photometry.recordings import recordings_of

    found = recordings_of(data, parameters)
    if found.sources or any(each.content.trials for each in found.chosen.acquisitions.values()):
        raise InputError(
            "This needs the light of whole recordings. Of cut trials, ask for the response around the event."
        )
    factors = {name.casefold() for each in found.chosen.acquisitions.values() for name in each.factors}
    others = [str(name) for name, own in found.chosen.about.frame.items() if 1 < own.nunique() < len(own)]
    if parameters.target.casefold() in factors and others:
        raise Ambiguous(
            "Transients are counted over whole recordings. By what are those compared?", "target", others
        )
    if found.chosen.inside or factors & set(map(str.casefold, parameters.design_columns)):
        raise InputError(
            "Transients are counted over whole recordings. For events, ask for the response around them."
        )
    return found


def _measured(found: "Recordings", rows: "dict[str, pd.DataFrame]", unit: str = "") -> "Measured":
    """Return a row for each fibre of each recording. Without a unit, the outcomes are stand-ins."""
    from nissl.study.variables import Variable

    outcomes = [
        Variable(name="transient_rate", kind="amount", label="transient rate", unit="per minute"),
        Variable(name="transient_amplitude", kind="amount", label="transient amplitude", unit=unit),
    ]
    return found.chosen.measured(rows if unit else found.chosen.stand_in(rows, outcomes), outcomes, "fibre")


def _asked(parameters: Parameters) -> Parameters:
    return parameters.model_copy(update={"where": [], "measures": parameters.measures or ["transient_rate"]})


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    import pandas as pd

    from nissl.designs import analysing

    found = _recordings(data, parameters)
    rule = f"Transients are peaks of {parameters.threshold:g} robust standard deviations"
    if not found.chosen.is_downloaded:
        return found.chosen.card(_TITLE, [rule])
    found.chosen.each(found.clock)
    rows = found.chosen.each(lambda each: pd.DataFrame({"signal": found.names(each)}))
    design = (
        analysing.preview(_measured(found, rows), _asked(parameters)) if parameters.asks_for_design else None
    )
    return found.chosen.card(_TITLE, [found.how(), rule], design)


def _rows(signals: "Signals", threshold: float) -> "pd.DataFrame":
    import pandas as pd

    from nissl.photometry.transients import transients

    rows, minutes = [], signals.was_recorded.sum() / signals.rate / 60
    for name, values, fibre in zip(signals.names, signals.values.T, signals.fibres, strict=True):
        (_, heights, dips), own = transients(values, signals.rate, threshold), fibre.corrected
        edge = max(len(values) // 100, 1)
        rows.append(
            {
                "signal": name,
                "transient_rate": len(heights) / minutes,
                "transient_amplitude": np.median(heights) if len(heights) else np.nan,
                "dips_per_minute": dips / minutes,
                "sd": values.std(),
                "share_bleached": 1 - own.rest[-edge:].mean() / own.rest[:edge].mean()
                if own.is_raw
                else np.nan,
                "share_of_control": max(1 - own.dff.var() / (own.dff + own.removed).var(), 0),
            }
        )
    return pd.DataFrame(rows)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.data.acquired.ahead import measured_ahead
    from nissl.designs.analysing import analyse
    from nissl.designs.files import warn_if_no_animals
    from nissl.photometry.figures import dff_figure
    from nissl.photometry.transients import SLOWEST_S, SMOOTHING_S, transients

    found = _recordings(data, parameters)
    signals = found.chosen.each(measured_ahead(found.chosen.acquisitions, found.signals))
    if len({each.unit for each in signals.values()}) > 1:
        raise InputError("Some recordings are raw and some normalised already. Ask for z-scores.")
    rows = {name: _rows(each, parameters.threshold) for name, each in signals.items()}
    found.chosen.report(with_exclusions=not parameters.asks_for_design)
    nissl.method(
        "measure",
        f"Transients were peaks of the signal, smoothed by a Gaussian (SD {SMOOTHING_S:g} s) and less a running median "
        f"of {SLOWEST_S} s, whose height and prominence reached {parameters.threshold:g} times its median absolute "
        "deviation, scaled to an SD. Dips that passed the same rule were counted too.",
    )
    table = pd.concat(rows, names=["recording", None]).reset_index(level=0).reset_index(drop=True)
    if table["dips_per_minute"].sum() > _MOST_DIPS * table["transient_rate"].sum():
        nissl.caveat("Many dips pass the same rule, so these peaks are fluctuations, not clean transients.")
    first = next(iter(signals.values()))
    if parameters.asks_for_design:
        own = {name: each[["signal", "transient_rate", "transient_amplitude"]] for name, each in rows.items()}
        statement = analyse(_measured(found, own, first.unit), _asked(parameters), warn_if_no_animals)
    else:
        statement = _describe(table, first.unit)
        for name, each in signals.items():
            frame = pd.DataFrame(each.values.round(4), columns=[f"{one} ({each.unit})" for one in each.names])
            frame.insert(0, "time (s)", each.times.round(4))
            nissl.save_table(frame[each.was_recorded], "dff" if len(signals) == 1 else f"dff_{name}")
    nissl.save_table(table, "fibres")
    shown = int(next(iter(rows.values()))["transient_rate"].argmax())
    peaks = transients(first.values[:, shown], first.rate, parameters.threshold)[0]
    nissl.save_figure(dff_figure(first, shown, peaks), "dff")
    return statement


def _describe(table: "pd.DataFrame", unit: str) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.phrases import listed

    means, count = table.select_dtypes("number").mean().dropna(), len(table)
    for name, value in means.items():
        nissl.record("transients_per_minute" if name == "transient_rate" else str(name), value, n=count)
    who = table["signal"][0] if count == 1 else f"Averaged over {counted(count, 'fibre')}, the signal"
    size = (
        f", with a median height of {number(means['transient_amplitude'])} {unit}"
        if "transient_amplitude" in means
        else ""
    )
    sd, rate = number(means["sd"]), number(means["transient_rate"])
    text = f"{who} has an SD of {sd} {unit} and {rate} transients a minute{size}."
    steps = [f"the baseline falls by {means['share_bleached']:.1%}"] if "share_bleached" in means else []
    steps += (
        [f"the control explains {means['share_of_control']:.0%} of the variance"]
        if means["share_of_control"]
        else []
    )
    text += f" Over a recording {listed(steps)}." if steps else ""
    if 1 < count <= 6:
        names = (
            table["signal"] if table["signal"].is_unique else table["signal"] + " in " + table["recording"]
        )
        text += f" Transients a minute: {listed(names + ' ' + table['transient_rate'].map(number))}."
    write_up.results(text)
    verdict = "ΔF/F is computed." if "share_bleached" in means else "The signal looks normalised already."
    return Statement(verdict=verdict, text=f"{text} This describes the recordings, and tests nothing.")
