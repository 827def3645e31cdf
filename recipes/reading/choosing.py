"""Cuts a question into steps, and chooses each one's recipe or finds that it patches the last."""

import re
from collections.abc import Mapping, Sequence

from nissl.errors import InputError
from nissl.parameters import BANDS
from nissl.profile import Profile
from nissl.profile.acquired import NOUNS
from nissl.recipes import catalog
from nissl.recipes.catalog import Recipe
from nissl.recipes.reading import router
from nissl.recipes.reading.designs.contrasts import is_predicted
from nissl.recipes.reading.drafting import choose_nearest, drafted, fields_of, sentence_in
from nissl.recipes.reading.grammar.stretches import without_stretch
from nissl.recipes.reading.language.vocabulary import plain, stems
from nissl.recipes.reading.language.words import cleaned, keys, words_of
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Sentence
from nissl.recipes.reading.questions import choose
from nissl.recipes.reading.request import TABLE, Request, as_design
from nissl.recipes.reading.scope import Scope
from nissl.recipes.settings import Values
from nissl.roles import Options

MAX_WORDS = 150
# In the router's margins: a recipe this far behind the best is offered beside it, and one below _UNLIKE is a guess.
_CLOSE, _UNLIKE = 0.12, -0.6
_REGIONAL = "regional_measures"
_EVERYWHERE = {"regions", "region", "areas", "parcels", "anywhere", "everywhere", "somewhere"}
_PEOPLE = {"eeg", "meg"}
_POINTING = frozenset({"same", "instead", "again", "it", "them", "now", "redo", "repeat", "rerun", "about"})
_FILLING = keys("now in only for during I mean use what about and")


def is_whole(question: str, profile: Profile, earlier: Sequence[Request] = ()) -> bool:
    """Return whether a message is a question by itself, which takes nothing over from the `earlier` requests."""
    if not router.recipes_for(profile) or len(plain(question)) > MAX_WORDS:
        return True
    sentence = sentence_in(cleaned(question), Scope(profile), {})
    if any(each.plain in ("INSTEAD", "ADD") or each.text in _POINTING for each in sentence.items):
        return False
    name, score = next(
        iter(router.measures(router.wording_of(sentence.items), router.recipes_for(profile)).items())
    )
    columns = {each.column for each in sentence.free("COL") if not each.column.is_id}
    covariates = {
        each.column for match in sentence.find("ADJUST COL (,|AND|COL)*") for each in match.of("COL")
    }
    levels = [each.column for each in sentence.free("LEVEL")]
    opposed = {each for each in levels if levels.count(each) > 1}
    named = (columns - covariates - set(levels)) | opposed
    is_correction = sentence.has("OUTCOME") or any(each.text.endswith("meant") for each in sentence.items)
    has_design = any(each.is_grouping for each in named) or sentence.has(
        "RELATE", "REGRESS", "PREDICT", "FACTOR"
    )
    if earlier and is_correction and not has_design:
        return False
    if name == TABLE:
        return (
            any(each.is_numeric and not each.is_scheduled for each in columns - covariates)
            and len(named) > 1
            and not sentence.has("ONLY", "WITHOUT")
            and (
                not sentence.has("ADJUST", "COVARIATE")
                or all(as_design(each).recipe == TABLE for each in earlier)
            )
        )
    is_new = all(as_design(each).recipe != name for each in earlier)
    is_full = bool(named) or len(sentence.free("MARKER", "TASK", "RUN")) > 1
    needs_more = any(each.parameters.get("event") for each in earlier) and not sentence.has("EVENT")
    return (
        name != router.CANNOT
        and score > router.PLAIN
        and (not earlier or (is_full and not needs_more and (is_new or score > 0.2)))
    )


def steps_in(text: str, profile: Profile, is_follow_up: bool = False) -> list[str]:
    """Return the parts of a question that each ask for an analysis: after "then", or joined by "and"."""
    words = words_of(text)
    cuts = [(each.start, each.end) for each in words if each.cue == "THEN"]
    sentence = sentence_in(text, Scope(profile), {})
    clearest = 0.15
    if is_follow_up and not cuts:
        # Each of two questions changes what came before it.
        cuts = [
            each.span() for each in re.finditer(r"(?i)(?<=\?)\s+(?:and\s+)?(?=(?:what|how) about\b)", text)
        ]
    for item in sentence.free("AND")[:4] if not cuts else ():
        before, after = sentence.beside(item, -1), sentence.beside(item, 1)
        if after.symbol != after.plain and (
            before.symbol == after.symbol or len(sentence.onward(item, 1)) < 3
        ):
            continue  # It joins the names of a list.
        start, end = item.words[0].start, item.words[-1].end
        if text[end:].split()[:1] in (["its"], ["their"]):
            continue
        halves = [_routed(half, profile) for half in (text[:start], text[end:])]
        (one, first), (other, second) = (next(iter(each.items())) for each in halves)
        if one == other or min(first, second) < clearest or {one, other} & {TABLE, router.CANNOT}:
            continue
        if _asks_for(text[:start], one) and _asks_for(text[end:], other):
            cuts, clearest = [(start, end)], min(first, second)
    edges = [0, *(at for cut in cuts for at in cut), len(text)]
    parts = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    parts = [each for each in parts if keys(each)] or [text]
    # A filter after the last comma holds for every step.
    _, comma, ending = parts[-1].rpartition(",")
    if comma and any(each.cue in ("ONLY", "WITHOUT") for each in words_of(ending)):
        return [*(f"{each},{ending}" for each in parts[:-1]), parts[-1]]
    return parts


def _asks_for(text: str, recipe: str) -> bool:
    """Return whether words have a verb of analysis or a recipe's phrase. A band by itself only narrows an analysis."""
    has_verb = any(each.cue in ("COMPARE", "PREDICT", "RELATE") for each in words_of(text))
    return has_verb or any(each not in BANDS for each in router.asks_in(text, catalog.find(recipe)))


def _routed(text: str, profile: Profile) -> dict[str, float]:
    wording = router.wording_of(sentence_in(text, Scope(profile), {}).items)
    return router.measures(wording, router.recipes_for(profile))


def recipe_for(text: str, profile: Profile, earlier: Sequence[Request], pinned: Values) -> Recipe | None:
    """Return the recipe that the words ask for, or None if they only patch the earlier requests."""
    fitting = {each.name: each for each in router.recipes_for(profile)}
    if any(each.traits.is_staged and each.is_certain for each in profile.acquired):
        rest = without_stretch(text)
        if earlier and rest != text and keys(rest) <= _FILLING:
            return None
        text = rest if keys(rest) else text
    scores = _routed(text, profile)
    if (
        earlier
        and all(as_design(each).recipe in fitting for each in earlier)
        and _is_patch(text, profile, earlier)
    ):
        return None
    ranked = [fitting[name] for name in scores if name in fitting]
    if kinds := _kinds_meant(text, profile, fitting):
        unlikely = [each for each in ranked if "tables" in each.data and scores[each.name] < router.FAINT]
        others = [
            each for each in ranked if each.name != TABLE and (each not in unlikely or kinds & set(each.data))
        ]
        own = [each for each in others if kinds & set(each.data)]
        ranked = (own if ranked[0].name == TABLE else others) or ranked
    top, beyond = scores[ranked[0].name], scores[router.CANNOT]
    is_table = ranked[0].name == TABLE
    is_beyond = beyond > router.PLAIN and beyond - top > (_CLOSE if is_table else 0)
    if possible := _of_what_could_be(text, profile, ranked, is_beyond):
        return possible
    if is_beyond:
        return choose_nearest("None of my recipes does that.", ranked[:3], pinned)
    sentence = sentence_in(text, Scope(profile), {})
    if relating := _for_an_amount(sentence, ranked):
        if len(named := [each for each in relating if router.asks_in(text, each)]) == 1:
            return named[0]
        return choose("From what is it predicted?", {each.aim: each for each in relating}, pinned)
    if is_table and (rival := _instead_of_table(text, profile, fitting, scores)):
        return rival
    if is_table and _is_regional(text, profile, fitting):
        return fitting[_REGIONAL]
    names_measure = "somemeasure" in router.wording_of(sentence.items)
    is_only_tables = profile.kinds == {"tables"} and sentence.has("COL", "LEVEL")
    if (
        is_table
        and is_only_tables
        and top > beyond - _CLOSE
        and not any(router.asks_in(text, each) for each in ranked[1:])
    ):
        return ranked[0]
    if (
        top < _UNLIKE
        or (top < beyond and not (is_table and names_measure))
        or (top < max(router.FAINT, beyond + 2 * _CLOSE) and not is_table)
    ):
        close = ranked[:6]
        if sentence.has(UNKNOWN):
            return choose_nearest("I am not sure that a recipe of mine does that.", close, pinned)
    else:
        close = [each for each in ranked if top - scores[each.name] < _CLOSE]
        # A recipe that has a use for every word wins a close call, unless the wording is little like its own.
        faults = [_faults(text, profile, each) for each in close] if len(close) > 1 else [0]
        best = [each for each, own in zip(close, faults, strict=True) if own == min(faults)]
        if len(best) == 1 and (best[0] is close[0] or top > _CLOSE):
            return best[0]
    return choose("Which analysis?", {each.aim: each for each in close}, pinned)


def _of_what_could_be(
    text: str, profile: Profile, ranked: Sequence[Recipe], is_beyond: bool
) -> Recipe | None:
    """Return the recipe for what files only could be, if the words name its measure and the tables cannot take them."""
    kinds = {each.kind for each in profile.acquired if not each.is_certain}
    if not kinds or profile.kinds - kinds - {"tables"}:
        return None
    for recipe in (each for each in ranked[:3] if kinds & set(each.data)):
        sentence = sentence_in(text, Scope(profile, recipe), fields_of(recipe))
        if is_beyond and sentence.has(UNKNOWN):
            continue
        options = [own for each in sentence.free("OPTION") for own in each.things("option")]
        is_named = any(each.name == "measures" for each in options) and not _faults(text, profile, recipe)
        if is_named and all(_faults(text, profile, each) for each in ranked if each.name == TABLE):
            return recipe
    return None


def _kinds_meant(text: str, profile: Profile, fitting: Mapping[str, Recipe]) -> set[str]:
    """Return the kinds of acquisition that were read from tables, unless the words can be about a table as such.

    They can if they name a measure of any table, or nothing inside the acquisitions while another has an outcome.
    """
    read = profile.tables_read
    acquired = [each for each in profile.acquired if each.is_certain and read & set(each.tables)]
    if not acquired or TABLE not in fitting:
        return set()
    scope, channels = Scope(profile, fitting[TABLE]), {name for each in acquired for name in each.names}
    items = sentence_in(text, scope, {}).free("COL", "LEVEL")
    named = {each.column for each in items if each.symbol == "LEVEL" or not each.links[0].missing}
    if any(each.is_numeric and not each.is_grouping and each.name not in channels for each in named):
        return set()
    beside = [each for each in scope.columns if not (each.is_id or read.issuperset(each.tables))]
    inside = channels | {name for each in acquired for name in each.factors}
    if any(not each.is_id and each.name not in inside and each not in beside for each in named):
        return set()
    has_outcome = any(each.is_numeric for each in beside) or len(named.intersection(beside)) > 1
    is_inside = any(each.name in inside for each in named)
    return {each.kind for each in acquired} if is_inside or not has_outcome else set()


def _instead_of_table(
    text: str, profile: Profile, fitting: Mapping[str, Recipe], scores: Mapping[str, float]
) -> Recipe | None:
    """Return a recipe for acquisitions that the words name, or that is likely and does what no table's recipe can.

    A question that names many of a table's columns looks like one about the table, whatever it measures.
    """
    held = {each.kind for each in profile.acquired if each.is_certain}
    rivals = [fitting[name] for name in scores if name in fitting and held & set(fitting[name].data)]
    rivals = [each for each in rivals if each.name != _REGIONAL]
    hinted = [each for each in rivals if any(stems(hint) <= stems(text) for hint in each.hints)]
    named = [each for each in rivals if router.asks_in(text, each) or each in hinted]
    likely = [each for each in rivals[:1] if scores[each.name] > router.FAINT]
    if not (named or likely):
        return None
    faults = _faults(text, profile, fitting[TABLE])
    rivals = (named if faults else hinted) + (likely if faults == MAX_WORDS else [])
    return next((each for each in rivals if _faults(text, profile, each) < MAX_WORDS), None)


def _is_regional(text: str, profile: Profile, fitting: Mapping[str, Recipe]) -> bool:
    """Return whether words that no table's columns settle name regions, or what was measured in them."""
    if _REGIONAL not in fitting:
        return False
    faults = _faults(text, profile, fitting[TABLE])
    measures = [] if faults else drafted(text, profile, Request(TABLE, {}), {}).values.get("measures", [])
    # "Which cortical regions" asks about many, though "cortical" is like the name of one column.
    if measures and not (len(measures) == 1 and _EVERYWHERE.intersection(plain(text))):
        return False
    try:
        draft = drafted(text, profile, Request(_REGIONAL, {}), {})
    except InputError:
        return False
    if _EVERYWHERE.intersection(plain(text)) and draft.values.get("quantity") and len(measures) < 2:
        return True
    is_better = len(draft.open) < max(faults, 1) and (bool(draft.open) or not draft.ignored)
    return is_better and any(map(draft.values.get, ("regions",) if draft.open else ("regions", "quantity")))


def _for_an_amount(sentence: Sentence, ranked: Sequence[Recipe]) -> list[Recipe]:
    """Return the recipes that can predict an amount, if that is asked for and the best one cannot."""
    columns = sentence.free("COL")
    is_bare = len(columns) == 1 and not columns[0].column.is_grouping and not sentence.has("LEVEL")
    is_unfit = ranked[0].name == TABLE or "predictors" not in fields_of(ranked[0])
    is_of_people = any(_PEOPLE & set(each.data) for each in ranked)
    if not (is_bare and is_unfit and is_of_people and is_predicted(sentence)):
        return []
    is_from_table = not sentence.has("from", "using", "with")
    return [
        each for each in ranked if "predictors" in fields_of(each) and (is_from_table or each.name != TABLE)
    ]


def _is_patch(text: str, profile: Profile, earlier: Sequence[Request]) -> bool:
    """Return whether a follow-up stays with the earlier recipes. It does unless it plainly asks for another."""
    scores, sentence = _routed(text, profile), sentence_in(text, Scope(profile), {})
    (best, top), before = next(iter(scores.items())), [as_design(each).recipe for each in earlier]
    if best not in (*before, router.CANNOT) and _names_another_measure(text, profile, before[-1], scores):
        return False
    if best in before or top < max(router.PLAIN, *(scores[name] + 0.5 for name in before)):
        return True
    if best == router.CANNOT:
        own = sentence_in(text, Scope(profile), fields_of(catalog.find(before[-1])))
        if own.has("OPTION") and not own.has(UNKNOWN):
            return True
        return top < 0.3 or not (sentence.has(UNKNOWN) or len(keys(text)) > 2)
    *lead, last = sentence_in(text, Scope(profile), fields_of(catalog.find(before[-1]))).items
    shared = fields_of(catalog.find(best)).keys() - {"measures"}
    if (
        len(lead) < 2
        and best != TABLE
        and last.symbol == "OPTION"
        and last.things("option")[0].name in shared
    ):
        # An option that both recipes have, as in "use automatic staging", asks for neither.
        return not _asks_for(text, best)
    if best == TABLE:
        return not is_whole(text, profile, earlier)
    is_plain = top > 0.6 and not sentence.has("BAND", "NUM", "WITHOUT", "NO", "ONLY")
    is_asked = is_plain or _asks_for(text, best) or (top > 0.1 and sentence.has("MORE"))
    return not is_asked or sentence.items[0].symbol in ("from", "using")


def _names_another_measure(text: str, profile: Profile, last: str, scores: Mapping[str, float]) -> bool:
    """Return whether a follow-up on acquisitions names what the best recipe measures, in words that the last never has.

    A band is such a word for a recipe whose examples name none, as theta is after ripples.
    """
    (name, top), recipe = next(iter(scores.items())), catalog.find(last)
    best = catalog.find(name)
    if not NOUNS.keys() >= {*recipe.data, *best.data} or top < max(router.FAINT, scores[last] + 0.5):
        return False
    own, sentence = router.words_for(recipe), sentence_in(text, Scope(profile, recipe), fields_of(recipe))
    if sentence.has("BAND") and not own & keys(" ".join(BANDS)):
        return True
    measures = fields_of(best).get("measures")
    marks = [each for each in (measures.metadata if measures else ()) if isinstance(each, Options)]
    phrases = [*best.asks, *(phrase for each in marks for said in each.said.values() for phrase in said)]
    unread = {key for each in sentence.free(KNOWN, UNKNOWN, "MORE") for key in each.keys} - own
    # Of a phrase such as "lfp power", the last word says what is measured.
    return top > router.PLAIN and bool(unread & keys(" ".join(each.split()[-1] for each in phrases)))


def _faults(text: str, profile: Profile, recipe: Recipe) -> int:
    try:
        return len(drafted(text, profile, Request(recipe.name, {}), {}).open)
    except InputError:
        return MAX_WORDS
