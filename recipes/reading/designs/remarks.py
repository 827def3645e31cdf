"""Remarks on how to analyse. The names in them are neither compared nor kept."""

from nissl.designs.named_tests import NAMED_TESTS
from nissl.errors import InputError
from nissl.recipes.reading.designs.roles import withdraw
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.grammar.negation import negation
from nissl.recipes.reading.language.vocabulary import plain, stem
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.linker import is_count
from nissl.recipes.reading.linking.sentence import KNOWN, Item, listing, use
from nissl.recipes.reading.linking.things import TRANSFORMS

_CORRECTIONS = ("post_hoc", "correction")
_INDEPENDENT = keys("independent")
_EVERY_UNIT = (
    "WITHOUT (?P<every>EACH|ALL|NUM) (?:NUM|of|w){0,3} (?P<who>ROWS|COL)? "
    "(?:out|in|at|EACH|NUM|w|W|COL){0,5} (?=,|;|$)"
)
_IN_TURN = keys("one out in at time turn once each individually separately")


def read_remarks(draft: Draft) -> None:
    _read_counts(draft)
    _read_corrections(draft)
    _read_event_free(draft)
    _read_denied_roles(draft)
    _read_unadjusted(draft)
    _read_dependence(draft)
    _read_omissions(draft)
    _ask_about_variants(draft)
    _refuse_transforms(draft)


def _read_counts(draft: Draft) -> None:
    """Read "3 cells per mouse" as a count, which names neither cell 3 nor a factor."""
    sentence = draft.sentence
    for match in sentence.find("NUM (?:COL|ROWS) (?:(?:per|from|in|for|of|EACH)+ NUM? (?:COL|ROWS))*"):
        is_picked = sentence.beside(match.items[0], -1).symbol in ("FIRST", "LAST", "GE", "GT", "LE", "LT")
        nouns = match.of("COL")
        if is_count(match.items[0].words[-1], match.items[1].words[0]) and not is_picked:
            for noun in (each for each in nouns if each.plain == "ROWS" and not each.column.range):
                if noun.column.is_id or all(keys(each) >= set(noun.keys) for each in noun.column.levels):
                    noun.symbol, noun.links = "ROWS", []


def _read_corrections(draft: Draft) -> None:
    """Take "corrected" beside the name of a correction for part of that name. It asks for no covariate."""
    sentence = draft.sentence
    for item in sentence.free("COVARIATE", "ADJUST"):
        before, after = sentence.beside(item, -1), sentence.beside(item, 1, ["by", "with", "using"])
        near = [after, before] if item.symbol == "COVARIATE" else [after]
        if any(own.name in _CORRECTIONS for each in near for own in each.things("option")):
            item.symbol = item.plain = KNOWN


def _read_event_free(draft: Draft) -> None:
    """Pass over "relapse-free", which only names the event of a survival time."""
    events = {each.event for each in draft.scope.columns}
    for match in draft.sentence.find("(?:COL|LEVEL) (?:w|W) (?=w|W|COL)"):
        is_time = draft.sentence.beside(match.items[1], 1).text.startswith(("surviv", "time"))
        if match.items[0].column.name in events and match.items[1].text == "free" and is_time:
            match.use()


def _read_denied_roles(draft: Draft) -> None:
    """Read "sex is not a factor", and "status is only the event indicator, not a factor"."""
    pattern = "COL is (?:(?:ONLY|MEANS|w|W)+ ,?)? NO w? (?:FACTOR|COVARIATE)"
    for match in draft.sentence.take(pattern) if draft.has("factors") else ():
        if draft.before:
            withdraw(draft, match.items[0].column, match.items[0])
        for each in match.items:
            each.symbol = each.plain = KNOWN


def _read_unadjusted(draft: Draft) -> None:
    """Read "no adjustment for age and sex"."""
    for match in draft.sentence.take(f"NO ADJUST {listing('COL')}") if draft.has("covariates") else ():
        unwanted = [each.column.name for each in match.of("COL")]
        draft.values["covariates"] = [
            each for each in draft.values.get("covariates", []) if each not in unwanted
        ]


def _read_dependence(draft: Draft) -> None:
    """Read "pups of the same litter are not independent", which makes the litter the unit."""
    pattern = "(?:SAME|within|of|from|in) COL (?:is|w)* NO w? (?:w|W)"
    for match in draft.sentence.find(pattern) if draft.has("unit") else ():
        column = match.items[1].column
        if column.is_id and set(match.items[-1].keys) == _INDEPENDENT:
            draft.values["unit"] = column.name
            match.use()


def _read_omissions(draft: Draft) -> None:
    """Read "without each rat" and "leave one rat out at a time", which ask for the full check and drop no row."""
    if not draft.has("robustness") or draft.design == "predict":
        return
    for match in draft.sentence.find(_EVERY_UNIT):
        every, who = match["every"][0], match["who"]
        rest = [each for each in match.items[2:] if each not in who and not each.is_number]
        said = {key for each in rest for key in each.keys}
        is_each = every.symbol == "EACH" or every.text == "every" or (every.text == "one" and "out" in said)
        are_units = all(each.symbol == "ROWS" or each.column.is_id for each in who)
        if is_each and are_units and all(_only_says_in_turn(each) for each in rest):
            draft.values["robustness"] = "full"
            match.use()


def _only_says_in_turn(item: Item) -> bool:
    return item.symbol in ("of", "EACH") or set(item.keys) <= _IN_TURN


def _ask_about_variants(draft: Draft) -> None:
    """Offer the full check for an option that the plan names among its variants, and that no parameter sets."""
    for item in draft.sentence.free("VARIANT") if draft.has("robustness") else ():
        said = [each for each in draft.sentence.clause(item) if not each.is_used]
        use(said)
        question = f"I try {quoted(*said)} only as a variant, and cannot make it the main analysis."
        if draft.ask(question, {"Run all variants": True, IGNORE: False}):
            draft.values["robustness"] = "full"
        else:
            draft.ignored.append(item.typed)


def _refuse_transforms(draft: Draft) -> None:
    """Refuse "log brain", which would else pass for a loose name of the column itself."""
    sentence = draft.sentence
    for item in sentence.free("COL") if draft.is_table else ():
        before = [each for each in sentence.onward(item, -1)[:3] if each.symbol != "of" and each.typed != "("]
        if not (before and item.column.is_numeric) or before[0].symbol == "COL":
            continue
        wording = " ".join(each.text for each in reversed(before))
        said = next((each for each in TRANSFORMS if f" {wording}".endswith(f" {each}")), "")
        if said and not keys(said) <= keys(item.column.name):
            raise InputError(
                f"I cannot transform a column (“{said}” of {item.column.shown}). Add the transformed values as a "
                "column, or ask for a rank test."
            )


def read_named_test(draft: Draft) -> None:
    """Hand on the test that was named, so that the plan and the answer can say if another takes its place."""
    if not draft.has("named_test"):
        return
    values, sentence = draft.values, draft.sentence
    words = [
        (stem(word), item)
        for item in sentence.items
        if item.symbol not in ("COL", "LEVEL")
        for word in plain(item.text)
    ]
    if any(values.get(name) != draft.before.get(name) for name in ("ranks", "measures", "analysis")):
        values["named_test"] = ""
    for name, test in NAMED_TESTS.items() if values.get("analysis") == "compare" else ():
        for wanted in ([*map(stem, plain(each))] for each in test.phrases):
            for at, (_, item) in enumerate(words):
                if [word for word, _ in words[at : at + len(wanted)]] == wanted and not negation(
                    sentence, item
                ):
                    values["named_test"] = name
                    return
