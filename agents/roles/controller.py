"""The Controller: when no candidate of a search passes, it says why and chooses Modify or Replan.

It sees scores of the units that are not sealed, and nothing of the others.
"""

import re
from typing import Literal

from pydantic import BaseModel, Field

from nissl.agents.llm import language_model
from nissl.agents.memory.slots import prose_fault
from nissl.agents.store.records import Run
from nissl.errors import NisslError
from nissl.model_cache import cards
from nissl.phrases import listed
from nissl.recipes.search.choices import Board, Contender, Round

MOST_CONTENDERS, NEW = 5, "new"
_TRIES, _LONGEST_DIAGNOSIS = 2, 500


class Decision(BaseModel):
    diagnosis: str = Field(description="Why nothing passed, in one or two sentences without numbers")
    action: Literal["modify", "replan"]
    queue: list[Contender] = Field(description="What to try next, the most promising first")
    strategy: str = Field("", description="For replan: the new features, exactly enough to be programmed")


def decide(run: Run, number: int, board: Board, modality: str, rounds: list[Round]) -> Decision:
    sources = [*board.sources, *(each.feature for each in rounds if each.code)]
    rejected: list[tuple[str, str]] = []
    for attempt in range(_TRIES):
        decision = language_model.call(
            run,
            "controller",
            f"{number}/{len(rounds)}/{attempt}",
            Decision,
            question=run.request,
            board=board,
            modality=modality,
            sources=sources,
            cards=[cards.CARDS[name] for name in sources if name in cards.CARDS],
            rounds=rounds,
            most=MOST_CONTENDERS,
            rejected=rejected,
        )
        if not (problem := _objection(decision, board, sources, modality)):
            return decision
        rejected.append((decision.model_dump_json(exclude_defaults=True), problem))
    raise NisslError(f"The Controller gave no workable round. {rejected[-1][1]}")


def _objection(decision: Decision, board: Board, sources: list[str], modality: str) -> str:
    replans, names = decision.action == "replan", [each.name for each in decision.queue]
    used = {source for each in decision.queue for source in each.sources}
    if not 0 < len(names) <= MOST_CONTENDERS or not all(each.sources for each in decision.queue):
        return f"The queue needs 1 to {MOST_CONTENDERS} candidates, each with a source."
    if unknown := used - ({*sources, NEW} if replans else set(sources)):
        return f"There is no source {listed(sorted(unknown), 'or')}."
    if replans and not (NEW in used and decision.strategy.strip()):
        return f"A replan needs a strategy, and a candidate with the source {NEW}."
    if len(set(names)) < len(names) or set(names) & {line.name for line in board.lines}:
        return "A candidate comes twice, or has been tried."
    lengths = {0, *range(2, 16)} if modality == "eeg" else {0}
    if any(each.components < 0 or each.window_seconds not in lengths for each in decision.queue):
        return "components cannot be negative, and window_seconds is 0 or, for EEG, from 2 to 15."
    if len(decision.diagnosis) > _LONGEST_DIAGNOSIS:
        return f"The diagnosis is longer than {_LONGEST_DIAGNOSIS} characters."
    # The 1 of POYO-1 is no number.
    titles = "|".join(card.title for card in cards.CARDS.values())
    return prose_fault(re.sub(titles, "", decision.diagnosis))
