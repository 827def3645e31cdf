"""Changes to the repertoire: the card that proposes each, and making it once it is approved."""

import difflib
import re
import time
from collections.abc import Mapping

from nissl.agents.learning.candidates import Candidate
from nissl.agents.learning.lab_defaults import described
from nissl.agents.store import database
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.lessons import Lesson
from nissl.agents.values.plans import Plan, Step
from nissl.errors import InputError
from nissl.recipes import catalog, lab

_ALIKE_WORDS, _ALIKE_CODE = 0.6, 0.8


def new_version(candidate: Candidate, declared: str, checks: list[str]) -> Plan:
    """A candidate that nearly repeats one of the lab's recipes becomes that one's next version."""
    name = next(
        (each.name for each in catalog.learned().values() if _is_alike(candidate, each)), candidate.name
    )
    name = candidate.name if lab.history(candidate.name) else name
    base, version = lab.current(name), max(lab.history(name), default=0) + 1
    named = candidate.model_copy(update={"name": name})
    if base and named.files(base) == _files(name, base):
        raise InputError(f"That is {name} as it already stands, in version {base}.")
    files = named.files(version)
    details = [candidate.aim, *checks]
    if candidate.source:
        details.append(f"From {candidate.source}; licence of the code: {candidate.licence}")
    lesson = Lesson(
        done=f"Learned {name}, version {version}. The next question that it fits will use it.",
        checks=checks,
        difference=_difference(_files(name, base), files),
        name=name,
        base=base,
        version=version,
        files=files | {lab.DECLARED: declared},
    )
    title = f"Update {name} from version {base} to {version}" if base else f"Add the recipe {name}"
    return Plan(steps=[Step(title=title, details=details)], lesson=lesson)


def with_file(plan: Plan, name: str, text: str) -> Plan:
    """Return the plan with one more file in the version that it adds."""
    assert plan.lesson
    lesson = plan.lesson.model_copy(update={"files": plan.lesson.files | {name: text}})
    return plan.model_copy(update={"lesson": lesson})


def rollback(name: str, version: int | None) -> Plan:
    """To the version before the present one, unless another is named. Version 0 takes the recipe out of use."""
    if default := lab.defaults().get(name):
        step = Step(
            title=f"Withdraw the default {name}", details=[f"{default.recipe}: {described(default.values)}"]
        )
        return Plan(steps=[step], lesson=Lesson(done=f"The default {name} is withdrawn.", withdraws=name))
    if not (history := lab.history(name)):
        raise InputError(
            f"The lab has no recipe or default called {name}. `nissl recipes history` lists them."
        )
    base = lab.current(name)
    version = max(base - 1, 0) if version is None else version
    if version == base or (version and version not in history):
        raise InputError(f"{name} has versions 1 to {max(history)}, and {base or 'none'} is in use.")
    lesson = Lesson(
        done=f"{name} is at version {version} again."
        if version
        else f"{name} is out of use. Its versions are kept.",
        difference=_difference(_files(name, base), _files(name, version)) if version else "",
        name=name,
        base=base,
        version=version,
    )
    title = f"Roll {name} back to version {version}" if version else f"Take {name} out of use"
    return Plan(steps=[Step(title=title)], lesson=lesson)


def enact(run: Run) -> Answer:
    """Doing this twice, as after a crash, changes nothing more."""
    assert run.plan and run.plan.lesson
    lesson, thread = run.plan.lesson, f"{run.channel}/{run.thread}" if run.thread else ""
    record = lab.Record(
        run=run.id, by=run.decided_by, at=run.approved_at or time.time(), thread=thread, checks=lesson.checks
    )
    keys = [f"{run.id[-8:]}-{at}" for at in range(1, len(lesson.defaults) + 1)]
    with database.lock("repertoire"):
        for key, default in zip(keys, lesson.defaults, strict=True):
            lab.keep_default(key, default.model_copy(update={"record": record}))
        if standing := lab.defaults().get(lesson.withdraws):
            lab.keep_default(lesson.withdraws, standing.model_copy(update={"withdrawn": record}))
        if lesson.name:
            _move(lesson, record)
    added = [lesson.name] if lesson.files else []
    undo = [f"To undo it: roll back {key}" for key in keys or added]
    return Answer(parts=[], remarks=[lesson.done], notes_on_data=undo)


def _move(lesson: Lesson, record: lab.Record) -> None:
    written = lab.history(lesson.name).get(lesson.version)
    is_taken = lesson.files and written and written.run != record.run
    if is_taken or lab.current(lesson.name) not in (lesson.base, lesson.version):
        raise InputError(
            f"{lesson.name} has changed since that card was made, so nothing was changed. Ask again."
        )
    if lesson.files and not written:
        lab.add(lesson.name, lesson.version, lesson.files, record)
    lab.use(lesson.name, lesson.version)


def _is_alike(candidate: Candidate, recipe: catalog.Recipe) -> bool:
    ours, theirs = (
        set(re.findall(r"[^\W_]{3,}", " ".join([each.aim, *each.asks]).lower()))
        for each in (candidate, recipe)
    )
    stored = (recipe.folder / "analysis.py").read_text(encoding="utf-8")
    code = difflib.SequenceMatcher(None, candidate.code.split(), stored.split(), autojunk=False).ratio()
    is_alike = len(ours & theirs) >= _ALIKE_WORDS * len(ours | theirs) or code >= _ALIKE_CODE
    return is_alike and bool(set(candidate.data) & set(recipe.data))


def _files(name: str, version: int) -> dict[str, str]:
    folder = lab.folder(name, version)
    return {each: (folder / each).read_text(encoding="utf-8") if version else "" for each in lab.SHARED_FILES}


def _difference(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    changes = (
        difflib.unified_diff(before[name].splitlines(), after[name].splitlines(), name, name, lineterm="")
        for name in before
    )
    return "\n".join(line for lines in changes for line in lines)
