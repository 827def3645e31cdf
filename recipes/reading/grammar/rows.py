"""Which rows are kept: bounds on numbers, and individuals by their ids."""

from nissl.errors import InputError
from nissl.parameters import Condition
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.mentions import NUMBER, PLACES
from nissl.recipes.reading.grammar.negation import is_left_out, negation
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Match, listing, use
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
_AGE, _SUBJECT = keys("age old older young younger"), DataColumn("subject", "id")
_BOUND = (
    f"(?:between|from)? (?P<named>COL(?= {NUMBER} AND))? (?P<low>{NUMBER}) (?P<join>to|UNTIL|AND) (?P<high>{NUMBER})",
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
        elif (
            other.column != column.name
            or not is_earlier
            or (operator == "!=" != other.operator)
            or (
                {operator[0], other.operator[0]} == {"<", ">"} and draft.sentence.has("ADD", "AND", "WITHOUT")
            )
        ):
            kept.append(text)
    draft.values[parameter] = [*kept, str(Condition(column.name, operator, value))]


def release(draft: Draft, column: DataColumn | None) -> None:
    """Withdraw the conditions on a column, or all on rows."""
    for name in filter(draft.has, ("where", "unit_where") if column else ("where",)):
        own = draft.values.get(name, [])
        draft.values[name] = [each for each in own if column and Condition.parse(each).column != column.name]


def read_glosses(draft: Draft) -> None:
    """Pass over clauses that only say what a code means, as "status 1 is relapse". They pick no rows."""
    for match in draft.sentence.find(
        "(?:,|;|AND) (?:COL|ROWS)? (?:EQ|is)? NUM (?:is|EQ|MEANS) (?:W|w|COL){1,3} (?=,|;|AND|$)"
    ):
        if not draft.has("events"):
            match.use()
    for match in draft.sentence.find("(?:LEVEL|COL NUM) (?:is|EQ|MEANS) LEVEL"):
        # Once a code's meaning is known, both sides name the same level.
        first, code, meaning = match.items[0], match.items[-3], match.items[-1]
        values = [code.text] if code.is_number else code.values
        if (first.column, values) == (meaning.column, meaning.values):
            match.use()


def read_bounds(draft: Draft) -> None:
    """Read conditions such as "age over 60", "at least 12 years of education" and "the first 10 trials"."""
    sentence = draft.sentence
    for match in sentence.find("(?P<end>FIRST|LAST) (?P<n>NUM) (?P<of>COL|ROWS)"):
        _read_stretch(draft, match)
    times = [each for each in draft.scope.columns if each.is_time and each.is_grouping]
    for match in sentence.take("FIRST SEC") if draft.is_table and len(times) == 1 else ():
        sign = ">" if is_left_out(sentence, match.items[0]) else "<="
        keep(draft, times[0], sign, _in_units(times[0], match.items[1], match.items[1]))
    last: DataColumn | None = None
    is_unwanted = False
    for match in sorted(
        (each for form in _BOUND for each in sentence.find(form)),
        key=lambda own: sentence.items.index(own.items[0]),
    ):
        numbers, is_range = [each for each in match.items if each.is_number], "low" in match
        if any(each.is_used for each in match.items) or (
            is_range and match.of("AND") and not _is_span(draft, match)
        ):
            continue
        is_opposed = match.of("VS") and match.of("VS")[0].text != "than"
        is_rate = numbers[-1].unit == "share" and sentence.beside(match.items[-1], 1).symbol == "of"
        if is_opposed or is_rate or (match.of("over") and (numbers[0].typed.isalpha() or match.of("COL"))):
            continue
        column, naming = _bounded(draft, match, last)
        are_levels = column and all(each.text in column.levels for each in numbers) and match.of("AND")
        if not column or (are_levels and naming == [sentence.beside(match.items[-1], 1)]):
            continue
        head = min([*match.items, *naming], key=sentence.items.index)
        use([*match.items, *naming])
        is_joined = sentence.beside(head, -1).symbol == "AND" and sentence.beside(head, -1, ["AND"]).is_used
        is_unwanted, values, last = (
            is_left_out(sentence, head)
            or is_left_out(sentence, match.items[-1])
            or (is_joined and is_unwanted),
            [_in_units(column, each, numbers[-1]) for each in numbers],
            column,
        )
        if is_unwanted and (level := sentence.beside(head, -1, ["ROWS"])).symbol == "LEVEL":
            raise InputError(
                f"I cannot leave out only those that are both {quoted(level)} and {quoted(*match.items)}. Name one."
            )
        if is_range and is_unwanted:
            raise InputError("I can keep a range of values, but not leave one out. Name the range to keep.")
        if sentence.beside(head, -1).symbol == "VS" or sentence.beside(match.items[-1], 1).symbol == "VS":
            raise InputError(
                f"I do not split {column.shown} into groups at a number. "
                "Ask how it is related, or add a column for the groups."
            )
        signs = [">=", "<="] if is_range else [_sign(match["sign"])]
        for sign, value in zip(signs, values, strict=True):
            keep(draft, column, _OPPOSITE[sign] if is_unwanted else sign, value)


def _is_span(draft: Draft, match: Match) -> bool:
    """Return whether "between 4 and 7" is a range. "Between day 4 and 7" is a comparison, unless there is another."""
    has_contrast = len(draft.sentence.free("LEVEL")) > 1
    return bool(match.of("between")) and (has_contrast or not match["named"])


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
        # A time bounds no column of codes.
        columns = [each for each in columns if not (numbers[-1].unit == "s" and 0 < len(each.levels) < 3)]
        if columns and match.of("EQ", "NE") and columns[0].levels:
            return None, []
        is_named = item.symbol == "COL" or (len(columns) == 1 and not item.is_number)
        if columns and not item.is_used and is_named:
            return columns[0], [item]
    if last and sentence.beside(match.items[0], -1).symbol in ("AND", ","):
        return last, []
    if before.keys == ["trial"] and "spikes" in draft.scope.kinds:
        return DataColumn("trial_number"), [before]
    said = {
        key
        for each in (*match.items, before, sentence.beside(match.items[-1], 1), after)
        for key in each.keys
    }
    inside = [
        each
        for each in draft.scope.columns
        if each.is_numeric and each.range and each.range[0] <= numbers[0].number <= each.range[1]
    ]
    ages = [each for each in draft.scope.columns if each.range and "age" in keys(f"{each.name} {each.label}")]
    is_plain = (
        (not numbers[-1].unit or numbers[-1].typed.endswith("0s"))
        and match.items[0].symbol in ("over", "under", "NUM")
        and after.symbol != "ROWS"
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
    named = [each.thing.column for each in noun.links if noun.symbol == "COL" or not each.missing]
    column = next((each for each in named if each and each.range), None)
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
