"""The one rule for words that no slot took.

An unread name from the data, number, negation, comparison, restriction or method stops the run. Other words do not.
"""

from collections.abc import Iterator

from nissl.recipes import catalog
from nissl.recipes.catalog import Recipe
from nissl.recipes.reading import router
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.grammar.rows import keep
from nissl.recipes.reading.grammar.settings import is_second_value
from nissl.recipes.reading.language.vocabulary import plain, stem, stems
from nissl.recipes.reading.language.words import is_english
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence, use
from nissl.recipes.reading.linking.tagger import Role
from nissl.recipes.reading.linking.things import CASES, flag_of
from nissl.recipes.reading.qualifiers import qualifies
from nissl.recipes.reading.request import CLASSIFYING, RELATING, TABLE
from nissl.recipes.reading.scope import kinds_of

_NAMES = (
    "COL",
    "LEVEL",
    "EVENT",
    "MARKER",
    "TASK",
    "RUN",
    "SESSION",
    "BAND",
    "CHANNEL",
    "REGION",
    "GENE",
    "TRACE",
    "NODE",
)
_OF_TABLES = (TABLE, RELATING, CLASSIFYING)
_STRETCHES = ("session", "recording", "half", "run", "block", "minute")
_OPEN = ("which", "what", "how", "why", "who", "whether")
_ASKING = (*_OPEN, "where", "is", "are", "do", "does", "did")
# In the router's margins: how far another recipe, or none, must lead for a clause to ask for something else.
_ANOTHER = 0.25
_COUNTED = ("ROWS", "COL", "LEVEL", "FACTOR", "CROSS", "OPTION")
_REFERRING = frozenset(map(stem, "fig figure reviewer table panel p alpha ci power aim experiment".split()))  # noqa: SIM905


def other_analyses(draft: Draft) -> Iterator[tuple[str, Recipe]]:
    """Yield the unread technical phrases that name another recipe, with that recipe."""
    sentence, kinds = draft.sentence, kinds_of(draft.scope.profile)
    text = " ".join(each.text for each in sentence.items if not each.is_used and each.symbol == each.plain)
    unknown = {stem(word) for each in sentence.free(UNKNOWN, "CODE") for word in plain(each.text)}
    found: dict[str, Recipe] = {}
    for recipe in sorted(catalog.available().values(), key=lambda each: each.fits(kinds)):
        for phrase in router.asks_in(text, recipe) if unknown and recipe.name not in _OF_TABLES else ():
            is_technical = not is_english(phrase) if " " not in phrase else not draft.is_table
            if is_technical and stems(phrase) & unknown and not (draft.is_table and recipe.fits(kinds)):
                found[phrase] = recipe
    yield from found.items()


def ask_about_leftovers(draft: Draft) -> None:
    """Ask about each word that could change the analysis, with what it could mean. The rest are only reported."""
    sentence = draft.sentence
    for item in [each for each in sentence.items if not each.is_used]:
        if (
            item.is_used
            or _is_built_in(draft, item)
            or not (
                matters(sentence, item)
                or is_second_value(draft, item)
                or _ends_a_list(draft, item)
                or _is_unread_contrast(draft, item)
                or qualifies(draft, item)
                or _is_unread_scale(draft, item)
            )
        ):
            continue
        said = [item]
        while (
            item.symbol not in _NAMES
            and (following := sentence.beside(said[-1], 1)).symbol not in (",", ";")
            and len(said) < 4
            # A further question is no part of the words that are given up.
            and not (following.symbol == "AND" and sentence.beside(following, 1).text in _ASKING)
            and not following.is_used
        ):
            said.append(following)
        use(said)
        column = item.column if item.symbol == "COL" else None
        options: dict[str, tuple[str, str]] = {}
        if column and draft.has("covariates"):
            options[f"Adjust for {column.shown}"] = "covariates", column.name
        if column and draft.has("factors") and column.is_grouping:
            options[f"Compare by {column.shown} too"] = "factors", column.name
        if column and draft.has("unit_where" if column.is_of_units else "where"):
            options |= {
                f"Keep only {column.shown}: {column.level(each)}": ("where", each) for each in column.levels
            }
        if not column and draft.has("where") and any(set(each.keys) & CASES for each in said):
            # "Within the patients" may be those of a column that says yes or no.
            column = next((each for each in draft.scope.columns if flag_of(each)[0]), None)
            if column:
                options[f"Keep only {column.shown}: {column.level(flag_of(column)[0])}"] = (
                    "where",
                    flag_of(column)[0],
                )
        question = f"I could not place {quoted(*said)} in this analysis. Say it another way, or choose."
        match draft.ask(question, options | {IGNORE: ("", "")}):
            case ("where", value) if column:
                keep(draft, column, "=", value)
            case (parameter, value) if parameter:
                draft.values[parameter] = [*draft.values.get(parameter, []), value]
            case _:
                draft.ignored += [each.typed for each in said]
    for clause in _unanswered(draft):
        draft.ignored.append(sentence.text[clause[0].words[0].start : clause[-1].words[-1].end])
        use(clause)
    draft.ignored += [
        each.typed for each in sentence.free(UNKNOWN, "CODE") if not is_english(each.text.split()[0])
    ]


def _unanswered(draft: Draft) -> list[list[Item]]:
    """Return the further questions of which no word was read, and that by themselves ask for something else."""
    clauses: list[list[Item]] = [[]]
    for item in draft.sentence.items:
        is_joint = item.symbol in (",", "AND") and draft.sentence.beside(item, 1).text in _ASKING
        if item.symbol == ";" or is_joint:
            clauses.append([])
        else:
            clauses[-1].append(item)
    clauses, found = list(filter(None, clauses)), []
    for clause in clauses if clauses[1:] else ():
        is_question = clause[0].text in _ASKING or any(each.text in _OPEN for each in clause)
        # "What does that mean?" is about nothing in particular.
        has_topic = any(
            each.symbol in ("ROWS", UNKNOWN)
            or each.text == "which"
            or (each.symbol == KNOWN and not set(each.keys) <= router.common_words())
            for each in clause
        )
        if not (is_question and has_topic) or any(each.is_used or each.symbol in _NAMES for each in clause):
            continue
        scores = router.measures(router.wording_of(clause), router.recipes_for(draft.scope.profile))
        own, top = scores.get(draft.recipe.name, router.PLAIN), max(scores.values())
        is_unknown = any(each.symbol == UNKNOWN for each in clause)
        if top > max(own + _ANOTHER, router.PLAIN) or (is_unknown and own < router.PLAIN):
            found.append(clause)
    return found if len(found) < len(clauses) else []


def _is_built_in(draft: Draft, item: Item) -> bool:
    """Return whether words ask for an adjustment or a comparison of models that the recipe makes by itself.

    Its own examples then have the same words, and it has no parameter for them.
    """
    if (item.symbol == "ADJUST" and not draft.has("covariates")) or item.symbol == "BOTH":
        noun = draft.sentence.beside(item, 1)
        phrase = f"{item.text} {noun.text}"
    elif item.text == "alone":
        noun = draft.sentence.beside(item, -1)
        phrase = f"{noun.text} {item.text}"
    else:
        return False
    return noun.symbol == KNOWN and any(phrase in each.casefold() for each in draft.recipe.examples)


def _is_unread_scale(draft: Draft, item: Item) -> bool:
    """Return whether a slope is asked for in percent. It is given in the outcome's own unit."""
    is_asked = item.text in ("percent", "percentage") and draft.sentence.beside(item, -1).text in ("in", "as")
    return is_asked and bool(draft.values.get("trend"))


def _ends_a_list(draft: Draft, item: Item) -> bool:
    """Return whether words that name nothing follow the predictors or covariates after an "and"."""
    return any(
        match.items[2] is item
        and match.items[0].role in (Role.FACTOR, Role.COVARIATE)
        and not any(each.is_used for each in match.items[2:])
        for match in draft.sentence.find("COL AND (?:SHARE|w|W) (?:of|w|W)+ W (?=;|$)", with_used=True)
        if match.of("of", "SHARE")
    )


def _is_unread_contrast(draft: Draft, item: Item) -> bool:
    """Return whether a "vs" sets words against each other that name nothing, where a recipe could compare groups."""
    sides = [draft.sentence.beside(item, step) for step in (-1, 1)]
    has_groups = (draft.has("factors") or draft.has("events")) and not draft.has("choice")
    has_contrast = any(map(draft.values.get, ("target", "events")))
    is_unread = all(each.symbol in (KNOWN, UNKNOWN) and not each.is_used for each in sides)
    return item.text in ("vs", "versus") and is_unread and has_groups and not has_contrast


def matters(sentence: Sentence, item: Item) -> bool:
    before, after = sentence.beside(item, -1), sentence.beside(item, 1, ["of"])
    clause = sentence.clause(item)
    if item.symbol in _NAMES:
        is_repeated = any(
            each.is_used and each.links and each.values == item.values for each in sentence.items
        )
        return not is_repeated and not (item.symbol == "COL" and item.column.is_id)
    if item.is_number:
        is_count = not item.unit and (
            after.symbol in _COUNTED
            or sentence.beside(item, 1, [KNOWN, UNKNOWN]).symbol == "ROWS"
            or (item.typed.isalpha() and after.symbol in (KNOWN, UNKNOWN))
        )
        if after.text.endswith("power") and item.number != 80:
            return True
        is_reference = any(
            set(each.keys) & _REFERRING
            for each in (sentence.beside(item, -1, ["EQ", "LT", "GT", "of"]), after)
        )
        return not (
            (is_count and before.symbol not in ("FIRST", "LAST", "ONLY", "WITHOUT", "GE", "GT"))
            or is_reference
            or item.text == "one"
            or "CROSS" in (before.symbol, sentence.beside(item, 1, [",", "COL", KNOWN, UNKNOWN]).symbol)
        )
    if (
        item.symbol in ("NTH", "ONSET", "END", "FIRST", "LAST")
        and after.text in _STRETCHES
        and (before.symbol != ";" or len(clause) < 3 or sentence.has("ONLY"))
    ):
        return True
    if item.symbol == "UNTIL":
        return before.symbol == after.symbol and after.symbol in ("LEVEL", "CHANNEL")
    if item.text == "minute" and before.symbol in ("LE", "VS", "NUM", ","):
        return True
    if item.text == "runs" and sentence.beside(item, -1).symbol in (KNOWN, UNKNOWN, "MORE"):
        return True
    if item.symbol in ("FIRST", "LAST"):
        is_counted = bool(after.words) and after.words[0].number is not None
        return (is_counted or after.symbol in ("ROWS", "COL", "PERIOD")) and before.symbol not in (";", "to")
    if item.text == "keep" and before.symbol == "to" and item is clause[-1]:
        return False  # "Too noisy to keep" has no object.
    if item.symbol == "ONLY":
        return not any(each.is_used for each in clause) and (
            item is clause[-1] or after.symbol in (UNKNOWN, "CODE", "ROWS", "in", "for")
        )
    if item.symbol == "VS":
        sides = (before.symbol, sentence.beside(item, 1, ["in", "for", "with"]).symbol)
        return bool({UNKNOWN, "OTHERS"} & set(sides)) and not any(
            each.is_used and each.symbol == "VS" for each in sentence.items
        )
    if item.symbol == "NO":
        return (
            after.symbol in (UNKNOWN, "CODE", "ROWS", "COVARIATE", "DURING", "in", "with")
            or after.is_used
            or (before.symbol == "LEVEL" and after.symbol == "on")
        )
    if item.symbol in (UNKNOWN, "CODE"):
        is_object = before.symbol == "with" or before.keys[:1] in (["use"], ["express"])
        is_method = is_object and not is_english(item.text.split()[0])
        return is_method or (
            after.symbol in _NAMES and before.symbol == "," and sentence.beside(after, 1).symbol == ";"
        )
    if item.symbol == "COVARIATE":
        return item.text.startswith(("cov", "block"))
    return item.symbol in ("WITHOUT", "ADJUST", "BOTH") or (
        item.symbol == "EACH" and item.text == "separately" and not before.text.startswith("left and right")
    )
