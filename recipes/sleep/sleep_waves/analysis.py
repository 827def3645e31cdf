"""Find spindles and slow waves, and give their density, frequency, amplitude and duration."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

import nissl
from nissl import extras
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.phrases import listed
from nissl.roles import Options
from nissl.sleep.parameters import SleepParameters
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.sleep.study import Parts, Rows, SleepStudy

UNITS = {"density": "per min", "count": "", "frequency": "Hz", "amplitude": "µV", "duration": "s"}
CRITERIA = {
    "spindles": "12–15 Hz for 0.5–2 s, by relative power, correlation with the broad band and RMS",
    "slow waves": "0.3–1.5 Hz, with a trough of 40–200 µV and 75–350 µV from trough to peak",
}
_WAVES = Options(
    {
        "spindles": ("spindle", "spindles"),
        "slow waves": ("slow wave", "slow waves", "slow oscillation", "slow oscillations"),
    }
)
_MEASURES = Options(
    {
        "density": ("density", "rate", "per minute"),
        "count": ("count", "number of"),
        "frequency": ("frequency", "faster", "slower"),
        "amplitude": ("amplitude", "bigger", "smaller"),
        "duration": ("duration", "longer", "shorter", "length"),
    }
)
_SLOWEST_HZ = 40


class Parameters(SleepParameters):
    wave: Annotated[Literal["both", "spindles", "slow waves"], _WAVES] = Field(
        "both", description="The waves to find"
    )
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Such as density or amplitude (the usual if empty)"
    )


def _variable(wave: str, measure: str) -> Variable:
    label = f"{wave.removesuffix('s').replace(' ', '-')} {measure}"
    return Variable(
        name=label.replace(" ", "_").replace("-", "_"), kind="amount", label=label, unit=UNITS[measure]
    )


def _plan(
    data: "nissl.Dataset", parameters: Parameters
) -> tuple["SleepStudy", "Parts", list[str], list[Variable]]:
    """Return the study, the stages that get a row, the kinds of wave, and the outcomes."""
    from nissl.sleep.study import SleepStudy

    extras.require("sleep", "Finding spindles and slow waves")
    if unknown := [each for each in parameters.measures if each not in UNITS]:
        raise InputError(f"{unknown[0]} is no measure of these waves. Name {listed(UNITS, 'or')}.")
    study = SleepStudy.of(data, parameters, needs_eeg=True)
    kinds = [each for each in CRITERIA if parameters.wave in ("both", each)]
    if any(
        0 < study.recording(each).header.rate < _SLOWEST_HZ for each in study.chosen.acquisitions.values()
    ):
        raise InputError(f"Finding these waves needs EEG that is sampled at {_SLOWEST_HZ} Hz or more.")
    outcomes = [_variable(kind, each) for kind in kinds for each in parameters.measures or ["density"]]
    return study, study.parts(study.nrem), kinds, outcomes


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    study, parts, kinds, outcomes = _plan(data, parameters)
    details = [f"{kind.capitalize()} in {listed(parts)}, by YASA: {CRITERIA[kind]}" for kind in kinds]
    return study.card(f"Find {listed(kinds)}", details, list(parts), outcomes)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.sleep import figures, waves

    study, parts, kinds, outcomes = _plan(data, parameters)
    # The threshold comes from all of N2 and N3, so that a count in one does not depend on asking for the other.
    searched = sorted({*study.nrem, *(each for own in parts.values() for each in own)})
    found = study.each(lambda source, bouts: waves.of_night(source, bouts, parts, searched, kinds))
    rows = {
        name: pd.DataFrame(
            {"stage": part, "minutes": own[kinds[0]].minutes[part]}
            | {
                _variable(kind, key).name: size
                for kind in kinds
                for key, size in own[kind].summaries[part].items()
            }
            for part in parts
        )
        for name, own in found.items()
    }
    nights = study.chosen.acquisitions
    criteria = listed(f"{kind} ({CRITERIA[kind]})" for kind in kinds)
    nissl.method(
        "measure",
        f"YASA's detectors, with their defaults, found {criteria} at {study.where()}. Density was the count for each "
        f"minute of usable EEG in {listed(parts, 'or')}, and amplitude was peak to peak.",
        cites=["vallat2021"],
        software=["yasa"],
    )
    if any("NREM" in set(study.bouts(each)["stage"]) for each in nights.values()):
        nissl.caveat("The criteria are those for adult human scalp EEG, and may not fit other species.")
    if "slow waves" in kinds:
        nissl.note(
            "Slow waves are sought by their negative trough, so they depend on the reference and the polarity."
        )
    first, night = next(iter(nights.items()))
    figure, (hypnogram, *panels) = figures.night_figure(
        first, study.bouts(night), study.is_automatic, len(kinds)
    )
    figures.mark_waves(hypnogram, {kind: found[first][kind].events["peak"].to_numpy() for kind in kinds})
    for kind, axes in zip(kinds, panels, strict=True):
        figures.plot_each(
            axes,
            waves.LAGS,
            {kind: study.by_individual({name: own[kind].shape for name, own in found.items()})},
        )
        centre = "peak" if kind == "spindles" else "trough"
        axes.set(xlabel=f"Time from {centre} (s)", ylabel="EEG (µV)", title=f"Mean {kind.removesuffix('s')}")
        nissl.figures.caption(axes, f"The mean EEG around the {centre} of the {kind}.")
    nissl.figures.caption(figure, f"{listed(kinds).capitalize()} at {study.where()}.")
    statement = study.answer(
        rows, outcomes, figure, lambda: _describe(study, rows, list(parts), kinds), "waves", list(parts)
    )
    if len(nights) == 1:
        table = pd.concat({kind: found[first][kind].events for kind in kinds}, names=["wave"]).reset_index(
            level=0
        )
        nissl.save_table(table.drop(columns=["row", "at"]), "each wave")
    return statement


def _describe(study: "SleepStudy", rows: "Rows", parts: list[str], kinds: list[str]) -> str:
    sentences = []
    for kind in kinds:
        for part in parts:
            order = dict.fromkeys([*study.asked.measures, *UNITS])
            sizes = {each: study.recorded(rows, _variable(kind, each), part) for each in order}
            shape = listed(filter(None, [sizes["frequency"], sizes["amplitude"], sizes["duration"]]))
            found = f"{sizes['count']} ({sizes['density']}), on average {shape}" if shape else "none"
            sentences += [f"{kind.capitalize()} in {part}: {found}."] if sizes["density"] else []
    return f"{' '.join(sentences)} Measured at {study.where()}.{study.whose()}"
