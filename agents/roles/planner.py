"""The Planner: answers from the record, plans a specific request, and hands a broad one to the research team."""

import re
from typing import get_args

from pydantic import BaseModel, Field

from nissl.agents import memory
from nissl.agents.inputs import documents, profiling
from nissl.agents.llm.conversation import Conversation
from nissl.agents.memory import thread
from nissl.agents.roles import orchestrator, planner_replies
from nissl.agents.roles.planner_replies import Answered, Restyling
from nissl.agents.roles.planner_tools import PlannerTools
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import Plan
from nissl.agents.verification import step_forms
from nissl.agents.verification.step_forms import MAX_STEPS, PlannedStep
from nissl.errors import InputError, NisslError
from nissl.recipes.reading import Clarification, OfferedChoice, Unclear
from nissl.study.facts import Fact
from nissl.study.variables import Kind

ROUNDS, CALLS_WITH_TOOLS = 3, 6
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight")
_BRANCHES = re.compile(rf"\b(\d+|{'|'.join(_NUMBERS)}) (branch(es)?|sub-?questions?)\b", re.I)


class Proposal(BaseModel):
    steps: list[PlannedStep] = Field([], description="For a specific request")
    searches: list[str] = Field([], description="For a broad question: keywords for the literature")
    hypotheses: list[str] = Field([], description="For a request for ideas: testable ones, the best first")
    question: str = Field("", description="What must be asked before planning")
    choices: list[str] = Field([], description="Possible answers to that question")
    impossible: str = Field("", description="Why this data cannot answer the request")
    answer: str = Field("", description="For a question that the record answers, with slots for its numbers")
    restyle: list[Restyling] = Field([], description="For a change in the look of figures")
    facts: list[str] = Field([], description="KEY=VALUE facts about the data, for the researcher to approve")


def propose(run: Run, earlier: Plan | None) -> Plan:
    """Return a plan whose steps have been checked against the data. Faults go back to the model.

    The run's facts and profile become those that the plan assumes. Raises Unclear to ask, and Answered if the
    message needs no plan.
    """
    wanted = branches_wanted(run.brief.words)
    branches = earlier.branches if earlier and run.brief.base else []
    tools = PlannerTools(run)
    talk = Conversation(
        run,
        "planner",
        str(run.version),
        Proposal,
        tools.offered(),
        CALLS_WITH_TOOLS,
        _variables(run, branches),
    )
    tools.uses, problem = talk.uses, ""
    for _ in range(ROUNDS):
        proposal = talk.reply(problem and f"That was checked against the data and failed: {problem}")
        _stop_if_open(proposal)
        try:
            facts = profiling.proposed(proposal.facts)
            assuming = profiling.assuming(run, facts)
            reply = planner_replies.from_record(run, proposal.answer, talk.uses)
            if not (proposal.steps or proposal.searches or wanted):
                raise _without_plan(run, proposal, facts, reply)
            plan = None if proposal.searches or wanted else _plan(assuming, proposal, branches)
        except Unclear:
            raise
        except InputError as error:
            problem = str(error)
            continue
        run.brief, run.profile = assuming.brief, assuming.profile
        plan = plan or orchestrator.plan(run, proposal.searches, wanted)
        return plan.model_copy(update={"facts": facts, "reply": reply.text()})
    raise NisslError(f"No workable plan came of {ROUNDS} tries. The last one failed because: {problem}")


def _variables(run: Run, branches: list[str]) -> dict[str, object]:
    parent = runs.parent(run)
    # Steps that have run on this data are in the thread already.
    has_run = not run.plan and parent and parent.findings and parent.source == run.source
    return {
        **step_forms.repertoire(run),
        **memory.variables(run),
        "words": run.brief.words,
        "kinds": get_args(Kind),
        "documents": documents.attached(run),
        "branches": branches,
        "base": [] if has_run else [thread.planned(step) for step in run.brief.base],
        "proposed": run.plan.facts if run.plan else [],
        "confirmed": run.brief.confirmed,
    }


def _without_plan(run: Run, proposal: Proposal, facts: list[Fact], reply: Answer) -> Exception:
    """Return what ends the planning for a proposal that has no steps."""
    if proposal.restyle:
        if facts:
            return InputError("Give `restyle` or `facts`, not both.")
        return Answered(reply, planner_replies.as_errands(run, proposal.restyle))
    if facts:
        said = "; ".join(fact.in_words() for fact in facts)
        question = f"{reply.text()} Shall I note this for the data: {said}?".strip()
        choice = OfferedChoice(label="Yes, note it", pins={"stating": [fact.model_dump() for fact in facts]})
        return Unclear(Clarification(question=question, choices=[choice]))
    return Answered(reply) if reply.text() else InputError("Every field is empty. Give one kind of reply.")


def branches_wanted(words: str) -> int:
    """Return the number of sub-questions that the words ask for, or 0."""
    if not (said := _BRANCHES.findall(words)):
        return 0
    word = said[-1][0].lower()
    count = _NUMBERS.index(word) + 1 if word in _NUMBERS else int(word)
    if not 1 <= count <= orchestrator.MAX_BRANCHES:
        raise InputError(f"A plan can have 1 to {orchestrator.MAX_BRANCHES} branches, not {count}.")
    return count


def _stop_if_open(proposal: Proposal) -> None:
    if proposal.impossible:
        raise InputError(proposal.impossible)
    if ideas := [text.strip() for text in proposal.hypotheses if text.strip()][:8]:
        choices = [
            OfferedChoice(label=text, pins={"words": f"Test this hypothesis: {text}"}) for text in ideas
        ]
        raise Unclear(
            Clarification(
                question="This data could test these, the most promising first. Which?", choices=choices
            )
        )
    if proposal.question:
        choices = [OfferedChoice(label=label) for label in proposal.choices if label.strip()]
        raise Unclear(Clarification(question=proposal.question, choices=choices[:8]))


def _plan(run: Run, proposal: Proposal, branches: list[str]) -> Plan:
    if len(planned := proposal.steps) > MAX_STEPS:
        raise InputError(f"A plan has 1 to {MAX_STEPS} steps.")
    if proposal.restyle:
        raise InputError("Give `restyle` or `steps`, not both.")
    in_tree = len(branches) if any(each.branch for each in planned) else 0
    steps = []
    for number, each in enumerate(planned, 1):
        try:
            steps.append(step_forms.accepted(run, each, number, in_tree))
        except InputError as error:
            raise InputError(f"Step {number}: {error}") from None
    return Plan(steps=steps)
