"""Fills the slots of the design from the roles of columns and levels."""

from collections.abc import Iterable

from nissl.recipes.reading.grammar import contrasts, missing, patches
from nissl.recipes.reading.grammar.contrasts import Contrast, completed, keep_or_split, likeliest, split
from nissl.recipes.reading.grammar.draft import Draft
from nissl.recipes.reading.grammar.roles import EACH, FACTOR, OUTCOME, Said, outcomes_of, read_roles, withdraw
from nissl.recipes.reading.grammar.rows import keep, release
from nissl.recipes.reading.linking.sentence import KNOWN, Item, use
from nissl.recipes.reading.scope import DataColumn

COLUMNS_AS_GROUPS = "column"


def read_design(draft: Draft) -> None:
    said = read_roles(draft)
    patches.widen(draft, said)
    for column in [each for each in said.columns(EACH) if each.levels]:
        if draft.design != "describe" and (
            draft.before or len({*said.roles, *(each.column for each in said.levels)}) > 1 + draft.is_table
        ):
            own = said.contrast_of(column)
            split(draft, column, own.groups if own else list(column.levels))
            said.drop(column)
            if draft.before:
                withdraw(draft, column, said.items[column])
    if not draft.has("factors"):
        _read_target(draft, said)
    elif draft.design == "predict" and draft.is_table:
        _read_prediction(draft, said)
    else:
        _read_any_design(draft, said)


def _names(columns: Iterable[DataColumn]) -> list[str]:
    return list(dict.fromkeys(each.name for each in columns))


def _read_target(draft: Draft, said: Said) -> None:
    """Fill the one target of a recipe that has no designs."""
    values = draft.values
    named = [each for each in said.levels if not each.column.is_of_units and draft.has("groups")]
    columns = [each for each in said.roles if not said.contrast_of(each)]
    opposed = [
        each for each in named if each.strength == 2 or (each.column in said.roles and len(each.sides) > 1)
    ]
    own = [each for each in named if each.column.name == values.get("target")]
    if own and not columns and opposed in ([], own):
        patches.regroup(draft, (opposed := own)[0])
    elif opposed := opposed or ([] if columns or values.get("target") else likeliest(draft, named)):
        pairs = [
            (each, groups)
            for each in opposed
            for groups in contrasts.pairs_in(draft, each) or [completed(draft, each)]
        ]
        draft.variants.append([{"target": each.column.name, "groups": groups} for each, groups in pairs])
        for each in opposed:
            release(draft, each.column)
    elif len(columns) > 1 and draft.has("covariates") and "spikes" in draft.scope.kinds:
        values["covariates"], columns = _names(columns), []
    elif columns:
        values |= {"target": columns.pop(0).name, "groups": []}
    elif draft.needs("target") and not values.get("target"):
        missing.ask_for_target(draft)
    for each in (own for own in said.levels if own not in opposed):
        keep_or_split(draft, each)
    for column in columns:
        said.items[column].is_used = False


def _read_prediction(draft: Draft, said: Said) -> None:
    values = draft.values
    opposed = [each for each in said.levels if each.strength == 2 or each.column.name == values.get("target")]
    classes = [
        *said.columns(OUTCOME),
        *(each for each in said.roles if each.is_grouping and said.roles[each] != FACTOR),
    ]
    opposed = opposed[:1] or ([] if classes or values.get("target") else likeliest(draft, said.levels))
    target = next(iter([*(each.column for each in opposed), *classes]), None)
    for each in (own for own in said.levels if own not in opposed):
        each.keep(draft)
    if opposed and target and target.name == values.get("target"):
        patches.regroup(draft, opposed[0])
    elif target:
        values |= {"target": target.name, "groups": completed(draft, opposed[0]) if opposed else []}
    elif not values.get("target"):
        missing.ask_for_target(draft)
    features = _names(each for each in said.roles if each != target)
    draft.set_items("measures", features, [], draft.sentence.has("ADD"), [])
    values |= {"analysis": "predict", "factors": [], "predictors": []}
    use(draft.sentence.free("VS", "ONLY") if features else ())


def _read_any_design(draft: Draft, said: Said) -> None:
    values, sentence, design = draft.values, draft.sentence, draft.design
    outcomes = outcomes_of(draft, said) if draft.is_table else []
    causes = [each for each in said.roles if each not in outcomes and not said.contrast_of(each)]
    amounts = [each for each in causes if not each.is_grouping]
    is_against = _read_against(draft)
    is_wide = (
        draft.is_table
        and design == "compare"
        and not is_against
        and _are_groups(draft, said, [*outcomes, *amounts])
    )
    compared = _compared(
        draft,
        said,
        has_cause=bool(causes) or is_against or is_wide or len(outcomes) > 1 and design == "relate",
    )
    if is_wide:
        for each in compared:
            groups = completed(draft, each)
            if len(groups) < len(each.column.levels):
                keep(draft, each.column, "=", "|".join(groups))
        factors = _names(
            [*(each.column for each in compared), *(each for each in causes if each not in amounts)]
        )
        values |= {
            "analysis": design,
            "measures": _names([*outcomes, *amounts]),
            "target": COLUMNS_AS_GROUPS,
            "groups": [],
        }
        values["factors"] = factors or (
            values.get("factors", []) if draft.before.get("target") == COLUMNS_AS_GROUPS else []
        )
        use(sentence.free("VS"))
    elif draft.before:
        patches.apply(draft, said, outcomes, causes, compared)
    elif (
        amounts
        and design != "describe"
        or (design == "relate" and (any(each.is_numeric for each in causes) or not (compared or causes)))
    ):
        _relate(draft, said, outcomes, causes, compared)
    else:
        values |= {"analysis": "compare" if design == "relate" else design} | (
            {"measures": _names(outcomes)} if outcomes else {}
        )
        contrasts.set_factors(draft, causes, compared)
    _read_slopes(draft)
    _read_main_effect(draft)
    missing.ask_for_slots(draft)


def _compared(draft: Draft, said: Said, has_cause: bool) -> list[Contrast]:
    """Return the levels that are compared, and apply the others as filters."""
    sentence, values = draft.sentence, draft.values
    may_compare = not sentence.has("EACH", "POOL") and draft.design != "relate"
    found = [
        each
        for each in said.levels
        if each.strength == 2
        or each.column.name == values.get("target")
        or (each.strength and may_compare and (len(each.sides) > 1 or not draft.before))
    ]
    has_cause = (
        has_cause or bool(found) or any(values.get(name) for name in ("target", "conditions", "predictors"))
    )
    if not has_cause and draft.design in ("compare", "equivalence", "power") and not sentence.has("OPEN"):
        is_changed = sentence.has("MORE", "AFFECT") if values.get("events") else contrasts.compares(sentence)
        found = likeliest(draft, said.levels) if draft.is_table or is_changed else []
    for each in (own for own in said.levels if own not in found):
        keep_or_split(draft, each)
    return sorted(found, key=lambda each: -each.strength)


def _read_against(draft: Draft) -> bool:
    """Read the value against which a mean is tested. A share is put on the scale of its column."""
    pattern = "(?:VS|COMPARE (?:from|to|with)|GT|LT|over|under|EQ) (?:w|W|ROWS|of|,|SHARE){0,4} (?:NUM|SEC|HZ) (?!ROWS|CROSS)"
    for match in (
        draft.sentence.find(pattern)
        if draft.design in ("compare", "equivalence", "power", "describe")
        else ()
    ):
        columns = [thing.column for item in draft.sentence.items for thing in item.things("column")]
        number = match.items[-1]
        is_share = number.unit == "share" and any(
            each and each.range and each.range[1] <= 1 and not each.levels for each in columns
        )
        if not {"p", "alpha"} & set(draft.sentence.beside(match.items[0], -1).keys):
            draft.values["against"] = number.amount if is_share else number.number
            draft.design = "compare" if draft.design == "describe" else draft.design
            match.use()
    return draft.values.get("against") is not None


def _are_groups(draft: Draft, said: Said, numbers: list[DataColumn]) -> bool:
    """Return whether columns of numbers are set against each other, as the groups of a wide table are."""
    sentence, ranges = draft.sentence, [each.range for each in numbers if each.range]
    if len(ranges) < 2 or any(each not in said.items for each in numbers):
        return False
    widths = [high - low for low, high in ranges]
    if max(widths) > 8 * min(widths) or max(low for low, _ in ranges) - min(high for _, high in ranges) > sum(
        widths
    ):
        return False
    items: list[Item] = sorted({said.items[each] for each in numbers}, key=sentence.items.index)
    lead = sentence.beside(items[0], -1, ["of", KNOWN, "ALL", "NUM"]).symbol
    gap = {each.symbol for each in sentence.between(items[0], items[-1])}
    is_alone = len(numbers) == len(said.roles) and not any(each.strength for each in said.levels)
    is_paired = draft.values.get("pairing") == "paired" or any(
        each.things("option")[0].value == "paired" for each in sentence.items if each.symbol == "OPTION"
    )
    if len(items) == 1:
        is_changing = sentence.has("CROSS", "FACTOR", "WAYS", "BEFORE", "AFTER", "AFFECT") or bool(
            sentence.free("VS")
        )
        return (is_alone and not draft.before) or is_paired or is_changing
    is_opposed = "VS" in gap or "to" in gap or "from" in gap or lead in ("between", "by", "over")
    is_listed = len({id(said.lists[each]) for each in numbers}) == 1
    return is_opposed or (is_listed and (is_paired or (is_alone and not draft.before)))


def _relate(
    draft: Draft, said: Said, outcomes: list[DataColumn], causes: list[DataColumn], compared: list[Contrast]
) -> None:
    """Fill a correlation or a regression. Beside groups, an amount is a slope that may differ, or a covariate."""
    sentence, values = draft.sentence, draft.values
    use(sentence.free("VS"))
    if not causes and len(outcomes) == 2:
        outcomes, causes = outcomes[:1], outcomes[1:]
    amounts = [each for each in causes if not each.is_grouping] or [
        each for each in causes if each.is_numeric
    ]
    groups = [each for each in causes if each not in amounts]
    is_joint = bool(values.get("jointly")) or not sentence.has("RELATE") or sentence.has("REGRESS")
    is_listed = bool(groups) and said.lists[groups[0]] is said.lists.get(amounts[0])
    values |= {"measures": _names(outcomes)} if draft.is_table else {}
    if (
        (compared or groups)
        and len(amounts) == 1
        and sentence.has("CROSS", "COMPARE", "MORE", "DEPEND")
        and (not is_listed or sentence.has("CROSS"))
    ):
        values |= {"analysis": "compare", "trend": True}
        contrasts.set_factors(draft, [*groups, *amounts], compared)
    elif draft.design not in ("relate", "predict") and (compared or (groups and causes[0] in groups)):
        values |= {"analysis": draft.design, "covariates": [*values.get("covariates", []), *_names(amounts)]}
        contrasts.set_factors(draft, groups, compared)
    else:
        for each in compared:
            split(draft, each.column, completed(draft, each))
        for column in [each for each in groups if each.levels and not is_listed and not is_joint]:
            split(draft, column, list(column.levels))
            causes.remove(column)
        values |= {
            "analysis": "predict" if draft.design == "predict" else "relate",
            "predictors": _names(causes),
        }
        values |= {"jointly": is_joint and len(causes) > 1} if draft.is_table else {}
        if len(outcomes) > 1 and values["jointly"]:
            draft.variants.append([{"measures": [each.name]} for each in outcomes])


def _read_slopes(draft: Draft) -> None:
    """Fit a trend where something changes faster or more steeply. There is none without a factor of numbers."""
    factors = [
        draft.scope.column(each)
        for each in (draft.values.get("target", ""), *draft.values.get("factors", []))
    ]
    is_pace = any(each.text in ("faster", "slower", "steeper", "flatter") for each in draft.sentence.items)
    is_sloped = draft.values.get("trend") or (is_pace and draft.sentence.has("AFFECT") and len(factors) > 1)
    has_numbers = (
        any(each and each.is_numeric for each in factors) or draft.values.get("target") == COLUMNS_AS_GROUPS
    )
    if is_sloped and not has_numbers and draft.is_table and draft.values.get("analysis") == "compare":
        missing.ask_for_course(draft)
    draft.values["trend"] = bool(
        is_sloped and (has_numbers or draft.is_table) and draft.values.get("analysis") == "compare"
    )


def _read_main_effect(draft: Draft) -> None:
    sentence, values = draft.sentence, draft.values
    if sentence.has("CROSS"):
        values["main_effect"] = ""
    elif values.get("factors") and len(cues := sentence.free("MAIN")) == 1:
        near = [sentence.beside(cues[0], 1, ["of", "for"]), sentence.beside(cues[0], -1)]
        named = [each.column.name for each in near if each.symbol in ("COL", "LEVEL")]
        values["main_effect"] = named[0] if named and sentence.beside(near[0], 1).symbol != "AND" else ""
