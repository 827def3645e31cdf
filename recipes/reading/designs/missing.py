"""Asks for the slots that a design needs and that no word filled."""

from nissl.errors import InputError
from nissl.recipes.reading.designs.choices import columns_like, resolve
from nissl.recipes.reading.designs.contrasts import compares
from nissl.recipes.reading.designs.survival import has_sure_event, is_of_survival
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import UNKNOWN, use
from nissl.recipes.reading.linking.things import CASES, flag_of
from nissl.recipes.reading.scope import DataColumn

_GROUPS = ("group", "arm", "cohort", "condit")
_KINDS = (*_GROUPS, "type", "class", "categori")


def ask_for_slots(draft: Draft) -> None:
    values, sentence = draft.values, draft.sentence
    if sentence.has("OPEN"):
        return
    analysis = values.get("analysis")
    wants_all = draft.is_table and any(
        each.text in ("matrix", "anything", "everything")
        or (each.text in ("which", "what") and sentence.beside(each, 1).symbol not in ("is", "COL"))
        or (each.text in ("all", "every", "other") and sentence.beside(each, 1, ["of"]).symbol != "ROWS")
        for each in sentence.items
    )
    if draft.is_table and not values.get("measures") and not wants_all and not draft.before:
        numbers = [each for each in _free(draft) if each.is_numeric and not each.is_scheduled]
        amounts = [each for each in numbers if not each.is_grouping] or numbers
        likely = (
            [each for each in amounts if each.is_time or len(amounts) == 1] if is_of_survival(draft) else []
        )
        linked = [
            link.thing.column
            for each in sentence.items
            for link in each.links
            if link.score > 1 and not each.is_used
        ]
        likely = likely or [each for each in amounts if each in linked and not sentence.free(UNKNOWN)]
        texts = [
            each.column.name
            for each in sentence.items
            if each.symbol == "COL" and not (each.column.levels or each.column.range)
        ]
        if texts and not numbers:
            # The preview says which cells keep the column from being numbers.
            values |= {
                "measures": texts[:1],
                "factors": [each for each in values.get("factors", []) if each != texts[0]],
            }
        elif len(likely or amounts) == 1 and (likely or not sentence.free(UNKNOWN)):
            values["measures"] = [(likely or amounts)[0].name]
        else:
            others = [
                each
                for each in _free(draft)
                if each.is_numeric or flag_of(each)[0] or 1 < len(each.levels) < 7
            ]
            values["measures"] = _asked(
                draft, "Which column is the outcome?", list(dict.fromkeys([*likely, *amounts, *others]))
            )
    if (
        analysis == "relate"
        and not values.get("predictors")
        and len(values.get("measures", [])) < 2
        and not wants_all
        # Regions are related to each other.
        and not (draft.has("regions") and draft.scope.acquired)
    ):
        values["predictors"] = _asked(
            draft, "To which column is it related?", [each for each in _free(draft) if each.is_numeric]
        )
    is_plain = (
        not any(values.get(name) for name in ("predictors", "conditions", "events"))
        and values.get("against") is None
    )
    says_groups = any(each.keys[0] in _GROUPS[:3] for each in sentence.free("ROWS")) and compares(sentence)
    says_groups |= any(
        each.items[-1].keys[0] in _KINDS for each in sentence.find("(?:by|between|among) NUM? ROWS+")
    )
    needs_groups = (draft.is_table and is_plain) or (says_groups and not sentence.has("LEVEL"))
    if _is_regional(draft) and is_plain and not (draft.before or values.get("target")):
        # Sides and regions may be set against each other. Anything else that differs needs a column.
        is_of_one = (
            values.get("sides", "found") in ("found", "together") and not values.get("regions", [])[1:]
        )
        is_opposed = sentence.free("VS", "between") and compares(sentence)
        is_of_cases = any(set(each.keys) & CASES for each in sentence.free("ROWS")) and sentence.find(
            "in ROWS"
        )
        is_graded = any(each.plain == "MORE" for each in sentence.items)
        if analysis == "compare" and is_of_one and (is_opposed or (is_of_cases and is_graded)):
            ask_for_target(draft)
    if (
        analysis in ("compare", "equivalence", "power")
        and needs_groups
        and not values.get("target")
        and groupings(draft)
    ) or (
        analysis == "describe"
        and not values.get("target")
        and any(each.items[1].keys[0] in _GROUPS for each in sentence.find("(?:EACH|by|per) ROWS"))
    ):
        ask_for_target(draft)
    factors = [
        values.get("target"),
        *values.get("factors", []),
        *(values.get(name) for name in ("conditions", "events")),
    ]
    if (
        analysis == "compare"
        and sentence.has("CROSS", "WAYS")
        and sum(map(bool, factors)) == 1
        and (others := groupings(draft))
    ):
        second = draft.ask("Which is the second factor?", {each.shown: each.name for each in others})
        values |= {"factors": [second]} if second else {}


def ask_for_target(draft: Draft) -> None:
    """Ask which column holds the groups, unless one alone can, or a word or a count hints at one."""
    sentence, columns = draft.sentence, groupings(draft)
    if not columns:
        advice = " Add a table with each person's id and group." if _is_regional(draft) else ""
        raise InputError(f"{draft.scope.profile.name} has no column that divides it into groups.{advice}")
    linked = {
        own.column
        for item in sentence.items
        if not item.is_used and item.text != "trial"
        for own in item.things("column")
    }
    counts = [each.items[0].number for each in sentence.find("NUM (?:ROWS|w|W)")]
    says_groups = any(each.keys[0] in _KINDS for each in sentence.free("ROWS"))
    fitting = [each for each in columns if each in linked] or [
        each for each in columns if len(each.levels) in counts
    ]
    fitting = fitting or [
        each
        for each in columns
        if not each.is_numeric and (len(columns) == 1 or (says_groups and "sex" not in keys(each.name)))
    ]
    if not sentence.has("OPEN"):
        options = {each.shown: each for each in (*fitting, *columns)}
        is_plain = len(fitting) == 1 and not sentence.free("VS", UNKNOWN)
        is_plain &= not any(2 <= each < len(own.levels) for each in counts for own in fitting)
        chosen = fitting[0] if is_plain else draft.ask("Which column holds the groups?", options)
        draft.values |= {"target": (chosen or columns[0]).name, "groups": []}
        use([*sentence.free("VS"), *(each.items[0] for each in sentence.find("NUM (?:ROWS|w|W)"))])


def ask_for_course(draft: Draft) -> None:
    """Add the factor over which a curve or a slope runs."""
    columns = [
        each for each in _free(draft) if each.is_numeric and (each.is_scheduled or each.kind == "time")
    ]
    if not columns and not draft.values["trend"]:
        return
    if draft.values["trend"]:
        # A slope by the number of the visit is another than one by the time that has passed.
        columns += [each for each in _free(draft) if each.is_elapsed and each not in columns]
    if not columns:
        raise InputError("A trend needs a column of numbers to run over, such as days or doses. Name one.")
    chosen = (
        columns[0]
        if len(columns) == 1
        else draft.ask("Over which column does it run?", {each.shown: each for each in columns})
    )
    role = "factors" if draft.values.get("target") else "target"
    name = (chosen or columns[0]).name
    draft.values[role] = [*draft.values.get("factors", []), name] if role == "factors" else name


def _free(draft: Draft) -> list[DataColumn]:
    lists = ("factors", "predictors", "covariates", "measures")
    taken = {draft.values.get("target"), *(name for role in lists for name in draft.values.get(role, []))}
    measures = [each for each in draft.scope.columns if each.name in draft.values.get("measures", [])]
    taken |= {each.event for each in measures if has_sure_event(draft, each)}
    return [each for each in draft.scope.columns if each.name not in taken and not each.is_individual]


def groupings(draft: Draft) -> list[DataColumn]:
    return [
        each
        for each in _free(draft)
        if (len(each.levels) > 1 or each.is_scheduled)
        and (draft.has("factors") or not each.is_of_units)
        and not (_is_regional(draft) and each.name == "recording")
    ]


def _is_regional(draft: Draft) -> bool:
    return draft.scope.kinds == {"regional_measures"}


def _asked(draft: Draft, question: str, columns: list[DataColumn]) -> list[str]:
    """Return the column that is chosen. Unknown words may be the asker's name for it."""
    if not columns:
        raise InputError(f"{draft.scope.profile.name} has no column of numbers for that.")
    unknown = [each for each in draft.sentence.free(UNKNOWN) if not each.text.endswith(("ed", "ing", "ly"))]
    if len(unknown) != 1:
        options = {each.shown: [each.name] for each in columns[:99]}
        return draft.ask(question, options | ({"All of them": []} if draft.is_table else {})) or []
    item = unknown[0]
    resolve(
        draft, item, f"I find no {quoted(item)} in this data. {question}", columns_like(draft, item, columns)
    )
    item.is_used = True
    return item.values if item.symbol == "COL" else []
