"""Do earlier trials sway the choice? Nested logistic models, scored on held-out animals or sessions."""

from typing import Annotated

from pydantic import Field

import nissl
from nissl.behaviour.parameters import ChoiceParameters
from nissl.findings import Preview, Statement
from nissl.phrases import counted, evidence, listed
from nissl.roles import Amount

MEANINGS = {
    "choice": ("to switch sides", "to repeat choices"),
    "outcome": (
        "to leave a rewarded side and keep an unrewarded one",
        "to stay after a reward and switch after none",
    ),
}


class Parameters(ChoiceParameters):
    lags: Annotated[
        int,
        Amount(
            (
                "lags",
                "lag",
                "trials back",
                "back",
                "previous trials",
                "past trials",
                "last",
                "previous",
                "past",
            )
        ),
    ] = Field(3, ge=1, le=10, description="How many earlier trials get weights of their own")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.behaviour.choices import select_choices

    choices = select_choices(data, parameters, rewards=True, needs="nothing")
    base = "the stimulus" if choices.trials.stimulus.any() else "bias"
    method = (
        f"Logistic models of {base}, slow drift, and the choices and outcomes of the last "
        f"{counted(parameters.lags, 'trial')}, compared on held-out {choices.over}"
    )
    return choices.preview(f"Model choices from {base} and trial history", [method], pace=3)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.behaviour.choice_figures import history_figure
    from nissl.behaviour.choices import select_choices
    from nissl.behaviour.history import MODELS, fit_history
    from nissl.designs.verdicts import write_up

    choices = select_choices(data, parameters, rewards=True, needs="nothing")
    choices.record_reading()
    history = fit_history(choices, parameters.lags)

    gain = history.gain.record("history_gain")
    steps = {name: effect.record(f"gain {name.removeprefix('+ ')}") for name, effect in history.steps.items()}
    weights = {name: effect.record(f"weight {name}") for name, effect in history.weights.items()}
    choices.report()
    nissl.note(
        "The p of each weight, and of each step between models, is corrected by Holm; the intervals are not."
    )
    nissl.save_figure(history_figure(history, choices), "history")
    nissl.save_table(dict(zip((f"bits, {name}" for name in MODELS), history.bits.T, strict=True)), "held_out")
    nissl.save_table({"term": list(weights), "weight": [each.value for each in weights.values()]}, "weights")

    base, stimulus = "bias", ""
    if "stimulus" in weights:
        base, stimulus = "the stimulus", f", and the strongest stimulus {evidence(weights['stimulus'])}"
    text = [
        f"Beyond {base} and slow drift, the last {counted(parameters.lags, 'trial')} add {evidence(gain)} "
        f"bits per trial on held-out {choices.over} ({choices.sample_sizes}).",
        f"The previous choice weighs {evidence(weights['choice 1 back'])} log-odds, its outcome "
        f"{evidence(weights['outcome 1 back'])}{stimulus}.",
    ]
    added = history.gain.tabled("Gain from history (bits per trial)")
    sizes = [
        f"{history.weights[name].tabled(f'Weight of {name}', 'Holm')} for {meaning}"
        for name, meaning in {
            "choice 1 back": "the previous choice",
            "outcome 1 back": "its outcome",
            "stimulus": "the strongest stimulus",
        }.items()
        if name in weights
    ]
    write_up.results(
        f"In {choices.sample_sizes}, the last {counted(parameters.lags, 'trial')} changed the held-out "
        f"log-likelihood beyond {base} and slow drift by {added} bits per trial.",
        f"In log-odds, the weight was {listed(sizes)}.",
    )
    leanings = [
        meanings[weights[f"{kind} 1 back"].value > 0]
        for kind, meanings in MEANINGS.items()
        if history.weights[f"{kind} 1 back"].holds
    ]
    if history.gain.holds:
        text += [f"The tendency is {', and '.join(leanings)}."] if leanings else []
        return Statement(verdict="Recent trials sway the choice.", text=" ".join(text))
    if history.steps[MODELS[1]].holds:
        text.append(f"Slow drift, or a long memory, does add {evidence(steps[MODELS[1]])} bits per trial.")
    verdict = (
        "Cannot tell: the weights suggest it, prediction does not."
        if leanings
        else "No evidence that recent trials matter."
    )
    return Statement(verdict=verdict, text=" ".join(text))
