"""Fills the slots of the design from the roles of columns and levels."""

from collections.abc import Iterable

from nissl.errors import InputError
from nissl.recipes.reading.designs import codes, contrasts, missing, patches, survival
from nissl.recipes.reading.designs.contrasts import Contrast, completed, is_predicted, keep_or_split, split
from nissl.recipes.reading.designs.roles import Said, gathered
from nissl.recipes.reading.grammar.draft import Draft
from nissl.recipes.reading.grammar.rows import release
from nissl.recipes.reading.linking.sentence import use
from nissl.recipes.reading.linking.things import flag_of
from nissl.recipes.reading.scope import DataColumn
from nissl.roles import Names

COLUMNS_AS_GROUPS = "column"
_PACES = ("fast", "slow", "steep", "flat", "rapid")


def read_design(draft: Draft) -> None:
    survival.pass_over_events(draft)
    codes.ask_about_codes(draft)
    said = gathered(draft)
    if len(said.outcomes) == 2 and any("ratio" in each.keys for each in draft.sentence.free("SHARE")):
        raise InputError("I do not form the ratio of two columns. Add it as a column, or ask about each.")
    patches.widen(draft, said)
    is_against = draft.has("against") and _read_against(draft, said)
    compared = _compared(draft, said, is_against)
    if not draft.has("factors"):
        _read_target(draft, said, compared)
    elif draft.design == "predict" and draft.is_table:
        _read_prediction(draft, said, compared)
    else:
        if (
            draft.is_table
            and draft.design in ("compare", "power", "equivalence")
            and not is_against
            and _are_groups(draft, said, compared)
        ):
            _read_columns_as_groups(draft, said, compared)
        elif draft.before:
            patches.apply(draft, said, compared)
            contrasts.forget_control(draft)
        else:
            _read_any_design(draft, said, compared)
        _read_simple_effects(draft, said)
        _read_slopes(draft)
        _read_main_effect(draft)
        missing.ask_for_slots(draft)
    # In "with dementia than without" the last word is the other side.
    use(
        item
        for each in draft.sentence.find("(?:VS|AND) (?:ROWS|w|in){0,2} (?:WITHOUT|NO) (?=,|;|$)")
        for item in each.items
        if said.causes or compared
    )
    use(draft.sentence.free("VS") if said.causes or len(said.outcomes) > 1 else ())


def _names(columns: Iterable[DataColumn]) -> list[str]:
    return list(dict.fromkeys(each.name for each in columns))


def _compared(draft: Draft, said: Said, is_against: bool) -> list[Contrast]:
    """Return the levels that are compared, and apply the others as filters."""
    values = draft.values
    possible = [
        each
        for each in said.levels
        if draft.has("groups") and (draft.has("factors") or not each.column.is_of_units)
    ]
    has_sides = any(each.sides[1:] for each in possible) and not draft.sentence.has("CROSS")
    if draft.has("around") or (has_sides and draft.scope.acquired and not draft.is_table):
        # In "the response to reward" one kind of event is set against its baseline, and not against the others.
        kinds = {name for each in draft.scope.acquired for name in each.factors}
        if contrasts.compares(draft.sentence) and len(possible) == 1 and not said.causes:
            kinds &= {"event"}
        possible = [each for each in possible if each.column.name not in kinds or len(each.sides) > 1]
    found = [each for each in possible if each.column.name == values.get("target") or each.is_compared]
    is_related = draft.design == "relate" and (said.causes or len(said.outcomes) > 1 or not draft.is_table)
    if is_against or is_related or draft.design in ("describe", "reliability") or draft.before:
        found = [
            each
            for each in found
            if len(each.sides) > 1 or each.column.name == values.get("target") or (draft.before and each.acts)
        ]
    has_cause = (
        found
        or said.causes
        or len(said.outcomes) > 1
        or is_against
        or any(map(values.get, ("target", "conditions", "predictors")))
    )
    needs_one = draft.needs("target") or (
        draft.is_table and draft.design in ("compare", "predict") and not draft.sentence.has("OPEN")
    )
    if not draft.is_table and not draft.before and not values.get("events"):
        # "Delta is higher in FTD" and "markers of basket cells" set a level against others.
        needs_one |= "groups" in draft.marked(Names) or (
            draft.design == "compare" and draft.sentence.has("MORE")
        )
        # So does "different in the KO".
        differing = [
            own.items[-1] for own in draft.sentence.find("(?:COMPARE|AFFECT) in LEVEL", with_used=True)
        ]
        inside = {name for each in draft.scope.acquired for name in each.factors}
        if (
            draft.design == "compare"
            and draft.scope.acquired
            and not (has_cause or values.get("over_trials"))
        ):
            found = [
                each for each in possible if each.items[0] in differing and each.column.name not in inside
            ]
            has_cause = found
    free = [each for each in possible if not each.is_only]
    is_counted = any(draft.sentence.find("(?:between|among|by) NUM"))
    if (
        needs_one
        and not (has_cause or is_counted)
        and len(free) == 1
        and not (draft.design == "predict" and said.outcomes)
    ):
        found = free
    for each in (own for own in said.levels if own not in found):
        keep_or_split(draft, each)
    return sorted(found, key=lambda each: len(each.sides) < 2)


def _read_target(draft: Draft, said: Said, compared: list[Contrast]) -> None:
    """Fill the one target of a recipe that has no designs."""
    values, columns = draft.values, list(said.causes)
    if getattr(draft.marked(Names).get("target"), "kind", "") == "trace" and (
        values.get("target") or values.get("bouts")
    ):
        # Beside the behaviour, a column of labels only says how the cells are shown.
        columns = [each for each in columns if each.is_numeric]
    opposed = [each for each in compared if len(each.sides) > 1] or compared[: not columns]
    # Beside "A vs B", levels that are only listed say in which rows.
    divided = [
        each
        for each in opposed
        if any(own.symbol == "VS" for own in draft.sentence.between(each.items[0], each.items[-1]))
    ]
    opposed = divided or opposed
    for each in (own for own in compared if own not in opposed):
        each.is_compared &= not divided
        keep_or_split(draft, each)
    is_split = (
        draft.needs("target")
        and values.get("target")
        and any(each.text == "split by" for each in draft.sentence.items)
    )
    if is_split and columns and columns[0].levels:
        contrasts.split(draft, columns[0], list(columns.pop(0).levels))
    if [each.column.name for each in opposed] == [values.get("target")]:
        patches.regroup(draft, opposed[0])
    elif opposed:
        pairs = [
            (each, groups)
            for each in opposed
            for groups in contrasts.pairs_in(draft, each) or [completed(draft, each)]
        ]
        draft.variants.append([{"target": each.column.name, "groups": groups} for each, groups in pairs])
        for each in opposed if draft.before else ():
            release(draft, each.column)
    elif len(columns) > 1 and draft.has("covariates") and "spikes" in draft.scope.kinds:
        values["covariates"], columns = [*_names(columns), *values.get("covariates", [])], []
    elif columns and not (
        draft.before.get("target") and draft.sentence.beside(said.items[columns[0]], -1).symbol == "ADD"
    ):
        values |= {"target": columns.pop(0).name, "groups": []}
    elif draft.needs("target") and not values.get("target"):
        missing.ask_for_target(draft)
    for column in columns:
        said.items[column].is_used = False


def _read_prediction(draft: Draft, said: Said, compared: list[Contrast]) -> None:
    values, named = draft.values, [*said.outcomes, *said.causes]
    classes = [each for each in named if each.is_grouping and (len(each.levels) < 3 or not each.is_numeric)]
    outcomes = [each for each in said.outcomes if not (draft.before and not each.is_grouping)]
    is_swapped = (
        len(classes) == 1
        and not any(each.is_grouping for each in outcomes)
        and not compared
        and len(named) == 2
    )
    target = next(
        iter([*(each.column for each in compared), *(classes if is_swapped else outcomes), *classes]), None
    )
    for each in compared[1:]:
        each.keep(draft)
    if compared and compared[0].column.name == values.get("target"):
        patches.regroup(draft, compared[0])
    elif target:
        values |= {"target": target.name, "groups": completed(draft, compared[0]) if compared else []}
    elif not values.get("target"):
        missing.ask_for_target(draft)
    features = _names(each for each in named if each != target)
    draft.set_items("measures", features, [], draft.sentence.has("ADD"), [])
    values |= {"analysis": "predict", "factors": [], "predictors": []}
    use(draft.sentence.free("ONLY") if features else ())


def _read_against(draft: Draft, said: Said) -> bool:
    """Read the value against which a mean is tested. A share is put on the scale of its column."""
    sentence = draft.sentence
    matches = list(codes.stated_values(draft))
    if not matches and _sets_groups_apart(draft, said):
        draft.values.pop("against", None)
    for match in matches:
        columns = [
            thing.column for item in sentence.items for thing in item.things("column") if item.role == "o"
        ]
        number = match.items[-1]
        is_share = number.unit == "share" and all(
            each and each.range and each.range[1] <= 1 for each in columns
        )
        draft.values["against"] = number.amount if is_share else number.number
        draft.design = "compare" if draft.design == "describe" else draft.design
        match.use()
    return draft.values.get("against") is not None


def _sets_groups_apart(draft: Draft, said: Said) -> bool:
    """Return whether a follow-up compares groups with each other, which ends a test against a value."""
    sentence = draft.sentence
    has_groups = any(each.is_grouping for each in said.causes) or any(each.sides[1:] for each in said.levels)
    has_groups |= any(each.text == "each other" for each in sentence.items)
    is_compared = sentence.has("COMPARE", "VS") and not sentence.has("EACH")
    return bool(draft.before) and has_groups and is_compared


def _are_groups(draft: Draft, said: Said, compared: list[Contrast]) -> bool:
    """Return whether columns of numbers are set against each other, as the groups of a wide table are."""
    sentence, numbers = draft.sentence, [each for each in (*said.outcomes, *said.causes) if _is_measure(each)]
    ranges = [each.range for each in numbers if each.range]
    widths = [high - low for low, high in ranges]
    is_tested = sentence.has("COMPARE", "MORE") or any(
        each.text.endswith(("t test", "ttest")) for each in sentence.items
    )
    is_tested |= any(each.plain == "BEFORE" for each in said.items.values())
    is_pair = len(ranges) == 2 == len({*said.outcomes, *said.causes}) and not (compared or draft.before)
    if is_tested and is_pair and any(sentence.find("COL (?:VS|COMPARE from) COL", with_used=True)):
        # However far apart their values are, a test of one against the other is no correlation.
        return not sentence.has("RELATE", "REGRESS")
    if (
        len(ranges) < 2
        or sentence.has("RELATE", "REGRESS")
        or max(low for low, _ in ranges) - min(high for _, high in ranges) > sum(widths)
    ):
        return False
    items = sorted({said.items[each] for each in numbers}, key=sentence.items.index)
    gap = {each.symbol for each in sentence.between(items[0], items[-1])}
    is_outcome = all(each in said.outcomes for each in numbers)
    is_paired = any(
        each.things("option")[0].value == "paired" for each in sentence.items if each.symbol == "OPTION"
    )
    is_one_scale = max(widths) < 2 * min(widths) and max(low for low, _ in ranges) < min(
        high for _, high in ranges
    )
    if not (max(widths) < 20 * min(widths) if is_outcome or is_paired else is_one_scale and "VS" in gap):
        return False
    is_alone = not (compared or draft.before) and all(each in numbers for each in said.causes)
    if compared and len(items) == 1 and len(numbers) > 6:
        return False
    is_within = sentence.has("CROSS", "FACTOR", "WAYS") and len(said.causes) + len(compared) < 2
    is_changing = is_within or sentence.has("BEFORE") or bool(sentence.free("VS"))
    is_opposed = gap & {"VS", "to", "from"} or sentence.beside(items[0], -1).symbol == "between"
    return bool(is_alone or is_paired or is_opposed or is_within or (is_changing and len(items) == 1))


def _is_measure(column: DataColumn) -> bool:
    return (
        column.is_numeric and not column.is_scheduled and not flag_of(column)[0] and column.kind != "category"
    )


def _read_columns_as_groups(draft: Draft, said: Said, compared: list[Contrast]) -> None:
    for each in compared:
        each.sides = [side.split("|") for side in completed(draft, each)]
        each.keep(draft)
    named = [*said.outcomes, *said.causes]
    factors = _names(
        [*(each.column for each in compared), *(each for each in named if not _is_measure(each))]
    )
    is_kept = draft.before.get("target") == COLUMNS_AS_GROUPS and not factors
    draft.values |= {"analysis": draft.design, "measures": _names(filter(_is_measure, named)), "groups": []}
    draft.values |= {"target": COLUMNS_AS_GROUPS} | ({} if is_kept else {"factors": factors})


def _read_any_design(draft: Draft, said: Said, compared: list[Contrast]) -> None:
    values, sentence, outcomes, causes = draft.values, draft.sentence, said.outcomes, said.causes
    if (
        len(outcomes) == len(causes) == 1
        and not outcomes[0].is_numeric
        and not flag_of(outcomes[0])[0]
        and _is_measure(causes[0])
    ):
        outcomes, causes = causes, outcomes
    pair = [each for each in said.items if each in (*outcomes, *causes) and _is_measure(each)]
    if len(pair) == 2 and any(sentence.find("RELATE (?:between|of)", with_used=True)):
        # In "the relation between X and Y" it is Y that is explained.
        outcomes, causes = pair[1:], [pair[0], *(each for each in causes if each not in pair)]
    elif draft.design == "relate" and len(outcomes) == 2 and not any(map(_is_measure, causes)):
        outcomes, causes = outcomes[:1], [outcomes[1], *causes]
    amounts = [each for each in causes if not each.is_grouping]
    if draft.design == "relate" and not amounts:
        amounts = [
            each
            for each in causes
            if each.is_numeric
            and ((each.kind != "category" and len(each.levels) != 2) or sentence.has("REGRESS"))
        ]
    groups = [each for each in causes if each not in amounts]
    values |= {"analysis": draft.design} | ({"measures": _names(outcomes)} if outcomes else {})
    is_listed = bool(amounts and groups) and _are_listed(draft, said, causes)
    is_moderated = (
        sentence.has("CROSS")
        or values.get("trend")
        or (sentence.has("COMPARE", "MORE", "DEPEND", "SAME") and not is_listed)
    )
    if draft.design == "describe" or not (amounts or (draft.design == "relate" and not (groups or compared))):
        values["analysis"] = "compare" if draft.design == "relate" else draft.design
        contrasts.set_factors(draft, causes, compared)
    elif len(causes) == 1 and not compared and draft.design == "predict" and is_predicted(sentence):
        # The recipe's own measures predict the amount.
        values["target"] = amounts[0].name
    elif (compared or groups) and len(amounts) == 1 and is_moderated:
        values |= {"analysis": "compare", "trend": True}
        contrasts.set_factors(draft, [*groups, *amounts], compared)
    elif draft.design not in ("relate", "predict") and (compared or causes[0] in groups):
        values["covariates"] = [*values.get("covariates", []), *_names(amounts)]
        contrasts.set_factors(draft, groups, compared)
    else:
        _relate(draft, outcomes, causes if is_listed else amounts, [] if is_listed else groups, compared)


def _are_listed(draft: Draft, said: Said, columns: list[DataColumn]) -> bool:
    items = sorted((said.items[each] for each in columns), key=draft.sentence.items.index)
    between = {each.symbol for each in draft.sentence.between(items[0], items[-1])}
    return between.isdisjoint(
        {"by", "per", "between", "for", "in", "COMPARE", "DEPEND", "SAME", "MORE", "is", ";"}
    )


def _relate(
    draft: Draft,
    outcomes: list[DataColumn],
    predictors: list[DataColumn],
    groups: list[DataColumn],
    compared: list[Contrast],
) -> None:
    """Fill a correlation or a regression, once in each group if there are groups."""
    values, sentence = draft.values, draft.sentence
    for each in compared:
        split(draft, each.column, completed(draft, each))
    for column in groups:
        split(draft, column, list(column.levels))
    values |= {
        "analysis": "predict" if draft.design == "predict" else "relate",
        "predictors": _names(predictors),
    }
    is_joint = bool(values.get("jointly")) or not sentence.has("RELATE", "VS") or sentence.has("REGRESS")
    values |= {"jointly": is_joint and len(predictors) > 1} if draft.is_table else {}
    if len(outcomes) > 1 and values["jointly"]:
        draft.variants.append([{"measures": [each.name]} for each in outcomes])


def _read_simple_effects(draft: Draft, said: Said) -> None:
    """Make the columns at whose levels the groups are compared further factors, and never the first."""
    values = draft.values
    names = list(filter(None, [values.get("target"), *values.get("factors", []), *_names(said.strata)]))
    first = next((each for each in names if each not in _names(said.strata)), "")
    if said.strata and first:
        values |= {"groups": values.get("groups", []) if first == values.get("target") else []}
        values |= {"target": first, "factors": [each for each in dict.fromkeys(names) if each != first]}


def _read_slopes(draft: Draft) -> None:
    """Fit a trend where something changes faster or more steeply. There is none without a factor of numbers."""
    values, sentence = draft.values, draft.sentence
    factors = [draft.scope.column(each) for each in (values.get("target", ""), *values.get("factors", []))]
    is_pace = any(each.text.startswith(_PACES) for each in sentence.items)
    # Scans of the same people are rows over time, as those of a table are. Other recordings have a time of their own.
    has_rows = draft.is_table or draft.scope.kinds == {"regional_measures"}
    is_faster = has_rows and _changes_faster(draft)
    is_sloped = values.get("trend") or is_faster or (is_pace and sentence.has("AFFECT") and len(factors) > 1)
    # Groups that are coded as numbers are not the time over which something changes.
    if is_faster and factors[0] and factors[0].levels and not factors[0].is_scheduled:
        factors = factors[1:]
    has_numbers = (
        any(each and each.is_numeric for each in factors) or values.get("target") == COLUMNS_AS_GROUPS
    )
    values["trend"] = bool(is_sloped and (has_numbers or has_rows) and values.get("analysis") == "compare")
    values["across"] = bool(values.get("across")) and values.get("analysis") == "relate"
    is_course = (
        draft.is_table and sentence.free("COURSE") and values.get("analysis") in ("compare", "describe")
    )
    is_survival = survival.is_of_survival(draft)
    if (values["trend"] or (is_course and not is_survival)) and not has_numbers and not sentence.has("OPEN"):
        missing.ask_for_course(draft)


def _changes_faster(draft: Draft) -> bool:
    """Return whether the words ask how fast something changes, as "declines faster" and "a steeper fall" do."""
    sentence = draft.sentence
    has_time = sentence.has("COURSE") or any(
        each.is_scheduled or each.is_elapsed for each in draft.scope.columns
    )
    # Mice that "fall faster" may only have a shorter latency.
    subject = "" if sentence.has("COURSE") else "(?:COL|TRACE|OPTION)"
    return has_time and any(
        item.text.startswith(_PACES)
        for match in sentence.find(f"{subject} AFFECT MORE (?:w|W)?|MORE (?:w|W)? AFFECT", with_used=True)
        for item in match.items
        if item.symbol != "AFFECT"
    )


def _read_main_effect(draft: Draft) -> None:
    sentence, values = draft.sentence, draft.values
    if sentence.has("CROSS"):
        values["main_effect"] = ""
    elif values.get("factors") and len(cues := sentence.free("MAIN")) == 1:
        near = [sentence.beside(cues[0], 1, ["of", "for"]), sentence.beside(cues[0], -1)]
        named = [each.column.name for each in near if each.symbol in ("COL", "LEVEL")]
        values["main_effect"] = named[0] if named and sentence.beside(near[0], 1).symbol != "AND" else ""
