"""Reads a question's words into the slots of one recipe."""

from collections.abc import Mapping, Sequence

from pydantic.fields import FieldInfo

from nissl.errors import InputError
from nissl.phrases import listed
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.catalog import Recipe, layouts_for
from nissl.recipes.reading import leftovers, router, side_tables
from nissl.recipes.reading.designs import (
    changes,
    choices,
    codes,
    design,
    limits,
    occasions,
    own_measures,
    patches,
    phrases,
    remarks,
)
from nissl.recipes.reading.grammar import (
    fibres,
    levels,
    markers,
    mentions,
    quantities,
    ranges,
    recordings,
    rows,
    scans,
    settings,
    stretches,
    windows,
)
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.language.words import cues, keys, name_words, synonyms, words_of
from nissl.recipes.reading.linking.linker import link
from nissl.recipes.reading.linking.sentence import KNOWN, Sentence, sentence_of
from nissl.recipes.reading.linking.things import SCORES, TRANSFORMS, names_in
from nissl.recipes.reading.questions import Unable, Unclear, choose
from nissl.recipes.reading.request import RELATING, TABLE, Request
from nissl.recipes.reading.scope import Scope
from nissl.recipes.settings import Values


def choose_nearest(problem: str, recipes: Sequence[Recipe], pinned: Values) -> Recipe:
    question = f"{problem} With an API key I write code for such questions. The nearest that I can do now:"
    try:
        return choose(question, {each.aim: each for each in recipes}, pinned)
    except Unclear as unclear:
        raise Unable(unclear.clarification) from None


_PLAIN_DESIGN = 0.25


def fields_of(recipe: Recipe) -> dict[str, FieldInfo]:
    fields = dict(recipe.parameters.model_fields)
    if recipe.name == TABLE and not recipe.is_learned:
        relating = catalog.shipped()[RELATING].parameters.model_fields
        fields |= {name: relating[name] for name in ("jointly", "across")}
    return fields


def sentence_in(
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
    words = words_of(
        text, own | spelled | set(TRANSFORMS) | router.spellings() | cues().words | synonyms().words
    )
    described = [profile.name, profile.description, *(each.description for each in scope.sessions)]
    described += [word for each in scope.acquired for word in each.shared_words]
    known = (
        router.common_words()
        | keys(" ".join(described))
        | (router.words_for(scope.recipe) if scope.recipe and scope.recipe.name != TABLE else set())
    )
    sentence = sentence_of(text, words, link(text, words, names, router.common_words()), known)
    mentions.settle_kinds(sentence, earlier)
    return sentence


def drafted(text: str, profile: Profile, start: Request, pinned: Values) -> Draft:
    """Read the words into the slots of one recipe. Rules that claim the fewest words go first."""
    recipe = catalog.find(start.recipe)
    if recipe.name != TABLE:
        _require_recordings(profile)
    fields, scope = fields_of(recipe), Scope(profile, recipe)
    values = {
        name: value
        for name, value in (pinned.get(recipe.name, {}) | start.parameters).items()
        if name in fields
    }
    earlier = [each for name in ("measures", "predictors") for each in values.get(name, [])]
    draft = Draft(
        recipe,
        fields,
        scope,
        sentence_in(text, scope, fields, earlier),
        values,
        dict(start.parameters),
        pinned,
    )
    if (narrowed := recordings.chosen_scope(draft)) is not scope:
        taken = [each.words[0].start for each in draft.sentence.items if each.is_used]
        draft.scope, draft.sentence = narrowed, sentence_in(text, narrowed, fields, earlier)
        for each in draft.sentence.items:
            each.is_used = each.words[0].start in taken
    fibres.read_channel_roles(draft, text)
    fibres.read_signed_levels(draft, text)
    for item in draft.sentence.free("METHOD"):
        if len(item.keys) > 1 or item.keys[0] not in router.methods_of(recipe) or item.values[0] in SCORES:
            choose_nearest(f"I cannot do {quoted(item)} here.", [recipe], pinned)
            draft.ignored.append(item.typed)
        item.symbol = KNOWN
    for match in draft.sentence.find("LEVEL w (?!ONLY)"):
        # In "biased states" the recipe's own words only happen to hold a level.
        if not draft.is_table and f" {' '.join(each.text for each in match.items)}" in recipe.aim.casefold():
            match.items[0].symbol, match.items[0].links = KNOWN, []
    draft.design = _design(draft)
    stretches.read_stretch(draft, text)
    scans.read_place(draft)
    scans.read_contrast(draft, text)
    ranges.read_cued(draft)
    ranges.read_lists(draft)
    settings.read_amounts(draft, reach=1)
    adjusted = own_measures.read_covariates(draft)
    settings.read_options(draft)
    fibres.read_change_over_trials(draft)
    occasions.read_ends_of_trials(draft)
    remarks.read_remarks(draft)
    recordings.read_bands_and_channels(draft)
    windows.read_windows(draft)
    markers.read_markers(draft)
    recordings.read_conditions(draft)
    rows.read_glosses(draft)
    settings.read_names(draft, only_cued=True)
    ranges.read_bare(draft, only_minutes=True)
    rows.read_bounds(draft)
    levels.join_levels(draft)
    times = occasions.read_occasions(draft)
    codes.read_codes(draft)
    rows.read_ids(draft)
    ranges.read_lists(draft)
    settings.read_amounts(draft, reach=4)
    ranges.read_bare(draft, only_minutes=False)
    settings.read_bare_amounts(draft)
    settings.read_names(draft, only_cued=False)
    scans.read_mask(draft)
    choices.ask_about_anatomy(draft)
    for phrase, other in leftovers.other_analyses(draft):
        needs = listed((entry.replace("+", " with ").replace("_", " ") for entry in other.data), "or")
        if other.fits(profile.kinds):
            question = f"“{phrase}” is an analysis of its own. Ask for it after “then”, or choose."
            draft.ask(question, {IGNORE: None})
        else:
            problem = f"“{phrase}” needs {needs}, which {profile.name} does not hold."
            choose_nearest(" ".join([problem, *layouts_for(other.data, profile.kinds)]), [recipe], pinned)
    patches.read_replacement(draft)
    phrases.read_roles(draft)
    choices.ask_about_partner(draft)
    design.read_design(draft)
    occasions.compare_over(draft, times)
    changes.read_direction(draft)
    own_measures.measure_covariates(draft, adjusted)
    limits.check_limits(draft)
    remarks.read_named_test(draft)
    recordings.ask_for_sample_rate(draft)
    quantities.ask_about_quantities(draft)
    leftovers.ask_about_leftovers(draft)
    changes.ask_what_is_compared(draft)
    side_tables.confirm(draft)
    return draft


def _design(draft: Draft) -> str:
    """Return the design that the wording asks for, among those for which it names enough."""
    sentence, earlier = draft.sentence, draft.before.get("analysis")
    scores = router.designs(router.wording_of(sentence.items))
    has_columns, is_verb = draft.is_table or sentence.has("COL"), sentence.has("RELATE", "REGRESS")
    # A reply that only asks for other error bars keeps its test.
    is_of_bars = (
        earlier
        and not sentence.has("COL", "WITHOUT", "NO", "ONLY")
        and any(thing.name == "error_bars" for item in sentence.items for thing in item.things("option"))
    )
    # To "detect spindles in N2" classifies nothing.
    named = [each.column for each in sentence.items if each.symbol in ("COL", "LEVEL")]
    is_only_stages = bool(named) and all(each.is_sleep_stage for each in named)
    is_possible = {
        "unchanged": bool(earlier),
        "compare": sentence.has("COMPARE", "VS", "EFFECT", "CROSS") or not earlier,
        "relate": is_verb
        or (has_columns and not earlier and (draft.is_table or sentence.has("AFFECT", "PREDICT"))),
        "predict": (has_columns or sentence.has("LEVEL"))
        and not is_only_stages
        and (sentence.has("PREDICT") or scores["predict"] > _PLAIN_DESIGN),
        "describe": has_columns
        and not sentence.has("ADJUST")
        and not is_of_bars
        and scores["describe"] > (router.PLAIN if earlier else router.FAINT),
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


def _require_recordings(profile: Profile) -> None:
    """Refuse pointers to recordings. An archive's files are fetched after approval, but nothing fetches a folder's."""
    signals = profile.signals
    if signals and not profile.origin and signals.not_downloaded >= max(profile.recordings, 1):
        raise InputError(
            f"The recordings of {profile.name} are not downloaded: the files are only pointers. "
            "Fetch them with `datalad get` or `git annex get`, or name the data set by its archive's id."
        )
