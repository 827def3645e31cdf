"""Hidden strategies behind a run of choices: a GLM-HMM."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.behaviour.parameters import ChoiceParameters
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.parameters import Folds
from nissl.phrases import counted, evidence, listed, number
from nissl.roles import Amount

if TYPE_CHECKING:
    from nissl.behaviour.choices import Choices

FEWEST_TRIALS = 300
STABLE = 0.8


class Parameters(ChoiceParameters):
    states: Annotated[int, Amount(("states", "state", "strategies", "k"))] = Field(
        0, ge=0, le=6, description="The number of states (chosen on held-out data if 0)"
    )
    most_states: Annotated[int, Amount(("up to", "at most", "no more than", "max states"))] = Field(
        4, ge=2, le=6, description="The most states to try"
    )
    folds: Folds = 3


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    choices = _select(data, parameters)
    states = (
        counted(parameters.states, "state") if parameters.states else f"1 to {parameters.most_states} states"
    )
    method = f"GLM-HMM on stimulus, bias and previous choice; {states}, scored on held-out {choices.over}"
    return choices.preview("Find hidden strategies in the choices", [method], pace=4)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.behaviour.choice_figures import strategies_figure
    from nissl.behaviour.strategies import INPUTS, find_strategies
    from nissl.designs.verdicts import write_up

    choices = _select(data, parameters)
    choices.record_reading()
    found = find_strategies(choices, parameters.states, parameters.most_states, parameters.folds)
    count, occupancy = len(found.model.initial), found.posterior.mean(axis=0)

    nissl.record("states", count, n=choices.n)
    gains = {
        each: effect.record(f"gain of {each} states") for each, effect in found.gains.items() if each > 1
    }
    described = []
    for state, weights in enumerate(found.model.weights):
        for name, weight in zip(INPUTS, weights, strict=True):
            nissl.record(f"weight {name} state {state + 1}", weight)
        if count > 1:
            nissl.record(f"occupancy state {state + 1}", occupancy[state])
            nissl.record(f"dwell state {state + 1}", found.dwell[state])
            described.append(
                f"state {state + 1} (stimulus weight {number(weights[0])}, bias {number(weights[1])}) holds "
                f"{number(occupancy[state])} of the trials and lasts {number(found.dwell[state])} trials on average"
            )
    choices.report()
    sessions = choices.trials.session.to_numpy()
    nissl.save_figure(strategies_figure(found, choices), "strategies")
    shares = {f"state {state + 1}": own for state, own in enumerate(found.posterior.T)}
    nissl.save_table({"row": choices.trials.index + 1, "session": sessions, **shares}, "states")
    nissl.save_table(dict(zip(INPUTS, found.model.weights.T, strict=True)), "weights")

    sizes = [
        f"{write_up.tabled(f'Gain of {each} states (bits per trial)', own)} with {each} states"
        for each, own in gains.items()
    ]
    write_up.results(
        f"In {choices.sample_sizes}, the held-out gain over one state, in bits per trial, was {listed(sizes)}."
        if sizes
        else "",
        f"The final model had {counted(count, 'state')}.",
        *(
            f"State {state + 1} had weights of "
            f"{listed(f'{number(weight)} ({name})' for name, weight in zip(INPUTS, weights, strict=True))}"
            + (
                f", held {occupancy[state]:.0%} of the trials and lasted {number(found.dwell[state])} trials "
                "on average."
                if count > 1
                else "."
            )
            for state, weights in enumerate(found.model.weights)
        ),
    )
    held_out = f"bits per trial over one state, on held-out {choices.over} ({choices.sample_sizes})"
    if count == 1:
        best = max(gains.values(), key=lambda each: each.value, default=None)
        text = (
            f"The best model with more states gains {evidence(best)} {held_out}."
            if best
            else f"One state was fitted to {choices.sample_sizes}."
        )
        return Statement(
            verdict="No evidence of more than one strategy." if best else "One state, as asked.", text=text
        )
    nissl.record("stability", found.stability)
    nissl.caveat(
        "A bias that drifts smoothly, blocks of the task, or animals that differ also give states, so there is no p."
    )
    if found.stability < STABLE:
        nissl.caveat(
            "Fits to parts of the data divide the trials differently, so do not lean on the single states."
        )
    if found.dwell.min() < 5:
        nissl.caveat("A state lasts only a few trials, which is more like lapses than a strategy.")
    if count == parameters.most_states and not parameters.states:
        nissl.caveat("The most states that were tried did best, so there may be more.")
    text = (
        f"{count} states gain {evidence(gains[count])} {held_out}. S{'; '.join(described)[1:]}. "
        f"Fits to parts of the data agree on the state of {number(found.stability)} of the trials."
    )
    better = (gains[count].interval or (0, 0))[0] > 0
    return Statement(
        verdict=f"{count} states predict {'better' if better else 'no better'} than one.", text=text
    )


def _select(data: "nissl.Dataset", parameters: Parameters) -> "Choices":
    from nissl.behaviour.choices import select_choices

    choices = select_choices(data, parameters)
    if len(choices.trials) < FEWEST_TRIALS:
        raise InputError(
            f"A GLM-HMM takes at least {FEWEST_TRIALS} trials, and these are {choices.sample_sizes}."
        )
    return choices
