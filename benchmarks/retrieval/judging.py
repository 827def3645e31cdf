"""Reading a question as a run would, though in this process, and comparing the plan with the expected one."""

import runpy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Any

import nissl
from nissl import extras
from nissl.agents.answering import direct_answers
from nissl.benchmarks.retrieval.tables import Case, Expected
from nissl.benchmarks.retrieval.telling import direct_answer, tells
from nissl.errors import InputError
from nissl.findings import Preview
from nissl.parameters import Condition
from nissl.recipes import catalog, reading
from nissl.recipes.reading import Request, Unable, Unclear
from nissl.recipes.reading.request import as_design
from nissl.recipes.reading.scope import Scope
from nissl.recipes.settings import Values, as_text, checked, from_text

VERDICTS = RIGHT, CHOSEN, STUCK, WRONG = (
    "right at once",
    "right after one choice",
    "not reached",
    "wrong without asking",
)
# Things in the data have several names, and a preview finds some by itself. Such values count by the plan they give.
_FOUND = {
    "table",
    "traces",
    "network",
    "expression",
    "array",
    "session",
    "family",
    "sensors",
    "unit",
    "pairing",
    "runs",
}
_FOUND |= {
    "replicate",
    "animal",
    "stimulus",
    "choice",
    "outcome",
    "maps",
    "across",
    "covariates",
    "task",
    "measures",
}
_SHORT_MENU, _MOST_TRIED = 8, 40
_ORDERINGS = {"<": float.__lt__, "<=": float.__le__, ">": float.__gt__, ">=": float.__ge__}


class SourceText:
    def __init__(self, path: Path) -> None:
        self.data = nissl.open(path)
        self.profile = nissl.describe(self.data)
        self.answers: Values = {}
        self._previews: dict[str, Preview | InputError] = {}

    def previewed(self, request: Request, pinned: Values) -> tuple[Preview | None, Request]:
        """Return a request's preview, and the request as that settles it. Without its extra, a recipe has none."""
        recipe = catalog.find(request.recipe)
        values = checked(recipe, request.parameters)
        if recipe.extra and extras.missing(recipe.extra):
            return None, Request(recipe.name, values)
        found, values = reading.settle(
            recipe, values, pinned, lambda given: self._preview(recipe.name, given)
        )
        return found, Request(recipe.name, values)

    def plan(self, question: str, earlier: Sequence[Request], pinned: Values) -> list[Request]:
        requests = reading.read(question, self.profile, earlier, pinned).requests
        return [self.previewed(each, pinned)[1] for each in requests]

    def remember(self, question: str, earlier: Sequence[Request], pins: Values) -> None:
        """Keep an answer about the study, such as its unit, as Nissl does. One about a question's words is not kept."""
        with suppress(Unclear):
            reading.read(question, self.profile, earlier, self.answers)
            self.answers |= pins

    def _preview(self, name: str, values: Values) -> Preview:
        if (key := f"{name} {values}") not in self._previews:
            try:
                self._previews[key] = _code(name)["preview"](self.data, _code(name)["Parameters"](**values))
            except InputError as error:
                self._previews[key] = error
        if isinstance(found := self._previews[key], InputError):
            raise found
        return found


def judge(case: Case, source: SourceText) -> tuple[str, str]:
    """Return the verdict, and what happened. A follow-up patches the request that its first question should give.

    Where one choice leads to the right plan, `source` remembers it as Nissl would, for the questions that follow.
    """
    stops = {plan[0].recipe for plan in case.accepted}
    if (told := direct_answer(case.question, source.data, source.profile, bool(case.earlier))) is not None:
        answer = told.partition(direct_answers.SUMMARY)[0]
        is_right = any(
            tells(answer, each[0].settings["text"]) for each in case.accepted if each[0].recipe == "tells"
        )
        is_open = direct_answers.SUMMARY in told
        return RIGHT if is_right or (is_open and "refuses" in stops) else STUCK if is_open else WRONG, answer[
            :200
        ]
    earlier = _earlier(case, source)
    if case.earlier and not earlier and case.earlier.accepted[0][0].recipe != "tells":
        # The thread's question is still open, and the reply is added to it.
        case = case._replace(question=f"{case.earlier.question}; {case.question}")
    earlier = [] if earlier and reading.is_whole(case.question, source.profile, earlier) else earlier
    try:
        plan = source.plan(case.question, earlier, source.answers)
    except InputError as error:
        happened = " ".join(str(error).split())[:200]
        is_refusal = isinstance(error, Unable) or not isinstance(error, Unclear)
        if "refuses" in stops or ("asks" in stops and not is_refusal):
            # Where Nissl cannot do it, a question that does not name the lack is no answer, but misleads nobody.
            return RIGHT if is_refusal or "asks" in stops or "I find no" in happened else CHOSEN, happened
        pins = next(
            (each for each in _choices(case, error) if _leads_there(case, source, earlier, each)), None
        )
        if pins:
            source.remember(case.question, earlier, pins)
        return CHOSEN if pins else STUCK, happened
    if _is_accepted(case, source, plan, source.answers):
        return RIGHT, ""
    if plan == earlier:
        # A run then says that the follow-up changes nothing.
        return RIGHT if "refuses" in stops else STUCK, "No change"
    return WRONG, " & ".join(map(shown, plan))


def _earlier(case: Case, source: SourceText) -> list[Request]:
    if not case.earlier:
        return []
    with suppress(InputError):
        plan = source.plan(case.earlier.question, _earlier(case.earlier, source), source.answers)
        if _is_accepted(case.earlier, source, plan, source.answers):
            return plan
    wanted = next((each for each in case.earlier.accepted if each[0].recipe in catalog.shipped()), [])
    return [_expected(source, each, source.answers)[1] for each in wanted]


def _choices(case: Case, error: InputError) -> Iterator[Values]:
    """Yield the ways to answer all that was asked at once. Of a long menu, only the entries in the label are tried."""
    if not isinstance(error, Unclear):
        return
    said = " ".join(
        text for plan in case.accepted for step in plan for text in step.settings.values()
    ).casefold()
    menus = [
        [
            each.pins
            for each in asked.choices
            if len(asked.choices) < _SHORT_MENU
            or each is asked.choices[-1 - asked.unlisted]
            or each.label.rpartition(": ")[2].casefold() in said
        ]
        for asked in (error.clarification, *error.clarification.further)
    ]
    for picks in islice(product(*menus), _MOST_TRIED):
        yield {name: value for each in picks for name, value in each.items()}


def _leads_there(case: Case, source: SourceText, earlier: list[Request], pins: Values) -> bool:
    with suppress(InputError):
        pins = source.answers | pins
        return _is_accepted(case, source, source.plan(case.question, earlier, pins), pins)
    return False


def _is_accepted(case: Case, source: SourceText, plan: list[Request], pinned: Values) -> bool:
    return any(
        len(steps) == len(plan)
        and all(any(_is_expected(source, step, each, pinned) for each in plan) for step in steps)
        for steps in case.accepted
        if steps[0].recipe in catalog.shipped()
    )


def _expected(source: SourceText, step: Expected, pinned: Values) -> tuple[Preview | None, Request]:
    recipe = catalog.find(step.recipe)
    request = Request(recipe.name, from_text(recipe, step.settings))
    with suppress(InputError):
        return source.previewed(request, pinned)
    with suppress(InputError):
        return None, Request(recipe.name, checked(recipe, request.parameters))
    return None, request


def _is_expected(source: SourceText, step: Expected, request: Request, pinned: Values) -> bool:
    if as_design(Request(step.recipe, {})).recipe != as_design(request).recipe:
        return False
    card, wanted = _expected(source, step, pinned)
    ours, theirs = (_meaning(source, each) for each in (request, wanted))
    differing = {name for name in ours | theirs if ours.get(name) != theirs.get(name)} - {
        "error_bars",
        "named_test",
    }
    if not differing or not differing <= _FOUND:
        return not differing
    if not card:
        # The label leaves open what its preview asks about.
        return differing.isdisjoint(step.settings) and differing.isdisjoint(("measures", "covariates"))
    # Only these values are swapped, since the order of groups shows on a plan and makes no difference.
    swapped = {
        name: wanted.parameters[name]
        for name in differing
        if name in wanted.parameters and name in request.parameters
    }
    with suppress(InputError):
        cards = [
            source.previewed(Request(request.recipe, request.parameters | each), pinned)[0]
            for each in ({}, swapped)
        ]
        is_named = (
            request.recipe != wanted.recipe
            or as_design(request).recipe == "compare_groups"
            or request.parameters.get("measures") == []
        )
        return bool(
            cards[0] and cards[1] and (cards[0].unit, cards[0].details) == (cards[1].unit, cards[1].details)
        ) and not (is_named and differing & {"measures", "covariates"})
    return False


def _meaning(source: SourceText, request: Request) -> dict[str, Any]:
    """Return a request without what makes no difference: defaults, order, and whether groups or filters pick rows."""
    fields = catalog.find(request.recipe).parameters.model_fields
    given = {name: value for name, value in request.parameters.items() if value != fields[name].default}
    values = as_design(Request(request.recipe, given)).parameters
    scope = Scope(source.profile, catalog.find(request.recipe))
    groups, target = values.pop("groups", []), values.pop("target", "")
    conditions = [*map(Condition.parse, values.pop("where", []))]
    conditions += [Condition(target, "=", "|".join(groups))] if groups and target != "column" else []
    values["pooled"] = groups if any("|" in each for each in groups) else []
    values["factors"] = list(filter(None, [target, *values.get("factors", [])]))
    if values.get("analysis") == "relate" and len(values.get("predictors", [])) < 2:
        values["measures"] = [*values.get("measures", []), *values.pop("predictors", [])]
        values.pop("jointly", None)
    if any((factor := scope.column(each)) and not factor.is_grouping for each in values["factors"]):
        values.pop("trend", None)
    for name in {each.column for each in conditions}:
        own, column = [each for each in conditions if each.column == name], scope.column(name)
        if column and column.levels:
            kept = [
                value
                for value, words in column.levels.items()
                if all(_meets(each, value, words) for each in own)
            ]
            values[f"where {column.name}"] = kept if len(kept) < len(column.levels) else []
        else:
            # A bound at the end of a column's range leaves nothing out.
            ends = [str(each) for each in column.range] if column and column.range else []
            own = [
                each
                for each in own
                if not (ends and each.operator in _ORDERINGS and all(_meets(each, end, "") for end in ends))
            ]
            values[f"where {name}"] = [
                f"{each.operator} {_plain(each.value.casefold().replace('sub-', ''))}" for each in own
            ]
    return {name: _plain(value) for name, value in values.items() if value not in ([], "", False)} | (
        {"against": 0} if values.get("against") == 0 else {}
    )


def _meets(condition: Condition, value: str, words: str) -> bool:
    if condition.operator in _ORDERINGS:
        with suppress(ValueError):
            return _ORDERINGS[condition.operator](float(value), float(condition.value))
        return False
    named = [_plain(each) for each in condition.value.split("|")]
    return (_plain(value) in named or _plain(words) in named) == (condition.operator == "=")


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return sorted(str(_plain(each)) for each in value)
    with suppress(ValueError):
        return float(str(value))
    parts = str(value).casefold().split("|")
    return _plain(parts) if len(parts) > 1 else parts[0].strip()


def shown(request: Request) -> str:
    fields = catalog.find(request.recipe).parameters.model_fields
    changed = {name: value for name, value in request.parameters.items() if value != fields[name].default}
    return f"{request.recipe} " + "; ".join(f"{name}={as_text(value)}" for name, value in changed.items())


@cache
def _code(name: str) -> dict[str, Any]:
    return runpy.run_path(str(catalog.find(name).folder / "analysis.py"))
