"""A follow-up changes what it names in the design, and keeps the rest."""

from rapidfuzz import fuzz

from nissl.designs.parameters import holds_at_one
from nissl.parameters import Condition
from nissl.recipes.reading.designs.casting import adjusted_for
from nissl.recipes.reading.designs.contrasts import (
    Contrast,
    completed,
    read_control,
    read_lone_side,
    set_factors,
    split,
)
from nissl.recipes.reading.designs.roles import Said, withdraw
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.rows import release
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use
from nissl.recipes.reading.linking.things import control_of
from nissl.recipes.reading.scope import DataColumn

_DESCRIBING = {KNOWN, UNKNOWN, "AFTER", "from", "is", "in", "of", ","}


def read_replacement(draft: Draft) -> None:
    """Read "use age rather than visit", where a column takes the place of a covariate or of a factor of numbers."""
    sentence, values = draft.sentence, draft.values
    match = next(sentence.find("INSTEAD COL (?:w(?=,|;|$))?"), None)
    if not (match and draft.before and draft.has("factors")):
        return
    old, covariates = match.items[1].column, adjusted_for(sentence)
    is_factor = old.is_numeric and old.name in (values.get("target"), *values.get("factors", []))
    is_covariate = old.name in values.get("covariates", []) and not sentence.has("ADJUST", "COVARIATE")
    # A column's whole name counts here even if it is an ordinary word too, as "onset" is.
    named = [
        each
        for each in sentence.items
        if not (each.is_used or each in (*match.items, *covariates))
        and each.links
        and each.links[0].thing.kind == "column"
        and (each.symbol == "COL" or each.text == each.column.name.casefold())
        and not each.column.is_id
    ]
    if not (is_factor or is_covariate) or named[1:] or sentence.free("LEVEL", "OUTCOME", "COVARIATE", "by"):
        return
    if named and is_factor and not named[0].column.is_numeric:
        return
    said = [each for each in sentence.onward(match.items[0], -1) if not each.is_used][::-1]
    said = said if all(each.symbol in _DESCRIBING or each in named for each in said) else []
    if named and len(named[0].links) == 1:
        new: DataColumn | None = named[0].column
    elif said:
        taken = (old.name, values.get("target"), *values.get("measures", []))
        others = [each for each in draft.scope.columns if each.is_numeric and each.name not in taken]
        others.sort(key=lambda each: not each.is_elapsed)
        new = draft.ask(
            f"Which column takes the place of {old.shown}?", {each.shown: each for each in others}
        )
    else:
        return
    use([*said, *named, *match.items])
    if not new:
        return
    for role in ("factors", "covariates"):
        kept = [each for each in values.get(role, []) if each != new.name]
        values[role] = [new.name if each == old.name else each for each in kept]
    if values.get("target") == old.name:
        values |= {"target": new.name, "groups": []}
    if is_factor:
        values |= {"main_effect": "", "trend": values.get("trend") or not new.is_grouping}


def widen(draft: Draft, said: Said) -> None:
    """Read "include the men", "all three groups", "everyone" and "pool them"."""
    sentence, values = draft.sentence, draft.values
    for cause in said.causes:
        # Nothing can be compared by a column that an earlier filter holds at one value.
        if holds_at_one(draft.before.get("where", []), cause.name):
            release(draft, cause)
    if draft.before.get("covariates"):
        sentence.take("SAME COVARIATE")
    for each in said.levels if draft.before else ():
        if (
            draft.is_added(each.items[0])
            and not each.is_compared
            and not each.is_only
            and _let_in(draft, each)
        ):
            said.drop(each.column)
    for match in (
        sentence.find("(?:ALL|POOL) of? NUM? (?:ROWS|COL|it|w(?=,|;|$))?", with_used=True)
        if draft.before
        else ()
    ):
        noun, pools = match.items[-1], bool(match.of("POOL"))
        if match.items[0].is_used or any(
            each.symbol in ("LEVEL", "BAND", "TASK") for each in sentence.clause(noun)
        ):
            continue
        column = next(
            (
                each.thing.column
                for each in noun.links
                if each.thing.kind == "column" and not (each.missing and noun.plain == "ROWS")
            ),
            None,
        )
        is_in_use = column and column.name in " ".join([values.get("target", ""), *values.get("where", [])])
        column = (
            None
            if column and (column.is_individual or (noun.plain == "ROWS" and not is_in_use and not pools))
            else column
        )
        is_of_groups = noun.keys[0] in ("group", "condit", "level", "class", "type") or bool(match.of("NUM"))
        if pools and not column and not draft.needs("target") and not draft.is_table:
            values |= {"target": "", "groups": []}
        elif pools and column:
            withdraw(draft, column, noun)
            release(draft, column)
        elif column.name == values.get("target") if column else is_of_groups:
            values["groups"] = []
            release(draft, draft.scope.column(values.get("target", "")) or DataColumn(""))
        elif column.is_grouping if column else noun.symbol != KNOWN or noun.keys[0] in ("data", "again"):
            release(draft, column)
        else:
            continue
        said.drop(column)
        match.use()


def _let_in(draft: Draft, contrast: Contrast) -> bool:
    """Take back what the conditions say against some levels. Returns whether they said anything."""
    name = "unit_where" if contrast.column.is_of_units else "where"
    earlier, kept = draft.values.get(name, []), []
    for each in map(Condition.parse, earlier):
        values = each.value.split("|")
        if each.column == contrast.column.name and each.operator in ("=", "!="):
            values = (
                [*values, *contrast.values]
                if each.operator == "="
                else [own for own in values if own not in contrast.values]
            )
            values = [] if set(values) == set(contrast.column.levels) else values
        kept += [str(each._replace(value="|".join(dict.fromkeys(values))))] if values else []
    draft.values[name] = kept
    return bool(kept != earlier)


def regroup(draft: Draft, contrast: Contrast) -> None:
    """Apply levels to the groups that were compared."""
    sentence, column, first = draft.sentence, contrast.column, contrast.items[0]
    earlier = draft.values.get("groups") or []
    replaced = [each for each in contrast.items if sentence.beside(each, -1).symbol == "INSTEAD"]
    is_opposed = any(each.symbol == "VS" for each in sentence.between(first, contrast.items[-1]))
    use(sentence.free("INSTEAD", "VS"))
    if read_control(draft, contrast):
        groups = []
    elif replaced and earlier:
        groups = ["|".join(first.values) if side in replaced[0].values else side for side in earlier]
    elif draft.is_added(first) and not contrast.is_only and not is_opposed:
        groups = list(dict.fromkeys([*earlier, *contrast.groups])) if earlier else []
    elif len(contrast.sides) > 1 or contrast.is_only:
        groups = contrast.groups
        read_lone_side(draft, contrast)
    elif len(earlier) == 2 and contrast.groups[0] not in earlier:
        is_second = sentence.beside(first, -1).symbol in ("VS", "with", "to") or earlier[0] == control_of(
            column
        )
        groups = [earlier[0], *contrast.groups] if is_second else [*contrast.groups, earlier[1]]
    else:
        groups = completed(draft, contrast)
    release(draft, column)
    draft.values["groups"] = groups


def apply(draft: Draft, said: Said, compared: list[Contrast]) -> None:
    values, sentence, design, outcomes, causes = (
        draft.values,
        draft.sentence,
        draft.design,
        said.outcomes,
        said.causes,
    )
    adds = sentence.has("ADD", "CROSS", "FACTOR", "DEPEND") and not any(
        "instead" in each.keys for each in sentence.items
    )
    if design == "compare" and not all(each.is_grouping for each in causes):
        design = "relate"
    if design == "relate":
        is_new = values.get("analysis") != "relate"
        values |= {"target": "", "groups": [], "factors": [], "trend": False} if is_new else {}
        if len(outcomes) == 1 and not causes and (is_new or _is_predictor(draft, said.items[outcomes[0]])):
            outcomes, causes = [], outcomes
        for each in compared:
            split(draft, each.column, completed(draft, each))
        for column in [
            each for each in causes if not each.is_numeric and each.levels and not sentence.has("ADD")
        ]:
            split(draft, column, list(column.levels))
            causes.remove(column)
        draft.set_items("predictors", [each.name for each in causes], [], adds, [])
        values |= (
            {"jointly": True}
            if draft.is_table and causes and sentence.has("ADD") and not sentence.has("RELATE")
            else {}
        )
    else:
        _apply_to_factors(draft, causes, compared, adds)
    draft.set_items(
        "measures", [each.name for each in outcomes], [], sentence.has("ADD") and design != "relate", []
    )
    values["analysis"] = design


def _apply_to_factors(draft: Draft, causes: list[DataColumn], compared: list[Contrast], adds: bool) -> None:
    values = draft.values
    earlier, new = list(filter(None, [values.get("target"), *values.get("factors", [])])), []
    values["predictors"] = []
    for each in compared:
        if (
            each.column.name == values.get("target")
            and len(each.sides) == 1
            and not each.is_compared
            and values.get("factors")
        ):
            withdraw(draft, each.column, each.items[0])
            each.keep(draft)
        elif each.column.name == values.get("target"):
            regroup(draft, each)
            adds = True
        elif each.column.name in earlier or (adds and earlier):
            each.keep(draft)
            causes.append(each.column)
        else:
            new.append(each)
    added = [each.name for each in causes if each.name not in earlier]
    if earlier and adds:
        values["factors"] = [*values.get("factors", []), *added]
    elif new or added:
        set_factors(draft, causes, new)


def _is_predictor(draft: Draft, item: Item) -> bool:
    """Return whether a column takes the predictor's place rather than the outcome's."""
    lead, values = draft.sentence.beside(item, -1), draft.values
    if not values.get("measures") or not values.get("predictors"):
        return bool(values.get("measures"))
    if draft.sentence.has("OUTCOME"):
        return False
    if lead.symbol in ("with", "VS", "to", "using") or draft.is_added(item):
        return True
    outcome, predictor = values["measures"][0], values["predictors"][0]
    gap = fuzz.ratio(item.column.name, predictor) - fuzz.ratio(item.column.name, outcome)
    if abs(gap) > 25 or lead.symbol == "for":
        return gap > 25
    return bool(draft.ask(f"Which does {quoted(item)} replace?", {outcome: False, predictor: True}))
