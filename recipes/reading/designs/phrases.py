"""Gives each phrase its role, and links those that have a role but no name in the data."""

from itertools import groupby

from nissl.phrases import listed
from nissl.recipes.reading import router
from nissl.recipes.reading.designs.casting import OF_LEVELS, adjusted_for, cast
from nissl.recipes.reading.designs.choices import (
    ask_for_change,
    ask_for_name,
    ask_which,
    has_rival,
    label_of,
    resolve,
)
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.language.words import SMALL, keys, words_of
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use
from nissl.recipes.reading.linking.tagger import Role, Token, roles_of, token_of
from nissl.recipes.reading.linking.things import CONDITIONS, SURVIVAL, Thing, flag_of

# By how much of the tagger's margin a word that names nothing must lead to have a role. A common word needs more.
_LEADS = {UNKNOWN: -0.1, "CODE": -0.1, KNOWN: 0.35}
_ALL_COLUMNS = keys("variables regressors predictors")
_SPEAKERS = {"me", "us", "we", "you"}
_NAMELESS = {KNOWN, UNKNOWN, "CODE"}


def read_roles(draft: Draft) -> None:
    """Link the words that stand where a name would, and then give every name its role."""
    sentence = draft.sentence
    for item, margins in _margins(draft).items():
        best = next(each for each in margins if each != Role.NONE)
        lead = margins[best] - margins[Role.NONE]
        is_whole = (
            bool(item.links) and not item.links[0].missing and not item.is_number and item.text not in SMALL
        )
        is_led = [each.symbol for each in sentence.onward(item, -1)[:2]] in (["of", "EFFECT"], ["of", "MAIN"])
        lead += is_led and sentence.beside(item, 1).symbol not in ("COL", "LEVEL")
        if (
            item.symbol == UNKNOWN
            and draft.is_table
            and any(each.items[-1] is item for each in sentence.find("EFFECT of (?:COL|LEVEL|w|W)+ on W"))
        ):
            best, lead = Role.OUTCOME, 1
        is_term = item.symbol == UNKNOWN or (
            item.symbol == KNOWN and item.typed.istitle() and item.words[0].start
        )
        if is_term and sentence.beside(item, 1).text == "effect" and sentence.has("MORE", "COMPARE"):
            # "The Stroop effect" is that of a factor.
            best, lead = Role.FACTOR, 1
        if any(each.items[3] is item for each in sentence.find("REGRESS COL on (?:w|W)")):
            best, lead = Role.FACTOR, 1
        if draft.is_table and item.symbol in _NAMELESS and set(item.keys) & SURVIVAL:
            # Survival is what is explained, on whichever side of "associated with" it stands.
            best = Role.OUTCOME
        is_condition = item.symbol == UNKNOWN and item.keys[-1] in CONDITIONS
        if item.symbol in ("COL", "LEVEL") or lead > _LEADS.get(item.symbol, 9) or (is_whole and lead > -0.3):
            item.role = best
        elif is_condition or (is_whole and item.symbol == UNKNOWN and len(item.words) > 1):
            item.role = Role.KEPT if is_condition or item.things("level") else best
    for is_phrase, items in [(key, list(own)) for key, own in groupby(sentence.items, key=_is_in_phrase)]:
        if is_phrase:
            _link_phrase(draft, items)
    if draft.before and not any(
        each.is_used or each.symbol not in (each.plain, "OPEN") for each in sentence.items
    ):
        ask_for_change(draft)
    cast(draft, {item: own for item, own in _margins(draft).items() if item.symbol in ("COL", "LEVEL")})
    for item in sentence.free("COL", "LEVEL"):
        ask_which(draft, item)
        if not item.is_used and not item.column.is_id and not _is_verbatim(item):
            draft.taken.append(f"{quoted(item)} as {listed(label_of(each.thing) for each in item.links)}")
    for item in sentence.free("COL"):
        # "Women only" names a value, which the codes of a column called sex do not show.
        is_hinted = item.links[0].score < 1.2 or not flag_of(item.column)[0]
        if item.role in (Role.KEPT, Role.DROPPED) and is_hinted and item.keys[-1] in CONDITIONS:
            levels = [Thing("level", each, item.column) for each in item.column.levels]
            resolve(
                draft, item, f"Which rows are {quoted(item)}?", {label_of(each): [each] for each in levels}
            )


def _margins(draft: Draft) -> dict[Item, dict[Role, float]]:
    """Return the tagger's margins for each unused item, which are those of its last word."""
    tokens = [(item, token) for item in draft.sentence.items for token in _tokens(item)]
    margins = roles_of([token for _, token in tokens], is_follow_up=bool(draft.before))
    return {item: own for (item, _), own in zip(tokens, margins, strict=True) if not item.is_used}


def _is_in_phrase(item: Item) -> bool:
    return not item.is_used and (item.role != Role.NONE or item.symbol == UNKNOWN)


def _tokens(item: Item) -> list[Token]:
    if item.symbol == "LEVEL":
        return [Token("L", column=item.column.name)]
    if item.plain == "COURSE" and item.symbol == "COL":
        return [Token("over", "over"), Token("F")]
    if item.symbol != "COL":
        return list(filter(None, map(token_of, item.words[:1] if item.is_number else item.words)))
    column = item.column
    is_scored = column.is_numeric and not column.is_scheduled and column.kind not in ("time", "category")
    is_amount = not column.is_grouping or is_scored
    return [Token("I" if column.is_individual else "B" if flag_of(column)[0] else "M" if is_amount else "F")]


def _link_phrase(draft: Draft, items: list[Item]) -> None:
    """Make one item of a run of words: the name among them, or the thing that they are like, or the one chosen."""
    sentence = draft.sentence
    named = [each for each in items if each.symbol in ("COL", "LEVEL")]
    loose = [each for each in items if each not in named]
    if named:
        # In "old females" and "KO vs WT seizures" a word beside a name is a name of its own.
        is_beside_level = all(each.symbol == "LEVEL" for each in named)
        apart = [
            each
            for each in loose
            if _is_apart(draft, each, is_beside_level and items.index(each) > items.index(named[-1]))
        ]
        if narrowing := _narrowing(draft, named[0], [each for each in items if each not in apart]):
            question = (
                f"I find no {quoted(*narrowing)} in this data, and would use {quoted(named[0])} as it is."
            )
            draft.ask(question, {IGNORE: None})
            draft.ignored += [each.typed for each in narrowing]
            use(narrowing)
            loose = [each for each in loose if each not in narrowing]
        named[0].is_doubtful = _is_doubtful(draft, named[0], items)
        sentence.absorb(named[0], [each for each in loose if each not in apart])
        for is_apart, own in [(key, list(own)) for key, own in groupby(items, key=apart.__contains__)]:
            if is_apart:
                _link_phrase(draft, own)
        return
    role = next((each.role for each in reversed(loose) if each.role != Role.NONE), Role.NONE)
    kind = "level" if role in OF_LEVELS else "column"
    if kind == "level" and loose[-1].symbol == "ROWS" and any(each.symbol == UNKNOWN for each in loose):
        # In "the lesioned rats" the noun is no name of the column of rats.
        loose[-1].links = [each for each in loose[-1].links if each.thing.kind == kind]
        loose = loose if loose[-1].links else loose[:-1]
    links = [link for each in loose for link in each.links if link.thing.kind == kind]
    links = links or [
        link
        for each in loose
        for link in each.links
        if link.thing.column and not link.missing and link.score > 1
    ]
    best = [each for each in links if each.score > max(own.score for own in links) - 0.2]
    is_unknown = any(each.symbol in (UNKNOWN, "CODE") and not each.links for each in loose)
    is_rare, item = any(each.symbol in (UNKNOWN, "CODE") for each in loose), loose[-1]
    if role == Role.NONE:
        return
    sentence.absorb(item, loose)
    item.links, item.role = best, role
    is_like = bool(best) and (
        (
            not best[0].missing
            and not (
                len(loose) > 1
                and best[0].score < 1.2
                and kind == "column"
                and (is_unknown or role == Role.OUTCOME)
            )
        )
        or (best[0].score > 1 and is_rare and not is_unknown and not item.text.endswith("ed"))
    )
    is_like &= (
        item.plain != "ROWS" or item.text.endswith("s") or role == Role.COMPARED or not item.things("level")
    )
    if is_like and len({each.thing.column for each in best}) == 1:
        item.take_as(best[0].thing.kind)
    elif item.symbol in _NAMELESS and _must_be_named(draft, item, is_rare):
        ask_for_name(draft, item, role)
    else:
        item.role = Role.NONE


def _narrowing(draft: Draft, name: Item, phrase: list[Item]) -> list[Item]:
    """Return the words before a name that may keep only some of its rows, as in "suspected AD", or change them.

    Those that the data or the recipe says of itself do neither.
    """
    before, column = phrase[: phrase.index(name)], name.column
    if name.symbol == "COL" and column.name != draft.before.get("target"):
        return []
    described = [column.name, column.label, column.description, draft.scope.profile.description]
    own = keys(" ".join([*described, *column.levels, *column.levels.values()]))
    foreign = [
        each
        for each in before
        if each.symbol in _NAMELESS
        and (each.role != Role.NONE or name.symbol == "COL")
        and (each.role in OF_LEVELS or not draft.is_table)
        and not (set(each.keys) <= own or router.has_words(draft.recipe, each.text))
    ]
    return before if foreign else []


def _is_doubtful(draft: Draft, name: Item, phrase: list[Item]) -> bool:
    """Return whether the words beside a column's name may make the phrase that of another column."""
    if name.symbol != "COL":
        return False
    if phrase[0].symbol == UNKNOWN and (name.links[0].lacks_beginning or has_rival(draft, name)):
        return True
    # In "low fat mice" half a name tells which rows.
    is_adjective = len(phrase) > 1 and draft.sentence.beside(phrase[-1], 1).symbol == "ROWS"
    is_half = bool(name.links[0].missing) and draft.is_table
    if is_half and (is_adjective or _has_twin(draft, name, phrase)):
        return True
    # What is measured in "post-film arousal" is the last word.
    is_modifier = phrase[-1] is not name and phrase[-1].symbol != "COL" and name.column.is_grouping
    return is_modifier and phrase[-1].role == Role.OUTCOME and bool(phrase[-1].things("column"))


def _has_twin(draft: Draft, name: Item, phrase: list[Item]) -> bool:
    """Return whether half a name is that of another column too, and an unknown word beside it may say which."""
    twins = [each for each in draft.scope.columns if set(name.keys) <= keys(each.name)]
    return len(twins) > 1 and any(each.symbol == UNKNOWN for each in phrase)


def _is_apart(draft: Draft, item: Item, follows_level: bool) -> bool:
    if item.keys[-1] in CONDITIONS or (item.things("level") and not item.links[0].missing):
        taken = {each.column for each in draft.sentence.items if each.symbol in ("COL", "LEVEL")}
        free = [
            each for each in draft.scope.columns if each.is_grouping and not each.is_id and each not in taken
        ]
        item.role = item.role if item.role in OF_LEVELS else Role.KEPT
        return any(each.kind == "time" or each.is_scheduled or item.keys != ["baselin"] for each in free)
    # After a comma it may be a verb that keeps or drops, as in ", nix the men".
    is_order = (
        draft.sentence.beside(item, -1).symbol == "," and draft.sentence.beside(item, 1).symbol == "LEVEL"
    )
    if (
        is_order
        and item.symbol == UNKNOWN
        and draft.sentence.beside(item, 1).words[0].start > item.words[-1].end + 1
    ):
        item.role = Role.KEPT
        return True
    return follows_level and item.role not in OF_LEVELS


def _must_be_named(draft: Draft, item: Item, is_rare: bool) -> bool:
    """Return whether a phrase that names nothing could change the analysis."""
    sentence, role = draft.sentence, item.role
    if role in (Role.UNIT, Role.BOUNDED) or not (draft.has("where") or draft.has("target")):
        return False
    if not is_rare and _SPEAKERS & set(item.text.split()):
        return False  # "Tell me" and "show us" name nothing.
    is_open = any(
        each.text in ("which", "what", "all") for each in sentence.onward(item, -1)[:2]
    ) or item.text in ("which", "what")
    covariates = adjusted_for(sentence) if role != Role.COVARIATE else []
    others = [each for each in sentence.items if each not in covariates]
    has_one = any(each.role == role and each.symbol in ("COL", "LEVEL") for each in others)
    is_listed = any(
        sentence.beside(item, step, ["ROWS"]).symbol in ("AND", "VS", "CROSS") for step in (-1, 1)
    )
    if role == Role.OUTCOME:
        # A recipe's own measure is no column, and an outcome may be described once and named once.
        is_subject = sentence.beside(item, 1, [KNOWN, "COURSE"]).symbol == "is"
        has_amount = any(each.symbol == "COL" and not each.column.is_grouping for each in others)
        named = {each.column for each in sentence.items if each.symbol == "COL"}
        # "The time spent on the rating" may be another column than the rating.
        is_of_other = sentence.beside(item, 1, [KNOWN, UNKNOWN]).symbol in ("on", "to") and (
            "time" in item.typed.split() or any(each.column not in named for each in item.things("column"))
        )
        if draft.is_table and (
            is_of_other or (is_rare and has_one and not has_amount and sentence.has("EFFECT"))
        ):
            return True
        if draft.is_table and set(item.keys) & SURVIVAL:
            return False
        is_needed = (is_listed and has_one) or not (
            has_one or (has_amount and draft.design != "relate" and not is_subject)
        )
        return not is_open and (is_needed if draft.is_table and not draft.before else is_rare)
    if not draft.is_table and not is_rare and item.keys[-1] in _ALL_COLUMNS:
        return False  # "The task variables" are those that the recipe takes by itself.
    is_of_features = role == Role.FACTOR and draft.design == "predict" and not has_one
    has_levels = any(each.levels for each in draft.scope.columns)
    return (
        not is_of_features
        and (has_levels or role not in OF_LEVELS)
        and (
            is_rare
            or role == Role.COVARIATE
            or (role == Role.FACTOR and sentence.has("REGRESS") and sentence.beside(item, -1).symbol == "on")
            or (
                role == Role.FACTOR
                and not has_one
                and (draft.has("factors") or "spikes" in draft.scope.kinds)
                and sentence.beside(item, -1).text == "by"
            )
            or (
                draft.is_table
                and (is_listed or not has_one or sentence.beside(item, -1, ["of"]).symbol == "EFFECT")
            )
        )
    )


def _is_verbatim(item: Item) -> bool:
    """Return whether a mention has the words of its name and no others, but for a noun of rows or its column's name."""
    thing, column = item.links[0].thing, item.column
    if item.typed.casefold() == thing.name.casefold() and thing.kind == "column":
        return True
    own = keys(f"{thing.name} {column.name} {column.label} {column.levels.get(thing.name, '')}")
    said = {each.key for each in words_of(item.typed) if each.is_content and not each.cue}
    return (said <= own and not item.links[0].missing) or not item.links[0].span
