"""The modal in which a plan is edited, and what comes back from it."""

import zlib
from collections.abc import Mapping

from nissl.agents import decisions
from nissl.agents.inputs import stated_facts
from nissl.agents.store import runs
from nissl.agents.store.records import Run, Status
from nissl.agents.values.plans import Step
from nissl.bot.slack.content import Block
from nissl.bot.slack.events import Edited, Payload
from nissl.bot.slack.views.blocks import (
    MAX_OPTIONS,
    bold,
    clipped,
    escaped,
    label,
    menu,
    sections,
    small_print,
)
from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.recipes.settings import as_text
from nissl.recipes.slots import editing
from nissl.recipes.slots.menus import Slot

CALLBACK, WORDS, FACTS = "edit_plan", "words", "facts"
_FACTS_HINT = (
    "One to a line, such as unit=mouse, rate=30, _1=rest or event.0=no boundary. Nissl remembers them for this data. "
    "Delete a line to withdraw it."
)
STALE = "That plan has been decided on or replaced. Use the newest card, or reply in the thread."
_BLOCKS, _INPUT, _OPTION = 100, 3000, 150
_NONE = "(none)"
_MORE_HINT = (
    "Separate several with commas. For example: age >= 60 as a filter, A|B to pool groups, 8-12 as a band."
)


def is_open_to_edits(run: Run, version: int) -> bool:
    return run.version == version and run.status == Status.AWAITING_APPROVAL


def modal(run: Run, typed: Mapping[int, Mapping[str, str]] | None = None) -> Block:
    """Return the form, set to the plan with the changes that were made in it so far."""
    assert run.plan
    blocks = [_input(WORDS, "Change in words", "", "For example: correct trials only", multiline=True)]
    if len(stated := "\n".join(_stated(run))) <= _INPUT:
        blocks.append(_input(FACTS, "Facts about the data", stated, _FACTS_HINT, multiline=True))
    for number, step in enumerate(run.plan.steps, 1):
        fields = _step(run, number, step, (typed or {}).get(number, {}))
        if len(blocks) + len(fields) >= _BLOCKS:
            blocks += small_print(
                f"From step {number} on there is no room for fields. Change those in words."
            )
            break
        blocks += fields
    return {
        "type": "modal",
        "callback_id": CALLBACK,
        "private_metadata": f"{run.id}/{run.version}",
        "title": label("Edit the plan"),
        "submit": label("Plan again"),
        "close": label("Back"),
        "blocks": blocks,
    }


def refreshed(view: Payload) -> Block | None:
    """Return the form with menus that fit what is now picked in it, or None if its plan is out of date."""
    run_id, version = view["private_metadata"].split("/")
    run = runs.get(run_id)
    if not (run.plan and is_open_to_edits(run, int(version))):
        return None
    steps = enumerate(run.plan.steps, 1)
    return modal(
        run, {number: _entered(run, number, step, view["state"]["values"])[0] for number, step in steps}
    )


def read(body: Payload) -> tuple[Edited, dict[str, str]]:
    """Return what was changed, and what is wrong with it by field."""
    view = body["view"]
    run_id, version = view["private_metadata"].split("/")
    run = runs.get(run_id)
    states = view["state"]["values"]
    texts = {field: "".join(_picked(states[field]["text"])) for field in (WORDS, FACTS) if field in states}
    current = is_open_to_edits(run, int(version))
    typed, errors = {}, {} if current else {WORDS: STALE}
    for number, step in enumerate(run.plan.steps if run.plan and current else [], 1):
        changes, problems = _entered(run, number, step, states)
        errors |= problems
        if changes:
            typed[number] = changes
    facts: list[str] = []
    try:
        facts = _changed_facts(run, texts[FACTS]) if FACTS in texts else []
    except InputError as error:
        errors[FACTS] = clipped(str(error), 300)
    if not errors and not typed and not facts and not texts[WORDS]:
        errors[WORDS] = "Nothing is changed yet. Describe a change here, or alter a field below."
    edited = Edited(
        key=f"edit/{view['id']}",
        user=body["user"]["id"],
        channel=run.channel,
        thread=run.thread,
        run_id=run_id,
        version=version,
        words=texts[WORDS],
        typed=typed,
        facts=facts,
    )
    return edited, errors


def _stated(run: Run) -> list[str]:
    return [f"{fact.key}={fact.value}" for fact in run.brief.facts if fact.source == "person"]


def _changed_facts(run: Run, text: str) -> list[str]:
    """Return the lines that are new, and KEY= for each fact whose line is gone."""
    now = {fact.key: fact.value for fact in stated_facts.parse(text.splitlines(), by="")}
    before = {fact.key: fact.value for fact in run.brief.facts if fact.source == "person"}
    return [f"{key}={now.get(key, '')}" for key in before | now if now.get(key) != before.get(key)]


def _slots(run: Run, step: Step, typed: Mapping[str, str]) -> list[Slot]:
    """Return a step's fields as they are once the changes are applied."""
    assert run.profile
    step = decisions.edited(step, typed, run.profile)
    if not step.recipe:
        return [] if step.check else [Slot("task", "What the new code is to do", "", [step.task], {})]
    return editing.editable(catalog.find(step.recipe), step.parameters, run.profile)


def _step(run: Run, number: int, step: Step, typed: Mapping[str, str]) -> list[Block]:
    blocks = sections(bold(clipped(f"{number}. {escaped(step.title)}", 300)))
    slots = _slots(run, step, typed)
    for slot in slots:
        field, action, text = f"{number}/{slot.name}", _action(slot, slots), _text(slot, slot.chosen)
        hint = f"Default: {slot.words}" if slot.is_default and not (slot.menu and slot.chosen) else ""
        choices = {value: words for value, words in slot.menu.items() if len(value) <= _OPTION}
        if choices and set(slot.chosen) <= choices.keys() and len(slot.chosen) < MAX_OPTIONS:
            if slot.none:
                choices = {_NONE: slot.none} | choices
            element = menu(action, choices, list(dict.fromkeys(slot.chosen)), slot.is_list)
            blocks.append(_field(field, slot.label, hint, element) | {"dispatch_action": not slot.is_list})
            if slot.takes_text or len(choices) > MAX_OPTIONS:
                blocks.append(_input(f"{field}/more", f"{slot.label}, typed", "", _MORE_HINT, False, action))
        elif len(text.encode()) > _INPUT:
            blocks += small_print(f"“{escaped(slot.label)}” is too long for a field. Change it in words.")
        else:
            blocks.append(_input(field, slot.label, text, hint, not step.recipe, action))
    return blocks


def _action(slot: Slot, slots: list[Slot]) -> str:
    """Return a field's id, which changes with what its menu depends on. Slack keeps what is entered under an id."""
    parents = [each.chosen for each in slots if each.name in {editing.RECIPE, slot.follows} - {slot.name}]
    return f"{zlib.crc32(ascii(parents).encode()):x}"


def _entered(run: Run, number: int, step: Step, states: Payload) -> tuple[dict[str, str], dict[str, str]]:
    """Return the texts that differ from the step by slot, and what is wrong with others by field.

    Fields are read from the top, since a pick decides which fields follow. One that it has outdated is passed over.
    """
    typed: dict[str, str] = {}
    errors, seen, slots = {}, set(), _slots(run, step, {})
    while slot := next((each for each in slots if each.name not in seen), None):
        seen.add(slot.name)
        field, action = f"{number}/{slot.name}", _action(slot, slots)
        if action not in states.get(field, {}):
            continue
        state, more = states[field][action], states.get(f"{field}/more", {}).get(action, {})
        items = _picked(state)
        if slot.is_list:
            items += [part.strip() for text in _picked(more) for part in text.split(",") if part.strip()]
        text = (
            "".join(items)
            if "value" in state
            else _text(slot, items if slot.is_list else _picked(more) or items)
        )
        if text != _text(slot, slot.chosen).strip():
            try:
                slots = _slots(run, step, typed | {slot.name: text})
                typed[slot.name] = text
            except InputError as error:
                errors[field] = clipped(str(error), 300)
    return typed, errors


def _picked(state: Payload) -> list[str]:
    """Return what is typed into a field, or picked from its menu."""
    options = state.get("selected_options") or [state.get("selected_option") or state]
    return [text for each in options if (text := (each.get("value") or "").strip()) not in ("", _NONE)]


def _text(slot: Slot, items: list[str]) -> str:
    return as_text(list(dict.fromkeys(items))) if slot.is_list else "".join(items)


def _input(field: str, name: str, value: str, hint: str, multiline: bool, action: str = "text") -> Block:
    element = {"type": "plain_text_input", "action_id": action, "multiline": multiline, "max_length": _INPUT}
    return _field(field, name, hint, element | ({"initial_value": value} if value else {}))


def _field(field: str, name: str, hint: str, element: Block) -> Block:
    block = {"type": "input", "block_id": field, "optional": True, "label": label(clipped(name, 2000))}
    return block | {"element": element} | ({"hint": label(clipped(hint, 2000))} if hint else {})
