"""Gives each column its role, as outcome, factor or predictor, and so settles the design."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from nissl.errors import InputError
from nissl.recipes.reading.grammar import contrasts, mentions
from nissl.recipes.reading.grammar.contrasts import Contrast
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.mentions import is_left_out
from nissl.recipes.reading.grammar.rows import keep, release
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence, use
from nissl.recipes.reading.linking.things import control_of, flag_of, is_vague
from nissl.recipes.reading.request import TABLE
from nissl.recipes.reading.scope import DataColumn
from nissl.study.hints import Hint, hint_of

OUTCOME, FACTOR, EACH = "outcome", "factor", "each"
_COLUMNS_AS_GROUPS = "column"
_SURE_OF_DESIGN = -0.1
_BEFORE_A_FACTOR = {
    "by",
    "between",
    "among",
    "over",
    "per",
    "DEPEND",
    "CROSS",
    "MAIN",
    "EFFECT",
    "from",
    "using",
    "FACTOR",
    "BOTH",
}
_WITHIN_A_NAME = ["of", "ALL", "NUM", KNOWN, UNKNOWN, "ROWS", "MORE", "OTHERS", "is"]


@dataclass
class _Said:
    """The columns of a question by what its words make of them, and its levels."""

    levels: list[Contrast]
    roles: dict[DataColumn, str] = field(default_factory=dict)
    items: dict[DataColumn, Item] = field(default_factory=dict)

    def columns(self, *roles: str) -> list[DataColumn]:
        return [column for column, role in self.roles.items() if role in roles]


def read_design(draft: Draft) -> None:
    said = _Said(contrasts.read_levels(draft))
    if not draft.has("target"):
        for each in said.levels:
            each.keep(draft)
        return
    _read_columns(draft, said)
    _read_widening(draft, said)
    if draft.has("factors"):
        _read_any_design(draft, said)
    else:
        _read_contrast(draft, said)


def is_grouping(column: DataColumn) -> bool:
    """Return whether a column can divide rows into groups or occasions."""
    return not column.is_numeric or bool(column.levels) or column.kind in ("time", "category")


def _is_amount(column: DataColumn) -> bool:
    return column.is_numeric and not (column.levels and column.kind in ("category", "binary", "time", ""))


def _read_columns(draft: Draft, said: _Said) -> None:
    sentence = draft.sentence
    for item in sentence.free("COL"):
        role = _role(sentence, item)
        for column in (each.column for each in item.things("column") if each.column):
            has_levels = any(each.column == column for each in said.levels)
            if is_left_out(sentence, item):
                _withdraw(draft, column, item)
            elif (
                column.is_id
                and not has_levels
                and not (role in (FACTOR, EACH) and _is_compared_id(draft, said, item))
            ):
                is_across = sentence.beside(item, -1).symbol in ("by", "between", "per")
                draft.values |= {"across": True} if is_across and _design(draft) == "relate" else {}
            elif column.is_of_units and not draft.has("factors"):
                continue
            elif not said.roles.get(column):
                said.roles[column], said.items[column] = role, item
            use([item])


def _is_compared_id(draft: Draft, said: _Said, item: Item) -> bool:
    """Return whether individuals are themselves the groups, which they are only if nothing else is."""
    others = [each for each in draft.sentence.items if each.symbol == "COL" and not each.column.is_id]
    is_alone = not said.levels and not any(is_grouping(each.column) for each in others) and len(others) < 2
    is_split = draft.sentence.beside(item, -1).symbol == "EACH" or draft.sentence.has("EACH")
    is_few = 0 < len(item.column.levels) <= 12
    return is_few and (
        (is_alone and not draft.before)
        or (is_split and "separately" in [each.text for each in draft.sentence.items])
    )


def _withdraw(draft: Draft, column: DataColumn, item: Item) -> None:
    """Take a column out of the request that a follow-up patches."""
    lists = [
        name
        for name in ("covariates", "factors", "predictors", "measures")
        if column.name in draft.values.get(name, [])
    ]
    for name in lists:
        draft.values[name] = [each for each in draft.values[name] if each != column.name]
    if draft.values.get("target") == column.name:
        first, *others = draft.values.get("factors") or [""]
        draft.values |= {"target": first, "groups": [], "factors": others, "main_effect": ""}
    elif not lists and not draft.before and draft.sentence.beside(item, -1).symbol != "INSTEAD":
        raise InputError(
            f"I cannot leave {quoted(item)} out of all the columns. Name the ones to use, or the values to leave out."
        )


def _role(sentence: Sentence, item: Item) -> str:
    """Return the role that the words around a column give it, if any. The columns of a list share theirs."""
    first = last = item
    while (gap := sentence.beside(first, -1)).symbol in ("AND", ",", "PLUS") and (
        other := sentence.beside(gap, -1, ["AND", ",", "ROWS"])
    ).symbol == "COL":
        if gap.symbol == "," and sentence.beside(item, 1, ["COL", ","]).symbol != "AND":
            break
        first = other
    while (gap := sentence.beside(last, 1)).symbol in ("AND", ",") and (
        other := sentence.beside(gap, 1, ["AND"])
    ).symbol == "COL":
        last = other
    lead, after = (
        sentence.beside(first, -1, _WITHIN_A_NAME),
        sentence.beside(last, 1, ["as", "is", KNOWN, "ROWS", "ADD"]),
    )
    earlier = [each.symbol for each in sentence.onward(first, -1)]
    is_passive = sentence.beside(after, 1).symbol in ("by", "from") if after.typed else False
    if (
        lead.symbol == "EACH"
        or after.text in ("separately", "individually")
        and lead.symbol in ("by", "for", "in", "per")
    ):
        return EACH
    if lead.symbol == "by" and sentence.beside(lead, -1).text == "separately":
        return EACH
    if (
        after.symbol == "OUTCOME"
        or lead.symbol == "OUTCOME"
        or (lead.symbol == "on" and {"EFFECT", "MAIN", "CROSS"} & set(earlier))
    ):
        return OUTCOME
    if lead.symbol == "between" and "RELATE" in earlier[:3]:
        return ""
    if lead.symbol in _BEFORE_A_FACTOR or after.symbol in ("FACTOR", "CROSS", "EFFECT", "MAIN"):
        return FACTOR
    if (
        lead.symbol in ("on", "with", "to", "VS")
        and "COL" in earlier
        and {"REGRESS", "RELATE", "AFFECT", "DEPEND", "VS"} & {*earlier, lead.symbol}
    ):
        return FACTOR
    if lead.symbol == "REGRESS":
        return FACTOR if lead.text == "~" else OUTCOME
    if lead.symbol in ("PREDICT", "AFFECT", "SHARE") or (
        lead.symbol == "in" and earlier[1:2] in (["COMPARE"], ["AFFECT"])
    ):
        return OUTCOME
    if after.symbol in ("PREDICT", "AFFECT"):
        acts = sentence.beside(after, 1, _WITHIN_A_NAME).symbol in ("COL", "LEVEL")
        return FACTOR if acts and not is_passive else OUTCOME
    return OUTCOME if after.symbol in ("DEPEND", "REGRESS") else ""


def _read_widening(draft: Draft, said: _Said) -> None:
    """Read a follow-up's "all three groups", "everyone", "pool them" and "include the men"."""
    sentence, values = draft.sentence, draft.values
    if not draft.before:
        return
    for each in [
        own for own in said.levels if draft.is_added(own.items[0]) and own.column.name != values.get("target")
    ]:
        if each.strength < 2 and any(
            text.startswith(f"{each.column.name} ")
            for text in (*values.get("where", []), *values.get("unit_where", []))
        ):
            contrasts.widen(draft, each)
            said.levels.remove(each)
    for match in sentence.find("(?:ALL|POOL) of? NUM? (?:ROWS|COL|w(?=,|;|$))?", with_used=True):
        noun = match.items[-1]
        if match.items[0].is_used or any(
            each.symbol in ("LEVEL", "BAND", "TASK") for each in sentence.clause(noun)
        ):
            continue
        column = next(
            (each.column for each in noun.things("column") if each.column and not each.column.is_id), None
        )
        is_of_groups = (
            column.name == values.get("target")
            if column
            else noun.keys[0] in ("group", "condit", "level", "class", "type") or bool(match.of("NUM"))
        )
        if match.items[0].symbol == "POOL" and not column and not draft.needs("target"):
            values |= {"target": "", "groups": []}
        elif is_of_groups:
            values["groups"] = []
            release(draft, draft.scope.column(values.get("target", "")) or DataColumn(""))
        elif match.items[0].symbol == "POOL" and column:
            _withdraw(draft, column, noun)
        elif (
            column
            and not is_grouping(column)
            or (noun.symbol == KNOWN and noun.keys[0] not in ("data", "again"))
        ):
            continue
        else:
            release(draft, column)
        said.roles.pop(column, None) if column else None
        match.use()


def _read_contrast(draft: Draft, said: _Said) -> None:
    """Fill the one target of a recipe that has no designs."""
    values, takes_groups = draft.values, draft.has("groups")
    named = [each for each in said.levels if not each.column.is_of_units and takes_groups]
    opposed = [each for each in named if each.strength == 2]
    columns = [each for each in said.roles if all(own.column != each for own in named)]
    opposed = opposed or [each for each in named if each.column in said.roles and len(each.sides) > 1]
    own = [each for each in named if each.column.name == values.get("target")]
    if own and not columns and opposed in ([], own):
        contrasts.patch_groups(draft, own[0])
        opposed = own
    elif opposed or (not columns and not values.get("target") and (opposed := _likeliest(draft, named))):
        picks = [
            {"target": each.column.name, "groups": groups}
            for each in opposed
            for groups in contrasts.pairs_in(draft, each) or [contrasts.completed(draft, each)]
        ]
        draft.variants.append(picks)
        for each in opposed:
            release(draft, each.column)
    elif columns:
        takes_one = draft.has("covariates") and "spikes" in draft.scope.kinds and len(columns) > 1
        chosen = [] if takes_one else [each for each in columns if said.roles[each] != EACH] or columns
        values |= {"covariates": [each.name for each in columns]} if takes_one else {}
        draft.variants += (
            [[{"target": each.name} | ({"groups": []} if takes_groups else {}) for each in chosen[:1]]]
            if chosen
            else []
        )
        columns = [] if takes_one else [each for each in columns if each is not chosen[0]]
    elif draft.needs("target") and not values.get("target"):
        ask_for_target(draft)
    for each in (own for own in said.levels if own not in opposed):
        _keep_or_split(draft, each)
    for column in columns if opposed or len(said.roles) > 1 else ():
        if said.roles[column] == EACH and column.levels:
            _split(draft, column, list(column.levels))
        else:
            said.items[column].is_used = False


def _likeliest(draft: Draft, named: list[Contrast]) -> list[Contrast]:
    """Return the levels that are compared although no word says so, if the recipe or the wording calls for some."""
    wants = (
        draft.needs("target")
        or contrasts.compares(draft.sentence)
        or "level" in str(draft.fields.get("groups"))
    )
    free = [each for each in named if not _is_only(draft.sentence, each) and (wants or len(each.sides) > 1)]

    def rank(each: Contrast) -> tuple[int, bool, bool]:
        lead = draft.sentence.beside(each.items[0], -1, ["ROWS"])
        follows = (
            draft.sentence.beside(lead, -1).symbol in ("MORE", "COMPARE", "AFFECT") if lead.typed else False
        )
        return each.strength, follows or lead.symbol not in mentions.PLACES, bool(control_of(each.column))

    best = [each for each in free if rank(each) == max(map(rank, free))]
    if len(best) > 1:
        return [
            draft.ask("Which groups are compared?", {each.column.shown: each for each in best}) or best[0]
        ]
    return best


def _is_only(sentence: Sentence, contrast: Contrast) -> bool:
    return any(
        each.symbol == "ONLY"
        for each in (
            sentence.beside(contrast.items[0], -1, ["in", "for"]),
            sentence.beside(contrast.items[-1], 1, ["ROWS"]),
        )
    )


def _keep_or_split(draft: Draft, contrast: Contrast) -> None:
    is_each = any(each.symbol == "EACH" for each in draft.sentence.items) or contrast.strength == 2
    if (
        len(contrast.sides) > 1
        and (is_each or set(contrast.values) == set(contrast.column.levels))
        and not draft.sentence.has("POOL")
    ):
        _split(draft, contrast.column, contrast.groups)
    else:
        contrast.keep(draft)


def _split(draft: Draft, column: DataColumn, groups: list[str]) -> None:
    """Run the analysis once in each group."""
    release(draft, column)
    name = "unit_where" if column.is_of_units else "where"
    draft.variants.append([{f"+{name}": f"{column.name} = {each}"} for each in groups])
    use(draft.sentence.free("EACH"))


def ask_for_target(draft: Draft) -> None:
    """Ask which column holds the groups, unless one alone can, or a word hints at one."""
    columns = [each for each in draft.scope.columns if len(each.levels) > 1 and not each.is_id]
    columns = [each for each in columns if each.name not in draft.values.get("measures", [])]
    hinted = [
        each
        for item in draft.sentence.items
        if not item.is_used
        for each in columns
        if any(own.column == each for own in item.things("column"))
    ]
    if not columns:
        raise InputError(f"{draft.scope.profile.name} has no column that divides it into groups.")
    unknown = [
        each for each in draft.sentence.free(UNKNOWN, "CODE") if _is_beside_contrast(draft.sentence, each)
    ]
    is_plain = len(set(hinted)) == 1 or (len(columns) == 1 and not unknown)
    if not draft.sentence.has("OPEN"):
        chosen = (
            (hinted or columns)[0]
            if is_plain
            else draft.ask("Which column holds the groups?", {each.shown: each for each in columns})
        )
        draft.values |= {"target": chosen.name if chosen else columns[0].name, "groups": []}
        use([*unknown, *draft.sentence.free("VS")])


def _is_beside_contrast(sentence: Sentence, item: Item) -> bool:
    return sentence.beside(item, -1).symbol in ("VS", "by", "between", "PREDICT", "AND") or sentence.beside(
        item, 1, ["ROWS"]
    ).symbol in ("VS", "AND")


def _design(draft: Draft) -> str:
    """Return the design that the wording asks for. A follow-up keeps the earlier one unless it is plain."""
    best, score = next(iter(draft.designs.items()))
    is_plain = score > _SURE_OF_DESIGN and (
        best != "compare" or draft.sentence.has("COMPARE", "VS", "EFFECT")
    )
    earlier = draft.before.get("analysis")
    if earlier and best in ("relate", "predict") and not draft.sentence.has("RELATE", "REGRESS", "PREDICT"):
        is_plain = False
    if (
        earlier == "describe"
        and best == "compare"
        and score > _SURE_OF_DESIGN
        and not draft.sentence.free("COL", "LEVEL")
    ):
        is_plain = not draft.sentence.has("COL", "LEVEL")
    return str(best if is_plain or not earlier else earlier)


def _read_any_design(draft: Draft, said: _Said) -> None:
    values, sentence, design = draft.values, draft.sentence, _design(draft)
    for column in said.columns(EACH):
        if (
            column.levels
            and design != "describe"
            and (draft.before or len(said.roles) + len(said.levels) > 1 + _is_table(draft))
        ):
            _split(
                draft,
                column,
                next((each.groups for each in said.levels if each.column == column), list(column.levels)),
            )
            said.levels = [each for each in said.levels if each.column != column]
            _withdraw(draft, column, said.items[column]) if draft.before else None
            del said.roles[column]
        else:
            said.roles[column] = FACTOR
    if design == "predict" and _is_table(draft):
        _read_prediction(draft, said)
        return
    outcomes = _outcomes(draft, said, design) if _is_table(draft) else []
    causes = [
        each for each in said.roles if each not in outcomes and all(own.column != each for own in said.levels)
    ]
    compared = _compared(draft, said, causes, design)
    _read_against(draft, design)
    amounts = [each for each in causes if not is_grouping(each) or (design == "relate" and _is_amount(each))]
    if draft.before:
        _patch(draft, said, design, outcomes, causes, compared)
    elif design in ("compare", "relate") and _are_groups(
        draft, said, design, [*outcomes, *amounts], compared
    ):
        _as_groups(draft, [*outcomes, *amounts], [each for each in causes if each not in amounts], compared)
    elif (amounts and design in ("compare", "predict")) or (
        design == "relate" and (causes or len(outcomes) > 1 or not compared)
    ):
        _relate(draft, said, outcomes, causes, compared, design)
    else:
        values |= {"analysis": "compare" if design == "relate" else design} | (
            {"measures": _names(outcomes)} if outcomes else {}
        )
        _set_factors(draft, said, causes, compared)
    if sentence.has("MORE") and _is_about_slopes(draft):
        values["trend"] = True
    _read_main_effect(draft, said)
    _ask_for_missing(draft)


def _is_table(draft: Draft) -> bool:
    return draft.recipe.name == TABLE


def _names(columns: Iterable[DataColumn]) -> list[str]:
    return list(dict.fromkeys(each.name for each in columns))


def _outcomes(draft: Draft, said: _Said, design: str) -> list[DataColumn]:
    """Return the columns that are measured: those that the words make so, or else the numbers among the rest."""
    leveled = {each.column for each in said.levels}
    cued = [each for each in said.columns(OUTCOME) if each.is_numeric or each not in leveled]
    plain = [each for each in said.columns("") if each not in leveled]
    found = [each for each in said.roles if each in cued or (each in plain and _is_amount(each))]
    if any(map(_is_amount, found)):
        found = [each for each in found if _is_amount(each) or (flag_of(each)[0] and design != "relate")]
    if found or (draft.before and not draft.sentence.has("SHARE")):
        return found
    if (weak := _weakly_named(draft, said)) and not draft.sentence.has("SHARE"):
        return weak
    has_other = (
        len(said.roles) + len(leveled - set(said.roles)) > 1
        or design == "describe"
        or draft.sentence.free("NUM")
    )
    if plain and has_other:
        return [
            max(plain, key=lambda each: (each.is_numeric and len(each.levels) > 2, bool(flag_of(each)[0])))
        ]
    # In "are more cells bursty in KO" a level stands for its column.
    single = [
        each
        for each in said.levels
        if len(each.sides) == 1 and not _is_only(draft.sentence, each) and len(each.column.levels) < 4
    ]
    single = [
        each
        for each in single
        if draft.sentence.beside(each.items[0], -1).symbol not in mentions.PLACES - {"with"}
    ]
    if (
        single
        and has_other
        and (draft.sentence.has("SHARE") or flag_of(single[0].column)[0] or draft.sentence.has("MORE"))
    ):
        said.levels.remove(single[0])
        return [single[0].column]
    return _weakly_named(draft, said)


def _weakly_named(draft: Draft, said: _Said) -> list[DataColumn]:
    """Return the column of numbers that fits a word best, where none is named outright."""
    links = [
        (link.score, link.thing.column, item)
        for item in draft.sentence.items
        for link in item.links
        if not item.is_used
        and link.thing.kind == "column"
        and link.thing.column
        and link.thing.column.is_numeric
        if link.thing.column not in said.roles
        and link.thing.column.name not in draft.values.get("covariates", [])
        and link.thing.column.kind != "time"
    ]
    best = {column for score, column, _ in links if score > max(each[0] for each in links) - 0.2}
    if len(best) != 1:
        return []
    item = next(item for _, column, item in links if column in best)
    if (
        item.plain in (KNOWN, UNKNOWN)
        and item.links[0].missing
        and draft.sentence.beside(item, -1).symbol == UNKNOWN
    ):
        return []
    use([item])
    return list(best)


def _compared(draft: Draft, said: _Said, causes: list[DataColumn], design: str) -> list[Contrast]:
    """Return the levels that are compared, and apply the others as filters."""
    sentence, target = draft.sentence, draft.values.get("target")
    found = [
        each
        for each in said.levels
        if each.strength == 2
        or each.column.name == target
        or (
            each.strength == 1
            and not sentence.has("EACH", "POOL")
            and design != "relate"
            and not (draft.before and len(each.sides) == 1)
        )
    ]
    has_cause = found or causes or target or draft.values.get("conditions") or draft.values.get("predictors")
    is_pair = len(said.roles) > 1 and sentence.free("VS") and _is_table(draft)
    if (
        not has_cause
        and not is_pair
        and design not in ("describe", "relate", "reliability")
        and not _against(draft)
    ):
        needs = _is_table(draft) or contrasts.compares(sentence) and not draft.values.get("events")
        is_changed = (
            draft.values.get("events")
            and sentence.has("MORE", "AFFECT")
            and not any(_is_only(sentence, each) for each in said.levels)
        )
        if needs or is_changed:
            free = [each for each in said.levels if not _is_only(sentence, each)]
            found = contrasts_of(draft, free)
    for each in (own for own in said.levels if own not in found):
        _keep_or_split(draft, each)
    return sorted(found, key=lambda each: -each.strength)


def contrasts_of(draft: Draft, free: list[Contrast]) -> list[Contrast]:
    return _likeliest(draft, free) or free[:1]


def _against(draft: Draft) -> list[Item]:
    found = draft.sentence.find(
        "(?:VS|COMPARE (?:from|to|with)|GT|LT|over|under|EQ) (?:w|W|ROWS|of|,){0,4} (?:NUM|SEC|HZ) (?!ROWS)"
    )
    return next((each.items for each in found), [])


def _read_against(draft: Draft, design: str) -> None:
    """Read the value against which a mean is tested. A share is put on the scale of its column."""
    if (items := _against(draft)) and design in ("compare", "equivalence", "power"):
        tops = [
            each.range[1]
            for item in draft.sentence.items
            for thing in item.things("column")
            if (each := thing.column) and each.range
        ]
        is_share = items[-1].unit == "share" and all(top <= 1 for top in tops)
        draft.values["against"] = items[-1].amount if is_share else items[-1].number
        use(items)


def _are_groups(
    draft: Draft, said: _Said, design: str, numbers: list[DataColumn], compared: list[Contrast]
) -> bool:
    """Return whether columns of numbers are set against each other, as the groups of a wide table are."""
    items = [said.items[each] for each in numbers if each in said.items]
    if (
        len(numbers) < 2
        or len(items) < 2
        or design != "compare"
        or not _is_table(draft)
        or draft.values.get("against") is not None
    ):
        return False
    sentence, items = draft.sentence, sorted(items, key=draft.sentence.items.index)
    lead = sentence.beside(items[0], -1, ["of", KNOWN, "ALL", "NUM"]).symbol
    gap = (
        {each.symbol for each in sentence.between(items[0], items[-1])}
        if items[0] is not items[-1]
        else set()
    )
    ranges = [each.range for each in numbers if each.range]
    widths = [high - low for low, high in ranges]
    is_one_scale = max(widths) < 20 * min(widths) and max(low for low, _ in ranges) - min(
        high for _, high in ranges
    ) < 2 * sum(widths)
    is_alone = not compared and len(numbers) == len(said.roles)
    is_opposed = "VS" in gap or (lead == "from" and "to" in gap) or lead in ("between", "by", "over")
    is_listed = is_alone and (
        lead == "COMPARE"
        or "COMPARE" in gap
        or sentence.has("COMPARE")
        or draft.values.get("pairing") == "paired"
    )
    return is_one_scale and (is_opposed or is_listed)


def _as_groups(
    draft: Draft, numbers: list[DataColumn], factors: list[DataColumn], compared: list[Contrast]
) -> None:
    for each in compared:
        keep(draft, each.column, "=", "|".join(contrasts.completed(draft, each))) if len(each.values) < len(
            each.column.levels
        ) else None
    further = _names([*(each.column for each in compared), *factors])
    draft.values |= {
        "analysis": "compare",
        "measures": _names(numbers),
        "target": _COLUMNS_AS_GROUPS,
        "factors": further,
    }
    use(draft.sentence.free("VS"))


def _relate(
    draft: Draft,
    said: _Said,
    outcomes: list[DataColumn],
    causes: list[DataColumn],
    compared: list[Contrast],
    design: str,
) -> None:
    """Fill a correlation or a regression. Groups beside an amount ask whether its slope differs between them."""
    sentence, values = draft.sentence, draft.values
    use(sentence.free("VS"))
    is_joint = bool(values.get("jointly")) or not sentence.has("RELATE") or sentence.has("REGRESS")
    groups = [
        each
        for each in causes
        if not each.is_numeric or (each.levels and not _is_amount(each) and len(causes) > 1)
    ]
    numbers = [each for each in (*outcomes, *causes) if each not in groups]
    if not causes and len(outcomes) == 2:
        outcomes, causes = outcomes[:1], outcomes[1:]
    is_moderated = bool(compared) or (
        groups and (sentence.has("CROSS", "COMPARE") or (not is_joint and sentence.has("DEPEND")))
    )
    if (
        is_moderated
        and len(numbers) == 1 + _is_table(draft)
        and (design != "relate" or sentence.has("COMPARE", "CROSS", "MORE", "DEPEND"))
    ):
        values |= {"analysis": "compare", "trend": True} | (
            {"measures": _names(numbers[:1])} if _is_table(draft) else {}
        )
        _set_factors(draft, said, [*groups, numbers[-1]], compared)
        return
    for each in compared:
        _split(draft, each.column, contrasts.completed(draft, each))
    if not is_joint and len(numbers) > _is_table(draft):
        for column in [
            each
            for each in groups
            if each.levels and sentence.beside(said.items[each], -1).symbol in ("by", "per")
        ]:
            _split(draft, column, list(column.levels))
            causes.remove(column)
    values |= {"analysis": "predict" if design == "predict" else "relate", "predictors": _names(causes)}
    if _is_table(draft):
        values |= {"measures": _names(outcomes), "jointly": is_joint and len(causes) > 1}
        if len(outcomes) > 1 and values["jointly"]:
            draft.variants.append([{"measures": [each.name]} for each in outcomes])


def _set_factors(draft: Draft, said: _Said, causes: list[DataColumn], compared: list[Contrast]) -> None:
    """Make the first of them the target, whose groups can be chosen. The others are narrowed by conditions."""
    values, groups = draft.values, contrasts.completed(draft, compared[0]) if compared else []
    for each in compared[1:]:
        own = [value for side in contrasts.completed(draft, each) for value in side.split("|")]
        keep(draft, each.column, "=", "|".join(own)) if set(own) != set(each.column.levels) else release(
            draft, each.column
        )
    if names := _names([*(each.column for each in compared), *causes]):
        values |= {"target": names[0], "groups": groups, "factors": names[1:], "main_effect": ""}
    if compared:
        release(draft, compared[0].column) if compared[0].column.levels else None
        draft.variants += (
            [[{"groups": each} for each in pairs]]
            if (pairs := contrasts.pairs_in(draft, compared[0]))
            else []
        )


def _patch(
    draft: Draft,
    said: _Said,
    design: str,
    outcomes: list[DataColumn],
    causes: list[DataColumn],
    compared: list[Contrast],
) -> None:
    """Change what a follow-up names, and keep the rest."""
    values, sentence = draft.values, draft.sentence
    adds = sentence.has("ADD", "CROSS", "FACTOR", "DEPEND") and not any(
        "instead" in each.keys for each in sentence.items
    )
    amounts = [each for each in causes if not is_grouping(each)]
    if amounts and design == "compare" and values.get("target") != _COLUMNS_AS_GROUPS:
        design = "relate"
    if design == "relate":
        if values.get("analysis") != "relate":
            values |= {"target": "", "groups": [], "factors": [], "trend": False}
            if not causes and _is_table(draft) and len(outcomes) == 1:
                outcomes, causes = [], outcomes
        elif (
            len(outcomes) == 1
            and not causes
            and not said.roles[outcomes[0]]
            and _is_predictor(draft, said.items[outcomes[0]])
        ):
            outcomes, causes = [], outcomes
        for each in compared:
            _split(draft, each.column, contrasts.completed(draft, each))
        for column in [each for each in causes if not each.is_numeric and each.levels and not adds]:
            _split(draft, column, list(column.levels))
            causes.remove(column)
        draft.set_items("predictors", _names(causes), [], adds, [])
        values |= (
            {"jointly": True}
            if draft.has("jointly") and adds and causes and sentence.has("ADD") and not sentence.has("RELATE")
            else {}
        )
    else:
        values |= {"predictors": []}
        own = [each for each in compared if each.column.name == values.get("target")]
        for each in own:
            contrasts.patch_groups(draft, each)
        earlier = list(filter(None, [values.get("target"), *values.get("factors", [])]))
        compared = [each for each in compared if each not in own]
        for each in [each for each in compared if each.column.name in earlier or (adds and earlier)]:
            each.keep(draft)
            causes.append(each.column)
            compared.remove(each)
        if (
            new := [each for each in _names(causes) if each not in earlier]
            if earlier and (adds or own)
            else []
        ):
            values["factors"] = [*values.get("factors", []), *new]
        elif compared or any(each.name not in earlier for each in causes):
            _set_factors(draft, said, causes, compared)
    draft.set_items("measures", _names(outcomes), [], sentence.has("ADD") and design != "relate", [])
    values["analysis"] = design
    use(sentence.free("VS") if causes or outcomes else ())


def _is_predictor(draft: Draft, item: Item) -> bool:
    """Return whether a column that a follow-up names takes the predictor's place rather than the outcome's."""
    lead, values = draft.sentence.beside(item, -1), draft.values
    if not values.get("measures") or not values.get("predictors"):
        return bool(values.get("measures"))
    if lead.symbol in ("with", "VS", "to", "ADD", "using") or draft.is_added(item):
        return True
    outcome, predictor = values["measures"][0], values["predictors"][0]
    gap = fuzz.ratio(item.column.name, predictor) - fuzz.ratio(item.column.name, outcome)
    if abs(gap) > 25 or lead.symbol == "for":
        return gap > 25
    return bool(draft.ask(f"Which does {quoted(item)} replace?", {outcome: False, predictor: True}))


def _read_prediction(draft: Draft, said: _Said) -> None:
    values = draft.values
    opposed = [
        each for each in said.levels if each.strength == 2 or each.column.name == values.get("target")
    ] or ([] if said.columns(OUTCOME) or values.get("target") else contrasts_of(draft, said.levels))
    classes = [each for each in said.roles if not _is_amount(each) and said.roles[each] != FACTOR]
    target = next(iter([*(each.column for each in opposed), *said.columns(OUTCOME), *classes]), None)
    for each in (own for own in said.levels if own not in opposed[:1]):
        each.keep(draft)
    if opposed and target and target.name == values.get("target"):
        contrasts.patch_groups(draft, opposed[0])
    elif target:
        values |= {"target": target.name, "groups": contrasts.completed(draft, opposed[0]) if opposed else []}
    elif not values.get("target"):
        ask_for_target(draft)
    features = _names(each for each in said.roles if each != target)
    draft.set_items("measures", features, [], draft.sentence.has("ADD"), [])
    values |= {"analysis": "predict", "factors": [], "predictors": []}
    use(draft.sentence.free("VS", "ONLY") if features else ())


def _is_about_slopes(draft: Draft) -> bool:
    """Return whether something changes faster or more steeply over a factor of numbers."""
    factors = [
        draft.scope.column(each)
        for each in (draft.values.get("target", ""), *draft.values.get("factors", []))
    ]
    is_pace = any(each.text in ("faster", "slower", "steeper", "flatter") for each in draft.sentence.items)
    return is_pace and draft.sentence.has("AFFECT") and any(each and each.is_numeric for each in factors)


def _read_main_effect(draft: Draft, said: _Said) -> None:
    sentence, values = draft.sentence, draft.values
    if sentence.has("CROSS"):
        values["main_effect"] = ""
    elif values.get("factors") and len(cues := sentence.free("MAIN")) == 1:
        near = [sentence.beside(cues[0], 1, ["of", "for"]), sentence.beside(cues[0], -1)]
        named = [each.column.name for each in near if each.symbol in ("COL", "LEVEL")]
        is_listed = sentence.beside(near[0], 1).symbol == "AND" if near[0].typed else False
        values["main_effect"] = named[0] if named and not is_listed else ""


def _ask_for_missing(draft: Draft) -> None:
    """Ask for the outcome, the groups or what to relate to, where the design needs one and no word gave it."""
    values, sentence = draft.values, draft.sentence
    analysis, is_open = values.get("analysis"), sentence.has("OPEN")
    taken = {
        values.get("target"),
        *(
            name
            for role in ("factors", "predictors", "covariates", "measures")
            for name in values.get(role, [])
        ),
    }
    numbers = [
        each
        for each in draft.scope.columns
        if each.is_numeric and each.name not in taken and hint_of(each.name) != Hint.TRIAL
    ]
    unknown = [each for each in sentence.free(UNKNOWN, "CODE")]
    wants_all = any(
        each.symbol in ("ALL", "OTHERS") or each.text in ("which", "what", "matrix")
        for each in sentence.items
    )
    if (
        _is_table(draft)
        and not values.get("measures")
        and not is_open
        and not (wants_all and not _measures_something(sentence, unknown))
    ):
        amounts = [each for each in numbers if _is_amount(each)] or numbers
        if len(amounts) == 1 and (not unknown or is_vague(amounts[0])):
            values["measures"] = _names(amounts)
        else:
            values["measures"] = _asked(
                draft,
                "Which column is the outcome?",
                unknown,
                [
                    *amounts,
                    *(each for each in draft.scope.columns if flag_of(each)[0] and each.name not in taken),
                ],
            )
    if (
        analysis == "relate"
        and not values.get("predictors")
        and len(values.get("measures", [])) < 2
        and not is_open
    ):
        if not (wants_all and _is_table(draft)):
            values["predictors"] = _asked(draft, "To which column is it related?", unknown, numbers)
    is_plain = (
        not any(values.get(name) for name in ("target", "predictors", "conditions", "events"))
        and values.get("against") is None
    )
    asks_for_groups = any(
        each.symbol == "ROWS" and each.keys[0] in ("group", "arm", "cohort") for each in sentence.items
    )
    needs_groups = _is_table(draft) or (asks_for_groups and contrasts.compares(sentence))
    if (
        analysis in ("compare", "equivalence", "power")
        and needs_groups
        and (is_plain or (asks_for_groups and not values.get("target")))
    ):
        if any(len(each.levels) > 1 and not each.is_id for each in draft.scope.columns):
            ask_for_target(draft)


def _measures_something(sentence: Sentence, unknown: list[Item]) -> bool:
    return any(sentence.beside(each, -1).symbol in ("is", "COMPARE", "of", "in") for each in unknown)


def _asked(draft: Draft, question: str, unknown: list[Item], columns: list[DataColumn]) -> list[str]:
    if not columns:
        raise InputError(f"{draft.scope.profile.name} has no column of numbers for that.")
    like = mentions.columns_like(draft, unknown[0] if unknown else None, columns)
    lead = f"No column is called {quoted(*unknown[:3])}. " if unknown else ""
    use(unknown)
    return (
        draft.ask(
            lead + question,
            {label: [own[0].name] for label, own in list(like.items())[:99]} | {"All of them": []},
        )
        or []
    )
