"""What model calls cost, and the budgets of a run, a person and a day."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from sqlmodel import func, select

from nissl.agents.settings import settings
from nissl.agents.store import runs
from nissl.agents.store.database import reading
from nissl.agents.store.records import ModelCall, Run
from nissl.agents.store.waiting import Stopped
from nissl.agents.values.plans import Plan
from nissl.errors import SetupError


class Price(NamedTuple):
    """Dollars per million tokens in and out. The other two are factors."""

    input: float
    output: float
    cache_read: float = 0.1
    # On every token of a call whose prompt is longer than LONG_PROMPT.
    long_prompt: float = 1


class Tokens(NamedTuple):
    """A call's input that was fresh, written to the cache or read from it, and its output."""

    fresh: int = 0
    written: int = 0
    read: int = 0
    out: int = 0

    @property
    def read_in_all(self) -> int:
        return self.fresh + self.written + self.read


# NISSL_PRICES adds to these.
PRICES = {
    "claude-opus-5-6": Price(4, 20, cache_read=0.05),
    "claude-opus-5-5": Price(4, 20, cache_read=0.05),
    "claude-sonnet-5-6": Price(2, 10),
    "claude-sonnet-5-5": Price(2, 10),
    "claude-haiku-5-5": Price(0.1, 0.5, long_prompt=5),
    "claude-fable-5-2": Price(8, 40),
}
CACHE_WRITE, LONG_PROMPT = 1.25, 100_000
MAX_TOKENS, MIN_TOKENS = 32_000, 2_000

# The worst case of each call under way, by run. A run's calls are all made by one process.
_held: defaultdict[str, list[float]] = defaultdict(list)
_released = threading.Condition()


def price(model: str) -> Price:
    if model in settings().prices:
        return Price(*settings().prices[model])
    if settings().is_local(model):
        return Price(0, 0)
    try:
        return PRICES[model]
    except KeyError:
        raise SetupError(
            f"{model} has no price, so its cost cannot be capped. "
            f"Set NISSL_PRICES='{{\"{model}\": [2, 10]}}' ($ per million tokens in, out), or [0, 0] if it is free."
        ) from None


def cost(model: str, fresh: int = 0, written: int = 0, read: int = 0, out: int = 0) -> float:
    """Return the dollars for input tokens that are fresh, written to the cache or read from it, and for output."""
    rates = price(model)
    dollars = (
        (fresh + CACHE_WRITE * written + rates.cache_read * read) * rates.input + out * rates.output
    ) / 1e6
    return dollars * rates.long_prompt if fresh + written + read > LONG_PROMPT else dollars


class Paused(Stopped):
    """A budget is spent. The run waits until someone lets it go on."""


class Room(NamedTuple):
    """The dollars that a run may still spend, and the budget that allows the least."""

    dollars: float
    budget: str
    is_own: bool


def room(run_id: str) -> Room:
    """Return what a run may still spend. Once let go on, it has its allowance and no other budget."""
    run, chosen = runs.get(run_id), settings()
    limit = run.allowance_usd or chosen.run_budget_usd
    own = Room(limit - run.cost_usd - sum(_held.get(run_id, ())), f"this run's budget of ${limit:.2f}", True)
    if run.allowance_usd:
        return own
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    today = (
        select(Run.asker, func.sum(ModelCall.cost_usd)).join(ModelCall).where(ModelCall.made_at >= midnight)
    )
    with reading() as session:
        spent = dict(session.exec(today.group_by(Run.asker)).all())
    daily = {
        f"the asker's budget of ${chosen.person_budget_usd:.2f} a day": chosen.person_budget_usd
        - spent.get(run.asker, 0),
        f"the lab's budget of ${chosen.day_budget_usd:.2f} a day": chosen.day_budget_usd
        - sum(spent.values()),
    }
    held = sum(_held.get(run_id, ()))
    return min(
        [own, *(Room(left - held, name, False) for name, left in daily.items())],
        key=lambda each: each.dollars,
    )


def extension() -> float:
    return settings().run_budget_usd or 1


@contextmanager
def reserved(run: Run, model: str, prompt_tokens: int, extra: int = 0) -> Iterator[int]:
    """Set aside a call's worst case, and give the most output tokens that it may use.

    `extra` tokens come on top of the usual limit, and a budget too small for them stops the call. Calls made
    side by side wait for each other rather than share out a small remainder.
    """

    def worst(out: int) -> float:
        return cost(model, written=prompt_tokens, out=extra + out)

    with _released:
        _released.wait_for(lambda: not _held[run.id] or worst(MAX_TOKENS) <= room(run.id).dollars)
        left, budget, _ = room(run.id)
        if worst(MIN_TOKENS) > max(left, 0):
            raise Paused(f"The next call to the language model could pass {budget}.")
        each = (worst(MAX_TOKENS) - worst(0)) / MAX_TOKENS
        tokens = min(MAX_TOKENS, int((left - worst(0)) / each)) if each else MAX_TOKENS
        _held[run.id].append(worst(tokens))
    try:
        yield extra + tokens
    finally:
        with _released:
            _held[run.id].remove(worst(tokens))
            if not _held[run.id]:
                del _held[run.id]
            _released.notify_all()


def with_expectation(run: Run, plan: Plan) -> Plan:
    """Return the plan with a rough time and cost for its card. They are guesses, not limits."""
    models, recordings = settings().models, run.profile.recordings if run.profile else 0
    seconds, dollars = 0.0, 0.0
    for step in plan.steps:
        once = 5 + (step.seconds or recordings / 10)
        seconds += once if step.recipe else once * (10 if step.target else 1)
        if "models" in step.parameters:
            seconds += 60 + 3 * recordings
            if run.uses_model:
                dollars += step.parameters["rounds"] * cost(models.controller, 5000, out=1500)
        if not (step.recipe or step.script or step.keeps):
            seconds += 150
            dollars += 1.5 * cost(models.coder, 8000, out=5000)
            dollars += cost(models.formulator, 6000, out=1500) + cost(models.validator, 9000, out=1000)
    if run.uses_model:
        dollars += cost(models.interpreter, 4000, out=1000)
    return plan.model_copy(update={"expected_seconds": seconds, "expected_usd": dollars})
