"""Sleep time, efficiency, latencies and the time in each stage, from a hypnogram or from automatic staging."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.parameters import Condition
from nissl.phrases import counted, listed, number
from nissl.roles import Options
from nissl.sleep.parameters import SleepParameters
from nissl.study.variables import Variable

if TYPE_CHECKING:
    import pandas as pd

    from nissl.sleep.study import Parts, Rows, Sleep, SleepStudy

OF_NIGHT = {
    "total_sleep_time": ("total sleep time", "min"),
    "sleep_efficiency": ("sleep efficiency", "%"),
    "sleep_latency": ("sleep latency", "min"),
    "rem_latency": ("REM latency", "min"),
    "waso": ("wake after sleep onset", "min"),
    "awakenings": ("awakenings", ""),
}
OF_STAGE = {
    "minutes": ("time", "min"),
    "share": ("share", "%"),
    "bouts": ("bouts", ""),
    "bout_length": ("bout length", "min"),
}
_MEASURES = Options(
    {
        "total_sleep_time": ("total sleep time", "tst", "total sleep"),
        "sleep_time": (
            "sleep time",
            "sleep duration",
            "sleep less",
            "sleep more",
            "sleep longer",
        ),
        "sleep_efficiency": ("sleep efficiency", "efficiency"),
        "sleep_latency": ("sleep latency", "sleep onset latency", "fall asleep", "sol"),
        "latency": ("latency",),
        "rem_latency": ("rem latency", "rem sleep latency", "latency to rem", "rem onset latency"),
        "waso": ("waso", "wake after sleep onset"),
        "awakenings": ("awakenings", "wake up", "fragmentation", "fragmented"),
        "agreement": ("kappa", "cohen's kappa", "agreement", "agree", "agrees"),
        "minutes": ("minutes",),
        "share": tuple(
            f"{each}{of}"
            for each in ("percent", "percentage", "proportion", "share", "fraction")
            for of in ("", " of")
        ),
        "bouts": ("number of bouts", "bout count", "bouts", "bout number", "number of episodes"),
        "bout_length": ("bout length", "bout duration", "episode duration", "length of bouts"),
    }
)
# What a loose word means of the whole night, and of a stage.
_LOOSE = {"sleep_time": ("total_sleep_time", "minutes"), "latency": ("sleep_latency", "rem_latency")}
_LONG_WAKE_MINUTES = 120


class Parameters(SleepParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Such as waso or share (the usual if empty)"
    )


def _plan(data: "nissl.Dataset", parameters: Parameters) -> tuple["SleepStudy", "Parts", list[Variable]]:
    """Return the study, the stages that are measured, and the outcomes."""
    from nissl.data.acquired.readers.sleep.stages import STAGES
    from nissl.sleep.study import SleepStudy

    names = [each for each in parameters.measures if each != "agreement"]
    if "agreement" in parameters.measures:
        nights = [each.content for each in data.acquired("sleep")]
        if not any(each.scoring and each.recording for each in nights):
            raise InputError(
                "I measure the agreement of automatic with scored stages, which needs EEG with its hypnogram."
            )
        if parameters.staging != "automatic":
            raise InputError(
                "I measure no agreement between scorers or measures here. "
                "For that of my stages with yours, ask for “agreement of automatic staging”."
            )
    study = SleepStudy.of(data, parameters, needs_eeg=False)
    if unknown := [each for each in names if each not in OF_NIGHT | OF_STAGE | _LOOSE]:
        raise InputError(
            f"{unknown[0]} is no measure of sleep. Name {listed(OF_NIGHT | OF_STAGE, 'or', 12)}."
        )
    is_of_stages, parts = study.is_by_stage or bool(study.chosen.inside), study.stages(STAGES)
    if study.chosen.inside and "latency" in names and list(parts) != ["REM"]:
        raise InputError("I measure the latency to sleep and to REM, and to no other stage.")
    if study.is_by_stage:
        loose = {"total_sleep_time": "minutes", "sleep_time": "minutes", "latency": "sleep_latency"}
        names = [loose.get(each, each) for each in names]
    # Among several measures, a stage may belong to another one. A loose word then gets both its meanings.
    meant = slice(1) if not is_of_stages else slice(2) if names[1:] else slice(1, 2)
    names = [one for each in names for one in (_LOOSE[each][meant] if each in _LOOSE else [each])]
    is_named = any(Condition.parse(each).operator == "=" for each in study.chosen.inside)
    if (
        is_named
        and names
        and not set(names) & set(OF_STAGE)
        and (names, [*parts]) != (["rem_latency"], ["REM"])
    ):
        # No stage narrows a measure of the whole night, so in "N3 and WASO" it is a measure itself.
        names = ["minutes", *names]
    if not names:
        names = [*(() if is_of_stages else OF_NIGHT), "minutes", *(() if study.is_tested else ["share"])]
    if study.is_by_stage and study.is_tested and set(names) & set(OF_NIGHT):
        raise InputError("A measure of the whole night cannot be compared between stages.")
    outcomes = []
    for name in dict.fromkeys(names):
        label, unit = (OF_NIGHT | OF_STAGE)[name]
        is_wide = name in OF_STAGE and not (study.is_by_stage and study.is_tested)
        for part in parts if is_wide else [""]:
            own, shown = (f"{name}_{part}", f"{part} {label}") if part else (name, label)
            outcomes.append(Variable(name=own, kind="amount", label=shown, unit=unit))
    return study, parts, outcomes


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    study, parts, outcomes = _plan(data, parameters)
    method = "Latency and efficiency count from the first scored epoch"
    return study.card("Sleep architecture", [method], list(parts) if study.is_by_stage else [""], outcomes)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.sleep import architecture, figures

    study, parts, outcomes = _plan(data, parameters)

    def measure(night: "Sleep") -> "pd.DataFrame":
        bouts = study.bouts(night)
        stages = {part: architecture.of_stages(bouts, own) for part, own in parts.items()}
        if study.is_by_stage and study.is_tested:
            return pd.DataFrame([{"stage": part, **own} for part, own in stages.items()])
        wide = {f"{name}_{part}": value for part, own in stages.items() for name, value in own.items()}
        return pd.DataFrame([architecture.of_night(bouts) | wide])

    rows = study.chosen.each(measure)
    bouts = {name: study.bouts(each) for name, each in study.chosen.acquisitions.items()}
    nissl.method(
        "measure",
        "Sleep began with the first epoch of any stage but wake. Sleep latency counted from the first scored epoch, "
        "REM latency from sleep onset, and wake after sleep onset up to the last epoch of sleep. Efficiency was "
        "sleep over all scored time. A stage's share was of total sleep time, and that of wake of all scored time.",
    )
    of_night = {*OF_NIGHT} - ({"rem_latency"} if list(parts) == ["REM"] else set())
    if study.chosen.inside and (whole := [each.label for each in outcomes if each.name in of_night]):
        nissl.caveat(f"For {listed(whole)} I use the whole night, and not only {listed(parts)}.")
    is_late = any(
        architecture.of_night(each)["sleep_latency"] > _LONG_WAKE_MINUTES for each in bouts.values()
    )
    if is_late and {"sleep_efficiency", "sleep_latency"} & {each.name for each in outcomes}:
        nissl.caveat(
            "Scoring begins hours before sleep and lights-off is not known, which inflates latency and lowers "
            "efficiency."
        )
    is_cut = any(each["stage"].iloc[0] != "wake" for each in bouts.values())
    if is_cut and {"sleep_efficiency", "sleep_latency", "rem_latency"} & {each.name for each in outcomes}:
        nissl.caveat(
            "Scoring begins during sleep, so latencies and efficiency are not those of a whole night."
        )
    figure, (_, bars) = figures.night_figure(*next(iter(bouts.items())), study.is_automatic, 1)
    minutes = {
        part: study.by_individual(
            {name: architecture.of_stages(each, own)["minutes"] for name, each in bouts.items()}
        )[:, 0]
        for part, own in parts.items()
    }
    figures.plot_minutes(bars, minutes)
    nissl.figures.caption(figure, "Sleep architecture.")
    agreement = _agreement(study) if study.is_automatic else ""
    is_all = agreement and parameters.measures == ["agreement"] and not study.is_tested
    statement = study.answer(
        rows,
        outcomes,
        figure,
        lambda: agreement if is_all else _describe(study, rows, outcomes),
        "architecture",
    )
    if study.is_automatic:
        nissl.save_table(pd.concat(bouts, names=["recording"]).reset_index(level=0), "automatic hypnograms")
    if is_all:
        return statement.model_copy(update={"text": agreement})
    texts = [agreement, statement.text] if "agreement" in parameters.measures else [statement.text, agreement]
    return statement.model_copy(update={"text": " ".join(texts).strip()})


def _describe(study: "SleepStudy", rows: "Rows", outcomes: list[Variable]) -> str:
    sizes = [(each, size) for each in outcomes if (size := study.recorded(rows, each))]
    sentences = [listed((f"{each.label} {size}" for each, size in sizes if each.name in OF_NIGHT), most=9)]
    for name, (label, _) in OF_STAGE.items():
        own = [
            f"{each.name[len(name) + 1 :]} {size}" for each, size in sizes if each.name.startswith(f"{name}_")
        ]
        of = (
            " of sleep (for wake, of the scored time)" if any("wake" in each for each in own) else " of sleep"
        )
        sentences.append(f"{label}{of if name == 'share' else ''}: {listed(own, most=9)}" if own else "")
    text = " ".join(f"{each[0].upper()}{each[1:]}." for each in sentences if each)
    return (text or "That is undefined, since the stage never occurs.") + study.whose()


def _agreement(study: "SleepStudy") -> str:
    """Record and return how far the automatic stages agree with those that were scored."""
    import numpy as np

    from nissl.sleep import staging

    scored = [each for each in study.chosen.acquisitions.values() if each.content.scoring]
    found = list(filter(None, (staging.agreement(study.bouts(each), study.scored(each)) for each in scored)))
    if not found:
        return ""
    same, kappa = np.mean(found, axis=0)
    nissl.record("agreement", same, n=len(found))
    nissl.record("kappa", kappa, n=len(found))
    over = f", on average over {counted(len(found), 'recording')}" if found[1:] else ""
    return f"The automatic and the scored stages agree in {same:.0%} of epochs (κ = {number(kappa)}){over}."
