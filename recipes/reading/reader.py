"""The way from a question to Requests."""

from collections.abc import Sequence
from itertools import pairwise, product
from math import prod
from typing import Any, NamedTuple

from nissl.errors import InputError
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.catalog import Recipe
from nissl.recipes.reading import router
from nissl.recipes.reading.choosing import MAX_WORDS, is_whole, recipe_for, steps_in
from nissl.recipes.reading.drafting import drafted, fields_of
from nissl.recipes.reading.grammar.draft import Draft
from nissl.recipes.reading.language.vocabulary import plain
from nissl.recipes.reading.language.words import cleaned
from nissl.recipes.reading.questions import Unclear, one_turn
from nissl.recipes.reading.request import Request, as_design, as_recipe
from nissl.recipes.settings import Values, checked
from nissl.roles import Options

MAX_REQUESTS = 12
_OF_A_DESIGN = ("target", "factors", "predictors")
# What is studied carries over from one recipe to the next. How it is analysed does not.
_STUDIED = frozenset(
    "target groups where unit_where covariates session intervals sample_rate task runs event start until stop "  # noqa: SIM905
    "table traces network expression events conditions rate contrast conditions_in version from_hour to_hour".split()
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
    for part in steps_in(text, profile, bool(earlier)):
        recipe = recipe_for(part, profile, requests or earlier, pinned)
        starts = [
            each
            for each in map(as_design, requests or earlier)
            if recipe in (None, catalog.find(each.recipe))
        ]
        if requests and not recipe:
            starts = starts[-1:]
        if recipe and (requests or not starts):
            before = as_design((requests or earlier)[-1]) if requests or earlier else None
            is_patch = not (requests and is_whole(part, profile, requests))
            starts = [_handed_down(before if is_patch else None, recipe, part)]
        own = [drafted(part, profile, each, pinned) for each in starts]
        # A follow-up goes to every step, and its words are understood if one of them has a use for each.
        drafts.append(min(own, key=lambda each: (len(each.open), len(each.ignored))))
        requests += [] if drafts[-1].open else [each for draft in own for each in _requests(draft)]
    if asked := [each for draft in drafts for each in draft.open]:
        raise Unclear(one_turn(asked))
    distinct = [each for at, each in enumerate(requests) if each not in requests[:at]]
    ignored = list(dict.fromkeys(word for each in drafts for word in each.ignored))
    return Reading(
        distinct,
        ignored,
        [own for each in drafts for own in each.taken],
    )


def _handed_down(before: Request | None, recipe: Recipe, text: str) -> Request:
    if not before:
        return Request(recipe.name, {})
    fields = fields_of(recipe)
    if before.recipe == recipe.name:
        return Request(
            recipe.name, {name: value for name, value in before.parameters.items() if name in fields}
        )
    # "Those bands" points at a setting, which then carries over too.
    carried = _STUDIED | {word for lead, word in pairwise(plain(text)) if lead in ("those", "these", "same")}
    kept = {name: value for name, value in before.parameters.items() if name in carried and name in fields}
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
            # With nothing to compare by, a recipe reports all its measures, unless it takes acquisitions.
            values |= {"analysis": "compare"} | (
                {"measures": []} if "measures" in draft.marked(Options) and not draft.scope.acquired else {}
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
