"""The way from a question to Requests."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from nissl.errors import InputError
from nissl.parameters import BANDS
from nissl.phrases import listed
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.catalog import Recipe
from nissl.recipes.reading import leftovers, router
from nissl.recipes.reading.designs import design, phrases
from nissl.recipes.reading.grammar import (
    levels,
    mentions,
    recordings,
    rows,
    settings,
    windows,
)
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.language.vocabulary import plain
from nissl.recipes.reading.language.words import cleaned, cues, keys, name_words, synonyms, words_of
from nissl.recipes.reading.linking.linker import link
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Sentence, sentence_of
from nissl.recipes.reading.linking.things import names_in
from nissl.recipes.reading.questions import Unable, Unclear, choose
from nissl.recipes.reading.request import RELATING, TABLE, Request, as_design, as_recipe
from nissl.recipes.reading.scope import Scope
from nissl.recipes.settings import Values, checked
from nissl.roles import Options

MAX_WORDS, MAX_REQUESTS = 150, 12
# In the router's margins: a recipe this far behind the best is offered beside it, and one above _PLAIN was asked for.
_CLOSE, _PLAIN, _FAINT, _UNLIKE, _PLAIN_DESIGN = 0.12, -0.1, -0.35, -0.6, 0.25
_OF_A_DESIGN = ("target", "factors", "predictors")
# What is studied carries over from one recipe to the next. How it is analysed does not.
_STUDIED = frozenset(
    "target groups where unit_where covariates session intervals sample_rate task runs event start until stop "  # noqa: SIM905
    "table traces network expression events conditions rate".split()
)


class Reading(NamedTuple):
    """`ignored` are the technical words that had no effect, and those that the asker chose to go on without.

    `taken` says what was made of words that are not the data's own.
    """

    requests: list[Request]
    ignored: list[str]
    taken: list[str]


def read(
    question: str, profile: Profile, earlier: Sequence[Request] = (), pinned: Values | None = None
) -> Reading:
    """Return what a question asks for, or the `earlier` requests as it patches them.

    `pinned` holds the answers to what was asked back and, under a recipe's name, the values that it starts from.
    Raises Unclear with all open questions, Unable for what no recipe does, and InputError for what the data lacks.
    """
    pinned, text = pinned or {}, cleaned(question)
    if len(plain(text)) > MAX_WORDS:
        raise InputError(
            f"Without a language model I read up to {MAX_WORDS} words. Ask in a sentence or two."
        )
    if not router.recipes_for(profile):
        raise InputError(f"No recipe takes the kind of data that {profile.name} holds.")
    drafts: list[Draft] = []
    requests: list[Request] = []
    for part in _steps(text, profile):
        recipe = _recipe(part, profile, requests or earlier, pinned)
        starts = [
            each
            for each in map(as_design, requests or earlier)
            if recipe in (None, catalog.find(each.recipe))
        ]
        if requests and not recipe:
            starts = starts[-1:]
        if recipe and (requests or not starts):
            before = as_design((requests or earlier)[-1]) if requests or earlier else None
            starts = [
                _handed_down(before, recipe, is_patch=not (requests and is_whole(part, profile, requests)))
            ]
        own = [_draft(part, profile, each, pinned) for each in starts]
        # A follow-up goes to every step, and its words are understood if one of them has a use for each.
        drafts.append(min(own, key=lambda each: (len(each.open), len(each.ignored))))
        requests += [] if drafts[-1].open else [each for draft in own for each in _requests(draft)]
    if asked := [each for draft in drafts for each in draft.open]:
        raise Unclear(asked[0].model_copy(update={"further": asked[1:]}))
    distinct = [each for at, each in enumerate(requests) if each not in requests[:at]]
    ignored = list(dict.fromkeys(word for each in drafts for word in each.ignored))
    return Reading(
        distinct,
        ignored,
        [own for each in drafts for own in each.taken],
    )


def is_whole(question: str, profile: Profile, earlier: Sequence[Request] = ()) -> bool:
    """Return whether a message is a question by itself, which takes nothing over from the `earlier` requests."""
    if not router.recipes_for(profile) or len(plain(question)) > MAX_WORDS:
        return True
    sentence = _sentence(cleaned(question), Scope(profile), {})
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
    if name == TABLE:
        return (
            any(each.is_numeric for each in columns - covariates)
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
        and score > _PLAIN
        and (not earlier or (is_full and not needs_more and (is_new or score > 0.2)))
    )


_POINTING = frozenset({"same", "instead", "again", "it", "them", "now", "redo", "repeat", "rerun", "about"})


def _steps(text: str, profile: Profile) -> list[str]:
    """Return the parts of a question that each ask for an analysis: after "then", or joined by "and"."""
    words = words_of(text)
    cuts = [(each.start, each.end) for each in words if each.cue == "THEN"]
    sentence = _sentence(text, Scope(profile), {})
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
        if one == other or min(first, second) < 0.15 or {one, other} & {TABLE, router.CANNOT}:
            continue
        if _asks_for(text[:start], one) and _asks_for(text[end:], other):
            cuts = [(start, end)]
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
    wording = router.wording_of(_sentence(text, Scope(profile), {}).items)
    return router.measures(wording, router.recipes_for(profile))


def _recipe(text: str, profile: Profile, earlier: Sequence[Request], pinned: Values) -> Recipe | None:
    """Return the recipe that the words ask for, or None if they only patch the earlier requests."""
    fitting = {each.name: each for each in router.recipes_for(profile)}
    scores = _routed(text, profile)
    if (
        earlier
        and all(as_design(each).recipe in fitting for each in earlier)
        and _is_patch(text, profile, earlier)
    ):
        return None
    ranked = [fitting[name] for name in scores if name in fitting]
    top, beyond = scores[ranked[0].name], scores[router.CANNOT]
    is_table = ranked[0].name == TABLE
    if beyond > _PLAIN and beyond - top > (_CLOSE if is_table else 0):
        return _nearest("None of my recipes does that.", ranked[:3], pinned)
    sentence = _sentence(text, Scope(profile), {})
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
        or (top < max(_FAINT, beyond + 2 * _CLOSE) and not is_table)
    ):
        close = ranked[:6]
        if sentence.has(UNKNOWN):
            return _nearest("I am not sure that a recipe of mine does that.", close, pinned)
    else:
        close = [each for each in ranked if top - scores[each.name] < _CLOSE]
        # A recipe that has a use for every word wins a close call, unless the wording is little like its own.
        faults = [_faults(text, profile, each) for each in close] if len(close) > 1 else [0]
        best = [each for each, own in zip(close, faults, strict=True) if own == min(faults)]
        if len(best) == 1 and (best[0] is close[0] or top > _CLOSE):
            return best[0]
    return choose("Which analysis?", {each.aim: each for each in close}, pinned)


def _is_patch(text: str, profile: Profile, earlier: Sequence[Request]) -> bool:
    """Return whether a follow-up stays with the earlier recipes. It does unless it plainly asks for another."""
    scores, sentence = _routed(text, profile), _sentence(text, Scope(profile), {})
    (best, top), before = next(iter(scores.items())), [as_design(each).recipe for each in earlier]
    if best in before or top < max(_PLAIN, *(scores[name] + 0.5 for name in before)):
        return True
    if best == router.CANNOT:
        return top < 0.3 or not (sentence.has(UNKNOWN) or len(keys(text)) > 2)
    if best == TABLE:
        return not is_whole(text, profile, earlier)
    is_plain = top > 0.6 and not sentence.has("BAND", "NUM", "WITHOUT", "NO", "ONLY")
    is_asked = is_plain or _asks_for(text, best) or (top > 0.1 and sentence.has("MORE"))
    return not is_asked or sentence.items[0].symbol in ("from", "using")


def _faults(text: str, profile: Profile, recipe: Recipe) -> int:
    try:
        return len(_draft(text, profile, Request(recipe.name, {}), {}).open)
    except InputError:
        return MAX_WORDS


def _nearest(problem: str, recipes: Sequence[Recipe], pinned: Values) -> Recipe:
    question = f"{problem} With an API key I write code for such questions. The nearest that I can do now:"
    try:
        return choose(question, {each.aim: each for each in recipes}, pinned)
    except Unclear as unclear:
        raise Unable(unclear.clarification) from None


def _handed_down(before: Request | None, recipe: Recipe, is_patch: bool) -> Request:
    if not before or not is_patch:
        return Request(recipe.name, {})
    fields = _fields(recipe)
    if before.recipe == recipe.name:
        return Request(
            recipe.name, {name: value for name, value in before.parameters.items() if name in fields}
        )
    kept = {name: value for name, value in before.parameters.items() if name in _STUDIED and name in fields}
    differing = set(recipe.data) ^ set(catalog.find(before.recipe).data)
    if differing & {"traces", "tables"}:
        # The columns of another kind of data do not describe this one.
        kept = {
            name: value
            for name, value in kept.items()
            if name not in ("target", "groups", "where", "covariates")
        }
    if "where" in kept and "target" in fields and fields["target"].is_required():
        # Groups cannot be told apart in the one person who was looked at before.
        kept["where"] = [each for each in kept["where"] if not each.startswith("subject =")]
    return Request(recipe.name, kept)


def _fields(recipe: Recipe) -> dict[str, FieldInfo]:
    fields = dict(recipe.parameters.model_fields)
    if recipe.name == TABLE and not recipe.is_learned:
        relating = catalog.shipped()[RELATING].parameters.model_fields
        fields |= {name: relating[name] for name in ("jointly", "across")}
    return fields


def _sentence(
    text: str, scope: Scope, fields: Mapping[str, FieldInfo], earlier: Sequence[str] = ()
) -> Sentence:
    """Return the question's items, with what they name in a scope."""
    names, profile = names_in(scope, fields), scope.profile
    own = {
        word.text
        for each in names
        if not each.is_spelled or each.thing.kind == "option"
        for word in name_words(each.text)
    }
    spelled = {each.text.casefold() for each in names}
    words = words_of(text, own | spelled | router.spellings() | cues().words | synonyms().words)
    described = [profile.name, profile.description, *(each.description for each in scope.sessions)]
    known = (
        router.common_words()
        | keys(" ".join(described))
        | (router.words_for(scope.recipe) if scope.recipe and scope.recipe.name != TABLE else set())
    )
    sentence = sentence_of(text, words, link(text, words, names, router.common_words()), known)
    mentions.settle_kinds(sentence, earlier)
    return sentence


def _draft(text: str, profile: Profile, start: Request, pinned: Values) -> Draft:
    """Read the words into the slots of one recipe. Rules that claim the fewest words go first."""
    recipe = catalog.find(start.recipe)
    if recipe.name != TABLE:
        _require_recordings(profile)
    fields, scope = _fields(recipe), Scope(profile, recipe)
    values = {
        name: value
        for name, value in (pinned.get(recipe.name, {}) | start.parameters).items()
        if name in fields
    }
    earlier = [each for name in ("measures", "predictors") for each in values.get(name, [])]
    draft = Draft(
        recipe, fields, scope, _sentence(text, scope, fields, earlier), values, dict(start.parameters), pinned
    )
    if (narrowed := recordings.chosen_scope(draft)) is not scope:
        taken = [each.words[0].start for each in draft.sentence.items if each.is_used]
        draft.scope, draft.sentence = narrowed, _sentence(text, narrowed, fields, earlier)
        for each in draft.sentence.items:
            each.is_used = each.words[0].start in taken
    for item in draft.sentence.free("METHOD"):
        if len(item.keys) > 1 or item.keys[0] not in router.methods_of(recipe):
            _nearest(f"I cannot do {quoted(item)} here.", [recipe], pinned)
            draft.ignored.append(item.typed)
        item.symbol = KNOWN
    draft.design = _design(draft)
    settings.read_amounts(draft, reach=1)
    settings.read_options(draft)
    recordings.read_bands_and_channels(draft)
    windows.read_windows(draft)
    recordings.read_conditions(draft)
    rows.read_glosses(draft)
    settings.read_names(draft, only_cued=True)
    rows.read_bounds(draft)
    levels.join_levels(draft)
    rows.read_ids(draft)
    settings.read_amounts(draft, reach=4)
    settings.read_bare_amounts(draft)
    settings.read_names(draft, only_cued=False)
    for phrase, other in leftovers.other_analyses(draft):
        needs = listed((entry.replace("+", " with ") for entry in other.data), "or")
        if other.fits(profile.kinds):
            question = f"“{phrase}” is an analysis of its own. Ask for it after “then”, or choose."
            draft.ask(question, {IGNORE: None})
        else:
            _nearest(f"“{phrase}” needs {needs}, which {profile.name} does not hold.", [recipe], pinned)
    phrases.read_roles(draft)
    design.read_design(draft)
    recordings.ask_for_sample_rate(draft)
    leftovers.ask_about_leftovers(draft)
    return draft


def _design(draft: Draft) -> str:
    """Return the design that the wording asks for, among those for which it names enough."""
    sentence, earlier = draft.sentence, draft.before.get("analysis")
    scores = router.designs(router.wording_of(sentence.items))
    has_columns, is_verb = draft.is_table or sentence.has("COL"), sentence.has("RELATE", "REGRESS")
    is_possible = {
        "unchanged": bool(earlier),
        "compare": sentence.has("COMPARE", "VS", "EFFECT", "CROSS") or not earlier,
        "relate": is_verb
        or (has_columns and not earlier and (draft.is_table or sentence.has("AFFECT", "PREDICT"))),
        "predict": (has_columns or sentence.has("LEVEL"))
        and (sentence.has("PREDICT") or scores["predict"] > _PLAIN_DESIGN),
        "describe": has_columns and scores["describe"] > (_PLAIN if earlier else _FAINT),
    }
    best = next(
        name
        for name, score in scores.items()
        if is_possible.get(name, score > _PLAIN_DESIGN and draft.is_table)
    )
    is_regression = any("regress" in each.text or "model" in each.text for each in sentence.items)
    is_related = sentence.free("RELATE") or (
        is_regression and sentence.has("REGRESS") and not sentence.has("CROSS")
    )
    if (is_related and best in ("compare", "describe", "unchanged") and not sentence.has("COMPARE")) or (
        is_regression and best == "predict" and not any("classif" in each.text for each in sentence.items)
    ):
        return "relate"
    return str(earlier if best == "unchanged" else best)


def _requests(draft: Draft) -> list[Request]:
    """Return a request for each way to pick from a draft's variants."""
    if prod(map(len, draft.variants)) > MAX_REQUESTS:
        raise InputError(f"That asks for more than {MAX_REQUESTS} analyses. Ask for fewer at a time.")
    found = []
    for picks in product(*draft.variants):
        values: dict[str, Any] = dict(draft.values)
        for name, value in (each for pick in picks for each in pick.items()):
            values[name.lstrip("+")] = [*values.get(name[1:], []), value] if name[0] == "+" else value
        has_design = any(map(values.get, _OF_A_DESIGN)) or values.get("against") is not None
        if not (draft.is_table or has_design) and values.get("analysis") in ("compare", "describe"):
            # With nothing to compare by, a recipe reports all its measures.
            values |= {"analysis": "compare"} | (
                {"measures": []} if "measures" in draft.marked(Options) else {}
            )
        target = draft.scope.column(values.get("target", ""))
        request = Request(draft.recipe.name, values)
        request = (
            request if draft.recipe.is_learned else as_recipe(request, bool(target and target.is_grouping))
        )
        recipe = catalog.find(request.recipe)
        own = {
            name: value
            for name, value in request.parameters.items()
            if name in recipe.parameters.model_fields
        }
        found.append(Request(recipe.name, checked(recipe, own, is_whole=False)))
    return found


def _require_recordings(profile: Profile) -> None:
    """Refuse pointers to recordings. An archive's files are fetched after approval, but nothing fetches a folder's."""
    signals = profile.signals
    if signals and not profile.origin and signals.not_downloaded >= max(profile.recordings, 1):
        raise InputError(
            f"The recordings of {profile.name} are not downloaded: the files are only pointers. "
            "Fetch them with `datalad get` or `git annex get`, or name the data set by its archive's id."
        )
