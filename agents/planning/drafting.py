"""From a run's brief to its plan: find the data, profile it, choose steps, and check them against it."""

import re
from pathlib import Path

from nissl.agents.analyses import previews
from nissl.agents.inputs import data_changes, documents, profiling, sources
from nissl.agents.learning import lab_defaults
from nissl.agents.llm import budget
from nissl.agents.messages import teaching_requests, threads
from nissl.agents.messages.mentions import SourceMention, mentioned, offered
from nissl.agents.planning import carried_settings, second_reading, suggestions
from nissl.agents.roles import planner
from nissl.agents.settings import settings
from nissl.agents.store import runs
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.plans import Brief, Plan, Step
from nissl.agents.verification import outside_scripts, step_forms
from nissl.archives import references_in
from nissl.errors import InputError
from nissl.recipes import reading
from nissl.recipes.reading import Clarification, OfferedChoice, Unclear
from nissl.study.facts import Fact

_UNUSED = "These words of the question had no effect on the analysis"
_TAKEN = "I took"


def locate(run: Run) -> tuple[str, Brief]:
    """Return the run's source, and its brief without the words that name it."""
    brief, roots = run.brief, settings().data_roots
    words, unanswered = brief.words, brief.unanswered
    known = run.source or (runs.get(run.parent_id).source if run.parent_id else "")
    if run.audience == Audience.TERMINAL:
        # Here a path comes by --data alone: the words can name only an archive's data set.
        references = references_in(threads.joined(unanswered, words))
        roots, mentions = [], [SourceMention(said, [str(named)]) for said, named in references]
    else:
        mentions = mentioned(threads.joined(unanswered, words), roots, plain_words=not known)
    for mention in mentions:
        words, unanswered = words.replace(mention.words, " "), unanswered.replace(mention.words, " ")
    brief = brief.model_copy(update={"words": words, "unanswered": unanswered})
    if not (re.search(r"\w", words + unanswered) or brief.base or documents.in_thread(run, ".py", ".ipynb")):
        # Data that comes with no words is described.
        brief = brief.model_copy(update={"intent": "describe"})
    return brief.pinned.get("source") or _source(run, known, mentions, roots), brief


def _source(run: Run, known: str, mentions: list[SourceMention], roots: list[Path]) -> str:
    """Return the data that is attached, named or known from the thread. Raises Unclear if that is not one."""
    given = run.audience == Audience.TERMINAL and run.source and run.version == 1
    uploaded = run.source and Path(run.source).is_relative_to(sources.uploads_folder(run.channel, run.thread))
    paths = list(dict.fromkeys(path for mention in mentions for path in mention.paths))
    if given or (uploaded and not paths):
        return run.source
    if len(paths) == 1 or (known and not mentions):
        return (paths or [known])[0]
    if mentions and not paths:
        raise InputError(f"There is no {mentions[0].words} in the lab's data folders, and none is attached.")
    if run.audience == Audience.TERMINAL and not paths:
        raise InputError(
            "Name the data with --data: a file, a folder, or a data set such as ds000001 or dandi:000003."
        )
    question = (
        "Which data do you mean?"
        if paths
        else "Which data? Attach a file, or name a folder or an archive's id."
    )
    offers = paths or [str(path) for path in offered(roots)]
    choices = [OfferedChoice(label=_short(Path(each), roots), pins={"source": each}) for each in offers[:8]]
    raise Unclear(Clarification(question=question, choices=choices))


def draft(run: Run) -> Plan:
    assert run.profile
    before = run.plan.steps if run.plan else run.brief.base
    brief = run.brief if run.is_rerun else carried_settings.recalled(run)
    run.brief = brief
    earlier = run.plan or (runs.get(run.parent_id).plan if run.parent_id else None)
    if check := None if run.is_rerun else outside_scripts.from_thread(run):
        plan = Plan(steps=[_previewed(run, check)])
    elif not brief.words.strip(" ;") and brief.base:
        # The same steps still leave the same words unheeded.
        warnings = earlier.warnings if earlier and earlier.steps == brief.base else []
        unheeded = [text for text in warnings if text.startswith((_UNUSED, _TAKEN))]
        facts = _assume_again(run)
        plan = Plan(steps=[_previewed(run, step) for step in brief.base], warnings=unheeded, facts=facts)
    elif run.uses_model:
        plan = second_reading.checked(run, planner.propose(run, earlier))
    elif brief.intent == "ideas":
        raise suggestions.offer(run.profile)
    else:
        plan = _from_recipes(run)
    if brief.words.strip(" ;") and not (brief.base and (run.uses_model or brief.intent == "change")):
        plan = plan.model_copy(update={"steps": [lab_defaults.applied(run, step) for step in plan.steps]})
    if earlier and not plan.branches and any(step.branch for step in plan.steps):
        tree = {name: getattr(earlier, name) for name in ("branches", "background", "papers")}
        tree["objections"] = earlier.objections if len(plan.steps) == len(earlier.steps) else []
        plan = plan.model_copy(update=tree)
    plan = plan.model_copy(update={"steps": [carried_settings.with_facts(run, step) for step in plan.steps]})
    changes = [
        *(brief.confirmed or _changed_facts(run, plan.facts)),
        *previews.changes(run, before, plan.steps),
    ]
    return budget.with_expectation(run, plan.model_copy(update={"changes": changes}))


def _assume_again(run: Run) -> list[Fact]:
    """Take up, and return, the facts that the run's last plan assumed and that nobody has corrected since."""
    corrected = {fact.key for fact in run.brief.stating}
    facts = [fact for fact in (run.plan.facts if run.plan else []) if fact.key not in corrected]
    assuming = profiling.assuming(run, facts)
    run.brief, run.profile = assuming.brief, assuming.profile
    return facts


def _previewed(run: Run, step: Step) -> Step:
    if step.check:
        step = step.model_copy(update={"details": [step_forms.placebo_line(run, step)]})
    return previews.previewed(run, step)


def _from_recipes(run: Run) -> Plan:
    assert run.profile
    base = threads.calls(run.brief.base) if run.brief.intent == "change" else []
    calls, unused, taken = reading.read(
        teaching_requests.without_rule(run.brief.words), run.profile, base, run.brief.pinned
    )
    same_data = (parent := runs.parent(run)) and data_changes.is_as_planned_for(parent, run)
    if calls == base and same_data and run.version == 1 and not run.brief.confirmed:
        raise InputError(
            "That changes nothing in the last analysis. Without a language model I can change groups, filters, "
            "windows, bands, channels and covariates, or run another recipe."
        )
    steps = [previews.previewed(run, Step(recipe=call.recipe, parameters=call.parameters)) for call in calls]
    warnings = [
        f"{lead} {'; '.join(own)}." for lead, own in ((_TAKEN, taken), (f"{_UNUSED}:", unused)) if own
    ]
    return Plan(steps=steps, warnings=warnings)


def _changed_facts(run: Run, proposed: list[Fact]) -> list[str]:
    """List the facts that differ from those under which the thread last analysed this data."""
    parent = runs.parent(run)
    if not parent or parent.source != run.source:
        return []
    old, new = ({fact.key: fact.in_words() for fact in each.brief.facts} for each in (parent, run))
    withdrawn = [f"no longer stated: {words}" for key, words in old.items() if key not in new]
    # A fact that is only proposed has a line of its own on the card, unless it takes another's place.
    added = {fact.key for fact in proposed} - old.keys()
    return [words for key, words in new.items() if old.get(key) != words and key not in added] + withdrawn


def _short(path: Path, roots: list[Path]) -> str:
    inside = [path.relative_to(root).as_posix() for root in roots if root in path.parents]
    return inside[0] if inside else path.name if path.is_absolute() else str(path)
