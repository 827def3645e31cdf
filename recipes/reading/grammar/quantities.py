"""Words that ask for another quantity than the plan gives: "the skewness of weight", "report the kurtosis".

A noun that governs an amount makes another quantity of it, unless it is known not to. An adjective mostly only
describes it, as in "body weight", so there the rule is the other way round.
"""

from itertools import takewhile

from nissl.recipes.reading import router
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.language.vocabulary import VOCABULARY, phrases, stems
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use
from nissl.recipes.reading.linking.things import flag_of
from nissl.study.hints import suggests_times

_WORDS = VOCABULARY["quantities"]
_SAME = keys(_WORDS["same"]) | keys(VOCABULARY["simple"]["words"]["harmless"])
_DERIVED, _OF_CLASSES = keys(_WORDS["derived"]), keys(_WORDS["of_classes"])
_LINKING, _CHANGES = keys(_WORDS["linking"]), keys(_WORDS["changes"])
_ENGINE = {stems(each) for each in phrases(VOCABULARY["methods"]["engine"])}
_NOUNS = (KNOWN, UNKNOWN, "SHARE")
_PREDICATES = ("COMPARE", "MORE", "RELATE", "PREDICT", "DEPEND")


def ask_about_quantities(draft: Draft) -> None:
    """Stop at each amount of the plan of which something else was asked, and at what is to be reported and is not."""
    used = [name for role in ("measures", "predictors", "covariates") for name in draft.values.get(role, [])]
    for item in [each for each in draft.sentence.items if each.symbol == "COL"]:
        column = item.column
        is_amount = column.is_numeric and not (column.event or flag_of(column)[0])
        if is_amount and column.name in used and (said := _governing(draft, item)):
            question = (
                f"I cannot work out {quoted(*said)} of {column.shown}. Add that as a column, or choose."
            )
            draft.ask(question, {f"Use {column.shown} as it is": None})
            _pass_over(draft, said)
    _read_reports(draft)


def _pass_over(draft: Draft, items: list[Item]) -> None:
    use(items)
    draft.ignored += [each.typed for each in items]


def _governing(draft: Draft, name: Item) -> list[Item]:
    """Return the unread words that make another quantity of a column."""
    sentence, column = draft.sentence, name.column
    own = keys(f"{column.name} {column.label} {column.description} {column.units}")
    own |= keys("median") if draft.values.get("ranks") else frozenset()
    own |= _CHANGES if _has_course(draft) else frozenset()

    def is_foreign(item: Item) -> bool:
        is_free = not item.is_used and item.symbol in _NOUNS and stems(item.text) not in _ENGINE
        return is_free and not set(item.keys) <= own | _SAME and not item.text.endswith("ly")

    def is_derived(item: Item) -> bool:
        return not item.is_used and item.symbol in _NOUNS and bool(set(item.keys) & _DERIVED - own)

    before, after = sentence.beside(name, -1), sentence.beside(name, 1)
    heads = [each for each in name.absorbed if each.words[0].start > name.words[0].start]
    found = [each for each in (before, *name.absorbed, after) if is_derived(each)]
    found += [
        each for each in heads if is_foreign(each) and each.symbol == UNKNOWN and _is_noun(draft, name, each)
    ]
    if after.symbol == "AFFECT" and _is_change(draft, after, sentence.beside(after, 1)):
        found.append(after)
    link = name
    # In "the variance of the mean of weight" each noun governs the next.
    while (link := sentence.beside(link, -1, ["ROWS"])).symbol in ("of", "in"):
        noun = sentence.beside(link, -1)
        is_verb = link.symbol == "in" and (noun.symbol != UNKNOWN or noun.text.endswith("ed"))
        if (
            (is_foreign(noun) and not is_verb)
            or is_derived(noun)
            or (noun.symbol == "AFFECT" and _is_change(draft, noun, after))
            or _is_compared_spread(draft, noun)
        ):
            modifier = sentence.beside(noun, -1)
            found += [modifier, noun] if modifier.symbol == UNKNOWN and not modifier.is_used else [noun]
        link = noun
    return sorted(dict.fromkeys(found), key=lambda each: each.words[0].start)


def _is_noun(draft: Draft, name: Item, word: Item) -> bool:
    """Return whether a word after a name is no verb, as "seem" is in "does weight seem higher"."""
    following = draft.sentence.beside(name, 1)
    return not word.text.endswith("ed") and following.symbol != "COL" and not set(word.keys) & _LINKING


def _is_change(draft: Draft, word: Item, following: Item) -> bool:
    """Return whether a change is itself what is compared, in a plan that has nothing for it to be a change over."""
    earlier = draft.sentence.onward(word, -1)
    is_object = any(each.symbol == "COMPARE" for each in earlier[:2]) and following.symbol != "with"
    is_subject = following.symbol in _PREDICATES and (
        following.symbol != "MORE" or draft.sentence.items[0].symbol == "is"
    )
    return (is_object or is_subject) and not _has_course(draft) and not word.is_used


def _has_course(draft: Draft) -> bool:
    """Return whether the plan has a slope, or a factor of occasions, over which an amount can change."""
    names = [draft.values.get("target", ""), *draft.values.get("factors", [])]
    return bool(draft.values.get("trend")) or any(
        each.is_scheduled or each.kind == "time" or suggests_times([each.name, *each.levels])
        for each in filter(None, map(draft.scope.column, names))
    )


def _is_compared_spread(draft: Draft, noun: Item) -> bool:
    """Return whether an SD that was read as the error bars is what the question compares."""
    is_bars = any(each.name == "error_bars" for each in noun.things("option"))
    is_alone = draft.sentence.beside(noun, -1).symbol not in ("AND", "PLUS", "SIDES", "with")
    return is_bars and is_alone and draft.values.get("analysis") != "describe"


def _read_reports(draft: Draft) -> None:
    """Say where what follows "report" is found, or stop if the recipe does not speak of it."""
    sentence = draft.sentence
    if draft.is_table and draft.values.get("analysis") == "predict":
        target = draft.scope.column(draft.values.get("target", ""))
        rates = [each for each in sentence.free(KNOWN, UNKNOWN) if set(each.keys) <= _OF_CLASSES]
        if rates and target and target.is_grouping:
            use(rates)
            draft.taken.append(f"{quoted(*rates)} as the recall of each class, which the figure shows")
    for verb in [each for each in sentence.free(KNOWN, UNKNOWN) if stems(each.text) == stems("report")]:
        wanted = takewhile(lambda each: each.symbol in (*_NOUNS, "AND", ","), sentence.onward(verb, 1))
        lacking = [
            each
            for each in wanted
            if not (each.is_used or stems(each.text) in _ENGINE or set(each.keys) <= _SAME)
            and (each.symbol == UNKNOWN or set(each.keys) & (_DERIVED | _OF_CLASSES))
            and (
                (draft.is_table and set(each.keys) <= _OF_CLASSES)
                or not router.has_words(draft.recipe, each.text)
            )
        ]
        if lacking:
            draft.ask(f"This analysis does not report {quoted(*lacking)}.", {IGNORE: None})
            _pass_over(draft, lacking)
