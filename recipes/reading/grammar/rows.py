"""Which rows are kept, and what is adjusted for."""

from collections.abc import Iterator
from itertools import groupby

from nissl.errors import InputError
from nissl.parameters import Condition
from nissl.recipes.reading.grammar import mentions
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.mentions import NUMBER, PLACES
from nissl.recipes.reading.grammar.negation import is_left_out, negation
from nissl.recipes.reading.language.vocabulary import VOCABULARY
from nissl.recipes.reading.language.words import is_english, keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Match, listing, use
from nissl.recipes.reading.linking.things import Thing, control_of
from nissl.recipes.reading.scope import DataColumn
from nissl.study.hints import Hint, hint_of

_SIGNS = {
    "GT": ">",
    "over": ">",
    "AFTER": ">",
    "LT": "<",
    "under": "<",
    "BEFORE": "<",
    "GE": ">=",
    "LE": "<=",
}
_SIGNS |= {"UNTIL": "<=", "UPWARD": ">=", "DOWNWARD": "<=", "EQ": "=", "NE": "!=", "from": ">="}
_OPPOSITE = {">": "<=", "<": ">=", ">=": "<", "<=": ">", "=": "!=", "!=": "="}
_LESS = keys(
    "less lower fewer smaller shorter younger earlier lighter thinner narrower weaker faster shallower"
)
CONDITIONS = keys(VOCABULARY["data"]["conditions"])
_AGE, _SUBJECT = keys("age old older young younger"), DataColumn("subject", "id")
_BOUND = (
    f"(?:between|from)? (?P<low>{NUMBER}) (?P<join>to|UNTIL|AND) (?P<high>{NUMBER})",
    f"from? (?P<n>{NUMBER}) (?:W|w)? (?P<sign>UPWARD|DOWNWARD)",
    f"(?P<sign>GT|LT|GE|LE|EQ|NE|over|under|AFTER|BEFORE|UNTIL|(?:MORE|COL|W|w) VS) (?P<name>COL)? of? (?P<n>{NUMBER})",
)


def keep(draft: Draft, column: DataColumn, operator: str, value: str) -> None:
    """Add a condition. In a follow-up it takes the place of the earlier ones on that column that it contradicts."""
    parameter = "unit_where" if column.is_of_units else "where"
    kept = []
    for text in draft.values.get(parameter, []):
        other = Condition.parse(text)
        is_earlier = text in draft.before.get(parameter, [])
        if other.column == column.name and operator == other.operator in ("=", "!="):
            if operator == "!=" or not is_earlier or draft.sentence.has("ADD"):
                value = "|".join(dict.fromkeys([*other.value.split("|"), *value.split("|")]))
        elif other.column != column.name or not is_earlier or (operator == "!=" != other.operator):
            kept.append(text)
        elif {operator[0], other.operator[0]} == {"<", ">"} and draft.sentence.has("ADD", "AND", "WITHOUT"):
            kept.append(text)
    draft.values[parameter] = [*kept, str(Condition(column.name, operator, value))]


def release(draft: Draft, column: DataColumn | None) -> None:
    """Withdraw the conditions on a column, or all on rows."""
    for name in filter(draft.has, ("where", "unit_where") if column else ("where",)):
        own = draft.values.get(name, [])
        draft.values[name] = [each for each in own if column and Condition.parse(each).column != column.name]


def read_glosses(draft: Draft) -> None:
    """Pass over clauses that only say what a code means, as "status 1 is relapse". They pick no rows."""
    for match in draft.sentence.find("(?:,|;|AND) COL? (?:EQ|is)? NUM (?:is|EQ) (?:W|w){1,3} (?=,|;|AND|$)"):
        if not draft.has("events"):
            match.use()


def read_bounds(draft: Draft) -> None:
    """Read conditions such as "age over 60", "at least 12 years of education" and "the first 10 trials"."""
    sentence = draft.sentence
    for match in sentence.find("(?P<end>FIRST|LAST) (?P<n>NUM) (?P<of>COL|ROWS)"):
        _read_stretch(draft, match)
    last: DataColumn | None = None
    for match in sorted(
        (each for form in _BOUND for each in sentence.find(form)),
        key=lambda own: sentence.items.index(own.items[0]),
    ):
        numbers, is_range = [each for each in match.items if each.is_number], "low" in match
        if any(each.is_used for each in match.items) or (
            is_range and match.of("AND") and not match.of("between")
        ):
            continue
        column, naming = _bounded(draft, match, last)
        if not column:
            continue
        head = min([*match.items, *naming], key=sentence.items.index)
        use([*match.items, *naming])
        is_unwanted, values, last = (
            is_left_out(sentence, head),
            [_in_units(column, each, numbers[-1]) for each in numbers],
            column,
        )
        if is_range and is_unwanted:
            raise InputError("I can keep a range of values, but not leave one out. Name the range to keep.")
        if sentence.beside(head, -1).symbol == "VS" or sentence.beside(match.items[-1], 1).symbol == "VS":
            raise InputError(
                f"I do not split {column.shown} into groups at a number. Ask how it is related, or add a column for the groups."
            )
        signs = [">=", "<="] if is_range else [_sign(match["sign"])]
        for sign, value in zip(signs, values, strict=True):
            keep(draft, column, _OPPOSITE[sign] if is_unwanted else sign, value)


def _sign(items: list[Item]) -> str:
    return _SIGNS.get(items[0].symbol) or ("<" if items[0].keys[0] in _LESS else ">")


def _bounded(draft: Draft, match: Match, last: DataColumn | None) -> tuple[DataColumn | None, list[Item]]:
    """Return the column that a bound is on, and the items that name it."""
    sentence, numbers = draft.sentence, [each for each in match.items if each.is_number]
    before = sentence.beside(match.items[0], -1, ["is", "of", KNOWN, "NO", "with"])
    after = sentence.beside(match.items[-1], 1, ["of", "in", KNOWN])
    is_timing = match.items[0].symbol in ("AFTER", "BEFORE", "from")
    for item in (*match.items, *([after, before] if is_timing else [before, after])):
        columns = [each.column for each in item.things("column") if each.column and each.column.range]
        columns = [each for each in columns if not (match.of("VS") and (each.is_id or item.plain == "ROWS"))]
        if columns and not item.is_used and (len(columns) == 1 or item.symbol == "COL"):
            return columns[0], [item]
    if last and sentence.beside(match.items[0], -1).symbol in ("AND", ","):
        return last, []
    if before.keys == ["trial"] and "spikes" in draft.scope.kinds:
        return DataColumn("trial_number"), [before]
    said = {key for each in (*match.items, before, after) for key in each.keys}
    inside = [
        each
        for each in draft.scope.columns
        if each.is_numeric and each.range and each.range[0] <= numbers[0].number <= each.range[1]
    ]
    ages = [each for each in draft.scope.columns if each.range and "age" in keys(f"{each.name} {each.label}")]
    is_plain = (
        not numbers[-1].unit and match.items[0].symbol in ("over", "under", "NUM") and after.symbol != "ROWS"
    )
    if len(ages) == 1 and (said & (_AGE | {"year", "yo"}) or (is_plain and ages[0] in inside)):
        return ages[0], [each for each in (before, after) if set(each.keys) & (_AGE | {"year"})]
    if (
        match.items[0].symbol in ("NUM", "AFTER", "BEFORE", "COL", KNOWN, "MORE", "EQ")
        or not inside
        or not draft.has("where")
    ):
        return None, []
    unknown = [before] if before.symbol == UNKNOWN else []
    chosen = draft.ask(
        f"Which column is {quoted(*unknown, *match.items)} about?", {each.shown: each for each in inside}
    )
    use([*match.items, *unknown])
    return chosen, unknown


def _in_units(column: DataColumn, number: Item, last: Item) -> str:
    """Return a number in a column's own unit. Where that is not stated, it is the one that puts it in range."""
    if last.unit not in ("s", "share") or not column.range:
        return f"{number.number:.12g}"
    said, amount = keys(f"{column.name} {column.units}"), number.number * last.scale
    options = [number.number, amount, amount * 1000]
    stated = [amount * 1000] if "ms" in said else [amount] if said & {"s", "sec", "second"} else []
    return f"{(stated or [each for each in options if column.range[0] <= each <= column.range[1]] or options)[0]:.12g}"


def _read_stretch(draft: Draft, match: Match) -> None:
    (noun,), count, is_first = match["of"], match["n"][0].number, match["end"][0].symbol == "FIRST"
    sizes = {each.trials.rows for each in draft.scope.sessions if each.trials}
    column = next((each.column for each in noun.things("column") if each.column and each.column.range), None)
    if noun.keys == ["trial"] and "spikes" in draft.scope.kinds and (is_first or len(sizes) == 1):
        column, edge = DataColumn("trial_number"), count if is_first else sizes.pop() - count
    elif column and column.range and not column.is_grouping:
        if not is_first:
            return
        edge = count
    elif column and column.range:
        steps = sorted(map(float, column.levels)) or list(
            map(float, range(int(column.range[0]), int(column.range[1]) + 1)[:100_000])
        )
        if count >= len(steps):
            return
        edge = steps[int(count) - 1 if is_first else -int(count) - 1]
    else:
        return
    match.use()
    keep(draft, column, "<=" if is_first != is_left_out(draft.sentence, match.items[0]) else ">", f"{edge:g}")


def read_ids(draft: Draft) -> None:
    """Read individuals that are named by a number or a code which the profile does not list."""
    sentence, scope = draft.sentence, draft.scope
    is_of_people = bool(scope.profile.signals and "tables" not in scope.kinds)
    ids = (
        [_SUBJECT]
        if is_of_people
        else [each for each in scope.columns if each.is_id and not each.is_of_units]
    )
    for match in (
        sentence.find(f"(?P<noun>ROWS|COL)? (?:EQ|w)? (?P<ids>{listing('NUM|CODE')}) (?!ROWS|to)")
        if draft.has("where")
        else ()
    ):
        noun, codes = match["noun"], match["ids"]
        named = [
            each.column
            for item in noun
            for each in item.things("column")
            if each.column and not each.column.levels
        ]
        named = [each for each in named if each.is_id or not each.range]
        is_person = noun and hint_of(noun[0].text.removesuffix("s")) == Hint.INDIVIDUAL
        is_picked = (
            negation(sentence, codes[0])
            or sentence.beside(match.items[0], -1).symbol in PLACES
            or is_of_people
        )
        if not (named or is_person or (codes[0].symbol == "CODE" and is_picked)) or (
            match.of(KNOWN) and noun and codes[0].symbol == "NUM"
        ):
            continue
        columns = (
            named or [each for each in ids if hint_of(each.name) == Hint.INDIVIDUAL and is_person] or ids
        )
        columns += [
            each
            for each in scope.columns
            if not (named or is_person or is_of_people or each.levels or each.range or each in ids)
        ]
        if not columns or sentence.beside(match.items[-1], 1).symbol == "VS":
            continue
        question = f"Which column holds {quoted(*codes)}?"
        column = (
            columns[0] if len(columns) == 1 else draft.ask(question, {each.shown: each for each in columns})
        )
        use([*codes, *(noun if named or is_person else ())])
        values = (
            [
                next((own for own in column.levels if own.lstrip("0") == each.text), each.typed)
                for each in codes
            ]
            if column
            else []
        )
        is_unwanted = is_left_out(sentence, codes[0]) or is_left_out(sentence, codes[-1])
        if column:
            keep(draft, column, "!=" if is_unwanted else "=", "|".join(values))


def read_covariates(draft: Draft) -> None:
    sentence, entry = (
        draft.sentence,
        "(?:w|W|ROWS|of|AFFECT|COMPARE|FIRST|BEFORE){0,3} (?:COL|W|w|ROWS) (?:w|W|ROWS)?",
    )
    forms = (
        "(?P<list>COL (?:(?:, COL)* ,? AND (?:w|W)? COL)?|W|ROWS w?(?= as)) (?:is|w|W|ADD|,)* as? w? (?P<cue>COVARIATE) (?!COL|of|is)",
        f"(?P<cue>ADJUST|COVARIATE (?:of|is|,)?) it? (?P<list>{entry} (?:(?:, {entry})* ,? AND {entry}|(?:, COL)+ (?=,|;|$))?)?",
        "(?P<list>COL) (?P<cue>COVARIATE)",
    )
    for match in (each for form in forms for each in sentence.find(form)) if draft.has("covariates") else ():
        cue, words = match["cue"][0], negation(sentence, match.items[0])
        named = list(_covariates(draft, match))
        if not named and not words and cue.symbol == "ADJUST":
            named = [each for each in sentence.onward(cue, -1) if each.symbol == "COL" and not each.is_used][
                :1
            ]
        if named or words:
            use([cue, *named, *words])
            names = [thing.name for each in named if each.symbol == "COL" for thing in each.things("column")]
            is_replaced = any(each.plain == "INSTEAD" or "instead" in each.keys for each in sentence.items)
            earlier = [] if is_replaced and not words else draft.values.get("covariates", [])
            kept = [each for each in earlier if names and each not in names] if words else [*earlier, *names]
            draft.values["covariates"] = list(dict.fromkeys(kept))


def _covariates(draft: Draft, match: Match) -> Iterator[Item]:
    """Yield one item for each entry of a list of covariates, and ask about those that name no column."""
    listed = [each for each in match.items if each in match["list"] or each.symbol in (",", "AND")]
    for is_comma, own in groupby(listed, key=lambda each: each.symbol in (",", "AND")):
        entry = list(own)
        linked = sorted(
            (each for each in entry if each.things("column")), key=lambda each: each.symbol != "COL"
        )
        unknown = [each for each in entry if each.symbol == UNKNOWN]
        if linked and (linked[0].symbol == "COL" or len(linked[0].things("column")) == 1):
            linked[0].take_as("column")
            use(unknown)
            yield linked[0]
        elif not is_comma and (
            first := next(iter([*linked, *unknown]), entry[0] if match.of("ADJUST", "as") else None)
        ):
            draft.sentence.absorb(first, entry)
            question = f"I find no {quoted(first)} in this data. Which column is it?"
            mentions.resolve(draft, first, question, mentions.columns_like(draft, first))
            yield first


def read_unit(draft: Draft) -> None:
    """Read the unit of inference. Of several random effects the engine needs none, since it finds how they nest."""
    forms = (
        "(?P<id>COL|ROWS) (?:is|w)* (?:as w?)? UNIT (?!for|of|by|per|COL|ROWS)",
        "UNIT (?:for|of|by|per|on|is|EACH|,)* (?P<id>COL|ROWS)",
    )
    for match in (each for form in (*forms, "NUM (?P<id>COL) (?=,)") for each in draft.sentence.find(form)):
        columns = [each.column for each in match["id"][0].things("column") if each.column]
        if not match.of("UNIT") and match.items[0].typed != "1":
            continue
        name = next((each for each in ("unit", "replicate", "animal") if draft.has(each)), "")
        if name and len(columns) == 1 and not match["id"][0].links[0].score < 1.2:
            draft.values[name] = columns[0].name
        match.use()


def ask_about_unknown_rows(draft: Draft) -> None:
    """Ask which rows a word means that stands where a level would, and that names nothing in the data."""
    sentence = draft.sentence
    taken = {each.column for each in sentence.free("LEVEL")}
    for match in sentence.find("(?:W|CODE)+"):
        first, last = match.items[0], match.items[-1]
        before, after = sentence.beside(first, -1, ["ALL", "NO"]), sentence.beside(last, 1)
        lead = sentence.beside(first, -1, ["ROWS", "with", "of", KNOWN])
        is_demanded = (
            lead.symbol in ("ONLY", "WITHOUT") or sentence.beside(last, 1, ["ROWS"]).symbol == "ONLY"
        )
        is_demanded |= (
            "VS" in (before.symbol, after.symbol)
            and sentence.has("LEVEL")
            and len(taken) == len(sentence.free("LEVEL"))
        )
        is_placed = (
            before.text != "since"
            and before.symbol in ("between", "in", "among", "within", "DURING", "AFTER", "under", "at")
            and after.symbol != "COL"
        )
        is_placed |= (
            after.symbol == "LEVEL"
            or (after.symbol == "ROWS" and after.keys[0] not in ("level", "type", "class"))
            or (
                before.symbol == "with"
                and lead is not before
                and sentence.beside(before, -1).symbol == "ROWS"
            )
        )
        is_demanded |= any(key in CONDITIONS for each in match.items for key in each.keys) and (
            is_placed or before.symbol == "for"
        )
        is_placed |= after.symbol == "COL" and last.keys[0] in CONDITIONS
        is_demanded |= (
            after.symbol == "ROWS"
            and (first.symbol == "CODE" or not is_english(last.text.split()[-1]))
            and sentence.has("VS", "MORE")
        )
        could_be = [
            each for each in draft.scope.columns if each.levels and not each.is_id and each not in taken
        ]
        if (
            (is_demanded or (is_placed and could_be))
            and draft.has("where")
            and not _names_a_measure(draft, match)
        ):
            sentence.absorb(first, match.items)
            hinted = [each.thing for each in first.links if each.thing.kind == "level"]
            sides = [
                sentence.beside(each, step, ["ROWS"])
                for step in (-1, 1)
                if (each := sentence.beside(first, step, ["ROWS"])).symbol in ("VS", "AND")
            ]
            others = [
                Thing("level", value, each.column)
                for each in sides
                if each.symbol == "LEVEL"
                for value in each.column.levels
                if value not in each.values
            ]
            # What is set against the control of two groups is the other one.
            hinted = (
                others
                if len(others) == 1
                and others[0].column
                and control_of(others[0].column) not in ("", others[0].name)
                else hinted
            )
            if len(hinted) == 1:
                first.become(*hinted)
            else:
                question = f"I find no {quoted(first)} in this data. Which rows do you mean?"
                mentions.resolve(draft, first, question, mentions.levels_like(draft, first))


def _names_a_measure(draft: Draft, match: Match) -> bool:
    """Return whether unknown words are rather the outcome, as in "a difference in cortisol"."""
    sentence = draft.sentence
    lacks_one = (
        "tables" in draft.recipe.data
        and not draft.before
        and not any(each.column.is_numeric for each in sentence.free("COL"))
    )
    is_led = sentence.beside(match.items[0], -1, ["in", "of"]).symbol in ("COMPARE", "AFFECT", "MORE")
    return (
        lacks_one
        and (is_led or bool(match.items[0].things("column")))
        and sentence.beside(match.items[-1], 1).symbol != "ROWS"
    )
