"""The card that stands for one version of a run: a plan, a question back, or the wait for either."""

import re

from nissl.agents import learning
from nissl.agents.analyses.previews import slot_lines
from nissl.agents.inputs import sources
from nissl.agents.llm import budget
from nissl.agents.store.records import Run, Status
from nissl.agents.values.lessons import OFFERS
from nissl.agents.values.plans import Plan, Step, steps_named
from nissl.bot.slack.content import Block, Message
from nissl.bot.slack.views.blocks import (
    bold,
    button,
    buttons,
    clipped,
    code,
    escaped,
    is_live,
    live,
    menu,
    pages,
    person,
    sections,
    small_print,
)
from nissl.phrases import counted, summed_up

_MOST_BUTTONS, _MOST_LISTED = 8, 30


def data_name(run: Run) -> str:
    assert run.profile
    name = "attached files" if sources.is_message_folder(run.profile.name) else run.profile.name
    return escaped(name) + (" (simulated)" if run.profile.simulated else "")


def planning(run: Run) -> list[Message]:
    status = live("status", sections(f"On it. {clipped(escaped(run.activity), 300)}…")[0])
    message = pages([status, buttons("run", button("Cancel", "cancel", run))])[0]
    return [message.model_copy(update={"routine": True})]


def lesson(run: Run) -> list[Message]:
    assert run.plan and run.plan.lesson
    (step,) = run.plan.steps
    blocks = sections(bold(escaped(step.title)), *(f"• {escaped(detail)}" for detail in step.details))
    blocks += code(run.plan.lesson.difference)
    blocks += sections(*(f":warning: {escaped(text)}" for text in run.plan.warnings))
    return pages([*blocks, _verdict(run)])


def plan(run: Run) -> list[Message]:
    assert run.plan
    if run.plan.lesson:
        return lesson(run)
    assert run.profile
    blocks = sections(bold(f"Plan for {data_name(run)}"), *map(escaped, run.profile.summary()))
    blocks += small_print(*(f"Note: {escaped(text)}" for text in run.profile.warnings))
    blocks += sections(escaped(run.plan.reply))
    blocks += sections(*(f"*Taken as fact:* {escaped(fact.in_words())}" for fact in run.plan.facts))
    blocks += sections(*(f"*Changed:* {escaped(text)}" for text in run.plan.changes))
    blocks += small_print(_background(run.plan))
    for heading, numbers in _branches(run.plan):
        blocks += [{"type": "divider"}, *sections(bold(heading))] if heading else []
        for number in numbers:
            blocks += _step(run, number, run.plan.steps[number - 1])
            if len(run.plan.steps) > 1:
                blocks.append(_step_state(run, number))
    blocks += sections(*(f"*Open objection:* {escaped(text)}" for text in run.plan.objections))
    blocks += sections(*(f":warning: {escaped(text)}" for text in run.plan.warnings))
    blocks += small_print(escaped(run.plan.expectation()))
    return pages([*blocks, _verdict(run)], f"Plan for {data_name(run)}")


def question(run: Run) -> list[Message]:
    """Return every open question: with buttons if there is one with few choices, and else each with a menu."""
    assert run.clarification
    questions, blocks = run.clarification.numbered(), []
    cancel = button("Cancel", "cancel", run)
    has_menus = len(questions) > 1 or len(questions[0][1]) > _MOST_BUTTONS
    for number, (text, labels) in enumerate(questions):
        fit = all(
            each.strip() and len(each.encode()) <= 75 and escaped(each) == each for each in labels.values()
        )
        numbered = {str(at): f"{at + 1}. {each}" for at, each in labels.items()}
        is_listed = not fit and len(labels) <= _MOST_LISTED
        blocks += sections(escaped(text), *map(escaped, numbered.values() if is_listed else []))
        if not has_menus:
            choices = [
                button(each if fit else f"Choice {at + 1}", "choose", run, at) for at, each in labels.items()
            ]
            blocks.append(buttons("choices-0", *choices, cancel))
        elif labels:
            blocks.append(buttons(f"choices-{number}", menu("pick", numbered)))
    if has_menus:
        blocks.append(buttons("run", button("Go on", "answer", run, style="primary"), cancel))
    hint = "Choose, or reply in this thread." if run.clarification.all_choices else "Reply in this thread."
    return pages([*blocks, live("hint", small_print(hint)[0])])


def pause(run: Run) -> Message:
    text = f"*Paused.* {escaped(run.activity)} So far it has cost ${run.cost_usd:.2f}, and nothing is lost."
    more = button(f"Go on, up to ${budget.extension():.2f} more", "go_on", run, run.extensions, "primary")
    choices = buttons("run", more, button("Cancel", "cancel", run))
    return pages([live("status", sections(text)[0]), choices])[0]


def failure(run: Run) -> list[Message]:
    if run.brief.errands:
        return pages(sections(escaped(run.failure)))
    lead = "The run failed." if run.approved_at else "I could not plan this."
    lead = "Nothing was learned." if run.brief.teaching else lead
    blocks = sections(f"{bold(lead)} {escaped(run.failure)}") + small_print(f"run {run.id}")
    if offers := learning.offers(run, None):
        blocks.append(buttons("documents", *(button(OFFERS[each], each, run) for each in offers)))
    return pages(blocks)


def cancellation(run: Run) -> str:
    return f"Cancelled by {person(run.decided_by)}. Nothing was run."


def superseded(card: Message) -> Message:
    was_question = any("choices-" in block.get("block_id", "") for block in card.blocks)
    return closed(card, "Answered." if was_question else "Replaced by a newer version below.")


def closed(card: Message, ending: str) -> Message:
    """Return a card as it was last shown, without its buttons. The run no longer holds what it said."""
    kept = [block for block in card.blocks if not is_live(block)]
    return Message(text=card.text if kept else ending, blocks=kept + small_print(ending))


def _background(plan: Plan) -> str:
    """Return the start of the background, without the citations, whose list is in the report."""
    text = " ".join(re.sub(r" ?\[\d[\d,–\- ]*\]", "", plan.background).split())
    if not text and not plan.papers:
        return ""
    lead = f"Background ({counted(len(plan.papers), 'paper')})" if plan.papers else "Background"
    return f"{lead}: {clipped(escaped(text), 300)}" if text else lead


def _branches(plan: Plan) -> list[tuple[str, list[int]]]:
    """Return each heading with the numbers of its steps. A plan without sub-questions needs no heading."""
    branch = {number: step.branch for number, step in enumerate(plan.steps, 1)}
    tree = [
        (f"Sub-question {at}: {escaped(text)}", [number for number in branch if branch[number] == at])
        for at, text in enumerate(plan.branches, 1)
    ]
    loose = [number for number in branch if not 1 <= branch[number] <= len(tree)]
    return [*tree, ("Other steps" if tree else "", loose)] if loose else tree


def _step(run: Run, number: int, step: Step) -> list[Block]:
    facts = [f"Unit of inference: {escaped(step.unit)}"] if step.unit else []
    if step.version:
        facts.append(f"the lab's recipe {escaped(step.recipe)}")
    elif not step.recipe:
        facts.append("your script" if step.check else "new code")
        if step.target:
            facts.append(f"placebo target: {escaped(step.target)}")
    if step.needs:
        facts.append(f"needs {steps_named(step.needs)}")
    chosen, defaults = slot_lines(run, step)
    blocks = sections(
        bold(f"{number}. {escaped(step.title)}"),
        escaped(" · ".join(chosen)),
        " · ".join(facts),
        escaped(step.task),
        *(f"• {escaped(detail)}" for detail in summed_up(step.details)),
    )
    return blocks + small_print(escaped(" · ".join(defaults)))


def _step_state(run: Run, number: int) -> Block:
    if number in run.decisions or run.status != Status.AWAITING_APPROVAL:
        state = {True: "approved", False: "skipped", None: "not run"}[run.decisions.get(number)]
        return small_print(f"Step {number}: {state}")[0]
    return buttons(
        f"step-{number}",
        button(f"Approve step {number}", "approve_step", run, number),
        button(f"Skip step {number}", "skip_step", run, number),
    )


def _verdict(run: Run) -> Block:
    assert run.plan
    if run.status == Status.AWAITING_APPROVAL:
        approve = "Approve" if run.plan.lesson else "Approve the rest" if run.decisions else "Approve all"
        return buttons(
            "run",
            button(approve, "approve", run, style="primary"),
            *([] if run.plan.lesson else [button("Edit", "edit", run)]),
            button("Cancel", "cancel", run),
        )
    if not run.approved_at:
        return small_print(cancellation(run))[0]
    if run.plan.is_covered:
        return small_print("This stays within the approved plan, so it needs no new approval.")[0]
    # A run remembers only its latest decider.
    did = "Approved, then cancelled" if run.status == Status.CANCELLED else "Approved"
    return small_print(f"{did} by {person(run.decided_by)}.")[0]
