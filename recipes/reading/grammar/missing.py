"""Asks for the slots that a design needs and that no word filled."""

from nissl.errors import InputError
from nissl.recipes.reading.grammar import mentions
from nissl.recipes.reading.grammar.contrasts import compares
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.linking.sentence import UNKNOWN, Item, use
from nissl.recipes.reading.linking.things import Thing, flag_of, is_vague
from nissl.recipes.reading.scope import DataColumn

_GROUPS = ("group", "arm", "cohort", "condit")


def ask_for_slots(draft: Draft) -> None:
    values, sentence = draft.values, draft.sentence
    if sentence.has("OPEN"):
        return
    analysis = values.get("analysis")
    wants_all = draft.is_table and any(
        each.text in ("matrix", "anything", "everything")
        or (each.text in ("which", "what") and sentence.beside(each, 1).symbol != "is")
        or (each.symbol in ("ALL", "OTHERS") and sentence.beside(each, 1, ["of"]).symbol != "ROWS")
        for each in sentence.items
    )
    if draft.is_table and not values.get("measures") and not wants_all and not draft.before:
        numbers = [each for each in _free(draft) if each.is_numeric and not each.is_scheduled]
        amounts = [each for each in numbers if not each.is_grouping] or numbers
        likely = [each for each in amounts if each.kind == "duration"] if _is_of_survival(draft) else []
        if len(likely or amounts) == 1 and (likely or not _unknown(draft) or is_vague(amounts[0])):
            values["measures"] = [(likely or amounts)[0].name]
        else:
            others = [
                each
                for each in _free(draft)
                if each.is_numeric or flag_of(each)[0] or 1 < len(each.levels) < 7
            ]
            values["measures"] = _asked(
                draft, "Which column is the outcome?", list(dict.fromkeys([*amounts, *others]))
            )
    if (
        analysis == "relate"
        and not values.get("predictors")
        and len(values.get("measures", [])) < 2
        and not wants_all
    ):
        values["predictors"] = _asked(
            draft, "To which column is it related?", [each for each in _free(draft) if each.is_numeric]
        )
    is_plain = (
        not any(values.get(name) for name in ("predictors", "conditions", "events"))
        and values.get("against") is None
    )
    says_groups = any(each.keys[0] in _GROUPS[:3] for each in sentence.free("ROWS")) and compares(sentence)
    needs_groups = (draft.is_table and is_plain) or (says_groups and not sentence.has("LEVEL"))
    if (
        analysis in ("compare", "equivalence", "power")
        and needs_groups
        and not values.get("target")
        and _groupings(draft)
    ):
        ask_for_target(draft)
    elif (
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
        and (others := _groupings(draft))
    ):
        second = draft.ask("Which is the second factor?", {each.shown: each.name for each in others})
        values |= {"factors": [second]} if second else {}


def ask_for_target(draft: Draft) -> None:
    """Ask which column holds the groups, unless one alone can, or a word hints at one."""
    sentence, columns = draft.sentence, _groupings(draft)
    if not columns:
        raise InputError(f"{draft.scope.profile.name} has no column that divides it into groups.")
    hinted = {
        own.column for item in sentence.items if not item.is_used for own in item.things("column")
    } & set(columns)
    unknown = [each for each in sentence.free(UNKNOWN, "CODE") if _is_opposed(draft, each)]
    plain = [each for each in columns if not each.is_numeric] if not unknown else []
    if not sentence.has("OPEN"):
        lead = f"I find no {quoted(*unknown[:3])} in this data. " if unknown else ""
        chosen = (
            hinted.pop()
            if len(hinted) == 1
            else plain[0]
            if len(plain) == 1
            and any(each.keys[0] in _GROUPS for each in sentence.free("ROWS"))
            or len(columns) == 1 == len(plain)
            else None
        )
        chosen = chosen or draft.ask(
            f"{lead}Which column holds the groups?", {each.shown: each for each in columns}
        )
        draft.values |= {"target": (chosen or columns[0]).name, "groups": []}
        use([*unknown, *sentence.free("VS")])


def ask_for_course(draft: Draft) -> None:
    """Add the factor over which a slope is fitted."""
    columns = [
        each for each in _free(draft) if each.is_numeric and (each.is_scheduled or each.kind == "time")
    ]
    if not columns:
        raise InputError("A trend needs a column of numbers to run over, such as days or doses. Name one.")
    chosen = (
        columns[0]
        if len(columns) == 1
        else draft.ask("Over which column is the slope?", {each.shown: each for each in columns})
    )
    role = "factors" if draft.values.get("target") else "target"
    name = (chosen or columns[0]).name
    draft.values[role] = [*draft.values.get("factors", []), name] if role == "factors" else name


def _free(draft: Draft) -> list[DataColumn]:
    lists = ("factors", "predictors", "covariates", "measures")
    taken = {draft.values.get("target"), *(name for role in lists for name in draft.values.get(role, []))}
    return [each for each in draft.scope.columns if each.name not in taken and not each.is_id]


def _groupings(draft: Draft) -> list[DataColumn]:
    return [
        each
        for each in _free(draft)
        if (len(each.levels) > 1 or each.is_scheduled) and (draft.has("factors") or not each.is_of_units)
    ]


def _is_of_survival(draft: Draft) -> bool:
    return any(
        each.keys[0] in ("surviv", "kaplan", "cox", "hazard", "log", "logrank", "censor", "km")
        for each in draft.sentence.items
    )


def _is_opposed(draft: Draft, item: Item) -> bool:
    before, after = draft.sentence.beside(item, -1), draft.sentence.beside(item, 1, ["ROWS"])
    return before.symbol in ("VS", "by", "between", "PREDICT", "AND") or after.symbol in ("VS", "AND")


def _unknown(draft: Draft) -> list[Item]:
    """Return the first run of unknown words that describes nothing else, and so may be the name of a column."""
    runs = [each.items for each in draft.sentence.find("(?:W|CODE)+ (?!W|CODE|LEVEL|ROWS|COL)")]
    return max(runs, key=lambda own: any(each.links for each in own), default=[])


def _asked(draft: Draft, question: str, columns: list[DataColumn]) -> list[str]:
    if not columns:
        raise InputError(f"{draft.scope.profile.name} has no column of numbers for that.")
    use(unknown := _unknown(draft))
    options = dict(list(mentions.columns_like(draft, unknown[0] if unknown else None, columns).items())[:99])
    lead = f"I find no {quoted(*unknown)} in this data. " if unknown else ""
    chosen: list[Thing] = (
        draft.ask(lead + question, options | ({"All of them": []} if draft.is_table else {})) or []
    )
    mentions.learn(draft, " ".join(each.typed for each in unknown), chosen if unknown else [])
    return [each.name for each in chosen]
