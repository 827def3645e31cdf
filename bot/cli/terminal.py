"""A run from the terminal: the same desk and workflows as in Slack, with prompts for buttons."""

import getpass
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from nissl.agents import decisions, desk, worker
from nissl.agents.inputs.sources import named_source
from nissl.agents.messages import teaching_requests
from nissl.agents.operations import warming
from nissl.agents.settings import settings
from nissl.agents.store import database, runs
from nissl.agents.store.records import ACTIVE, ENDED, Audience, Run, Status
from nissl.agents.values.lessons import Teaching
from nissl.agents.values.plans import Errand, Step
from nissl.agents.verification import outside_scripts
from nissl.bot.cli import ending, printing
from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.recipes.settings import as_text, checked, from_text
from nissl.recipes.slots import editing

DEMO_QUESTION = "Can resting EEG tell patients from controls?"
# Its own worker rings at each change. Looking is only for those that another process makes.
_LOOK_SECONDS = 0.25
_stirred = threading.Event()
runs.alarms.add(_stirred)


def ask(question: str, data: str, after: str, notes: list[Path], yes: bool, as_json: bool) -> int:
    source = named_source(data) if data else ""

    def start(origin: desk.Requester) -> Run:
        if source:
            warming.load_libraries()  # The sandbox is still starting.
        if not after:
            return desk.ask(question, origin, source, notes=[str(note.resolve()) for note in notes])
        _require_own(after)
        if not question.strip() and runs.get(after).status not in ENDED:
            return runs.get(after)
        return desk.reply(after, question, origin, source) or runs.get(after)

    return _attend(start, yes, as_json, (question, source), is_resumed=bool(after and not question.strip()))


def paper(run_id: str, is_alone: bool, as_json: bool) -> int:
    def start(origin: desk.Requester) -> Run:
        _require_own(run_id)
        errand = Errand(kind="paper", which=["last"] if is_alone else [])
        return desk.run_errand(errand, "For the paper", origin, run_id)

    return _attend(start, True, as_json)


def rerun(run_id: str, as_json: bool) -> int:
    return _attend(lambda origin: desk.rerun(run_id, origin), True, as_json)


def run_recipe(name: str, data: str, assignments: list[str], as_json: bool) -> int:
    recipe = catalog.find(name)
    if loose := [each for each in assignments if "=" not in each]:
        raise InputError(f"--set takes KEY=VALUE, got {loose[0]!r}.")
    values: dict[str, object] = {}
    for key, _, text in (each.partition("=") for each in assignments):
        for field, value in from_text(recipe, {key.strip(): text}).items():
            earlier = values.get(field)
            values[field] = earlier + value if isinstance(earlier, list) else value
    step = Step(recipe=recipe.name, parameters=checked(recipe, values, by_name=True))
    source = named_source(data)
    question = " ".join([recipe.name, *assignments])
    return _attend(
        lambda origin: desk.ask(question, origin, source, [step], False), True, as_json, (question, source)
    )


def import_recipe(folder: Path, yes: bool, as_json: bool) -> int:
    return _teach(Teaching(kind="import", place=str(folder)), f"Import {folder.name}", yes, as_json)


def roll_back(name: str, version: int | None, yes: bool, as_json: bool) -> int:
    return _teach(Teaching(kind="rollback", name=name, version=version), f"Roll back {name}", yes, as_json)


def learn(paper: str, repository: str, aim: str, yes: bool, as_json: bool) -> int:
    doi = teaching_requests.DOI.fullmatch(paper)
    if not (Path(paper).is_file() or doi):
        raise InputError(f"{paper} is neither a file nor a DOI.")
    if not (Path(repository).exists() or teaching_requests.GITHUB.fullmatch(repository)):
        raise InputError(f"{repository} is not a folder, a zip or an address at GitHub.")
    place = str(Path(repository).resolve()) if Path(repository).exists() else repository
    named = doi[1] if doi and not Path(paper).is_file() else str(Path(paper).resolve())
    return _teach(Teaching(kind="paper", paper=named, place=place), aim, yes, as_json)


def check(script: Path, data: str, target: str, unit: str, as_json: bool) -> int:
    step, source = outside_scripts.step_for(script, target, unit), named_source(data)
    return _attend(
        lambda origin: desk.ask(step.title, origin, source, [step], use_model=False), True, as_json
    )


def demo(as_json: bool) -> int:
    from nissl.simulate import resting_cohort

    database.engine()
    folder = settings().home / "demo" / "simulated-eeg"
    with database.lock("demo"):
        if not (folder / "dataset_description.json").exists():
            resting_cohort(folder)
    printing.aside(
        f"Simulated data: patients have half the alpha rhythm of controls.\nQuestion: {DEMO_QUESTION}"
    )
    return _attend(
        lambda origin: desk.ask(DEMO_QUESTION, origin, str(folder), use_model=False), True, as_json
    )


def _require_own(run_id: str) -> None:
    if runs.get(run_id).audience != Audience.TERMINAL:
        raise InputError(f"Run {run_id} belongs to a Slack thread. Reply to it there.")


def _teach(teaching: Teaching, words: str, yes: bool, as_json: bool) -> int:
    return _attend(lambda origin: desk.teach(teaching, words, origin), yes, as_json)


def _attend(
    start: Callable[[desk.Requester], Run],
    yes: bool,
    as_json: bool,
    request: tuple[str, str] | None = None,
    is_resumed: bool = False,
) -> int:
    """See a run through to its end, or to a question that nobody is here to answer."""
    with worker.working(shared=False) as name:
        origin = desk.Requester(getpass.getuser(), Audience.TERMINAL, owner=name)
        if run := request and worker.adopt(*request, name):
            printing.aside(f"Going on with run {run.id}, which was interrupted.")
        run = run or start(origin)
        ending.name_run(run.id)
        with runs.changing(run.id) as mine:
            mine.owner = mine.owner if mine.status in ACTIVE and worker.is_alive(mine.owner) else name
        seen = run.version if is_resumed and run.status == Status.AWAITING_APPROVAL else None
        try:
            while (run := _watch(run.id)).status not in ENDED and _respond(run, origin, yes, seen):
                pass
        except KeyboardInterrupt:
            run = (
                runs.get(run.id) if runs.get(run.id).status in ENDED else decisions.cancel(run.id, run.asker)
            )
        with ending.outcome(_exit_status(run)):
            printing.outcome(run, as_json)
    return _exit_status(run)


def _exit_status(run: Run) -> int:
    if run.status == Status.FINISHED:
        return 0
    return 2 if run.status not in ENDED or run.fault == "input" else 1


def _watch(run_id: str) -> Run:
    columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(
        *columns, console=printing.errors, transient=True, disable=not printing.errors.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)
        while (run := runs.get(run_id)).status in ACTIVE:
            bar.update(task, completed=run.progress, description=printing.harmless(run.activity))
            _stirred.wait(_LOOK_SECONDS)
            _stirred.clear()
    return run


def _respond(run: Run, origin: desk.Requester, yes: bool, seen: int | None) -> bool:
    """Put the plan or the question to the person. Returns False if nobody answers.

    `seen` is the version of the plan that an earlier command showed.
    """
    if run.status == Status.PAUSED:
        # --yes approves a plan, not spending past a budget.
        answer = _read(f"Paused. {run.activity} Go on? [y]es, [n]o: ") if sys.stdin.isatty() else None
        return answer in ("y", "yes") and bool(
            decisions.go_on(run.id, run.version, origin.asker, run.extensions)
        )
    if run.clarification:
        hint = "\nAnswer them in one line, or one by one." if run.clarification.further else ""
        answer = _read(f"{run.clarification.text()}{hint}\n> ") if sys.stdin.isatty() else None
        return bool(answer and _reply(run, answer, origin))
    printing.plan(run)
    if yes and run.plan and run.plan.needs_a_look and run.version != seen:
        if not sys.stdin.isatty():
            return False
        yes = False
    answer = "y" if yes else _read("Run it? [y]es, [n]o, [e]dit, skip N, or say what to change: ")
    if not answer:
        return answer is not None
    word, _, rest = answer.casefold().partition(" ")
    if answer.casefold() in ("y", "yes"):
        decisions.approve(run.id, run.version, origin.asker)
    elif answer.casefold() in ("n", "no"):
        decisions.cancel(run.id, origin.asker)
    elif answer.casefold() in ("e", "edit") and not run.brief.teaching:
        _edit(run, origin)
    elif word == "skip" and rest.isdecimal():
        decisions.decide_step(run.id, run.version, origin.asker, int(rest), approved=False)
    else:
        _reply(run, answer, origin)
    return True


def _reply(run: Run, text: str, origin: desk.Requester) -> bool:
    """Pass on a reply, and show what comes of it while the run keeps waiting. Returns whether it asked anything."""
    try:
        other = desk.reply(run.id, text, origin)
    except InputError as error:
        printing.aside(str(error))
        return True
    if other and other.id != run.id:
        other = _watch(other.id)
        printing.aside(other.answer.text() if other.answer else other.failure)
    return other is not None


def _edit(run: Run, origin: desk.Requester) -> None:
    """Let the person pick a slot and then its value. An empty line goes back to the plan."""
    assert run.plan and run.profile
    slots = [
        (number, slot)
        for number, step in enumerate(run.plan.steps, 1)
        if step.recipe
        for slot in editing.editable(catalog.find(step.recipe), step.parameters, run.profile)
    ]
    lead = "Step {}, " if len(run.plan.steps) > 1 else ""
    answer = _choose(
        [f"{lead.format(number)}{slot.label}: {slot.words}" for number, slot in slots], "Change which?"
    )
    if not (answer.isdecimal() and 0 < int(answer) <= len(slots)):
        return
    number, slot = slots[int(answer) - 1]
    how = "A number, or several with commas" if slot.is_list else "A number"
    how = f"{how} from the list, or a value in quotes" if slot.menu else "The new value"
    if not (answer := _choose(list(slot.menu.values()), f"{slot.label}. {how}; - for the default:")):
        return
    by_number = {str(at): value for at, value in enumerate(slot.menu, 1)}
    parts = [part.strip() for part in answer.split(",")] if slot.is_list else [answer]
    items = [by_number.get(part, part.strip("\"'")) for part in parts if part != "-"]
    text = as_text(items) if slot.is_list else "".join(items)
    try:
        decisions.edit(run.id, run.version, origin.asker, "", {number: {slot.name: text}})
    except InputError as error:
        printing.aside(str(error))


def _choose(labels: list[str], prompt: str) -> str:
    return _read("\n".join([*(f"{at}. {label}" for at, label in enumerate(labels, 1)), f"{prompt} "])) or ""


def _read(prompt: str) -> str | None:
    """Return a line, or None at the end of input."""
    printing.aside(prompt, end="")
    line = sys.stdin.readline()
    if not line:
        printing.aside("")
    return line.strip() if line else None
