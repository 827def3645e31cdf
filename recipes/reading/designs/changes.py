"""A question on acquisitions that asks for a change or a comparison never gets a description in silence."""

from nissl.recipes.reading import router
from nissl.recipes.reading.designs.missing import groupings
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.rows import release
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use
from nissl.recipes.reading.scope import DataColumn

DESCRIBE = "Go on without that comparison"
_OF_A_DESIGN = ("target", "factors", "predictors", "conditions", "over_trials", "displacement")
_OF_A_RESPONSE = ("around", "contrast", "baseline_from")
_NAMED = ("TRACE", "OPTION", "BAND", "LEVEL", "EVENT", "MARKER", "CHANNEL", "REGION")
_PLACES = "FIRST|LAST|NTH|BEFORE|AFTER|ONSET|END"
_MOST_OFFERED = 12


def read_direction(draft: Draft) -> None:
    """Set the later level first in "from A to B", so that a rise is positive."""
    for match in draft.sentence.find("from LEVEL to LEVEL", with_used=True) if draft.scope.acquired else ():
        groups = ["|".join(each.values) for each in match.of("LEVEL")]
        if draft.values.get("groups") == groups:
            draft.values["groups"] = groups[::-1]


def ask_what_is_compared(draft: Draft) -> None:
    """Ask for the column to compare by, if the words ask for a change or a comparison and no design was read."""
    if draft.is_table or not draft.scope.acquired or draft.open or not draft.has("factors"):
        return
    values, sentence = draft.values, draft.sentence
    for match in sentence.find("from LEVEL to (?:w|W|CODE|NTH|LAST)", with_used=True):
        if not match.items[-1].is_used and values.get("groups") == match.items[1].values:
            question = f"I cannot tell where the change in {quoted(*match.items)} ends. Name it, or choose."
            if draft.ask(question, {f"Compare all values of {match.items[1].column.shown}": True}):
                values["groups"] = []
    own = [values, *(each for variants in draft.variants for each in variants)]
    has_design = any(each.get(name) for each in own for name in _OF_A_DESIGN)
    if has_design or values.get("against") is not None or values.get("analysis") in ("relate", "predict"):
        return
    if not (said := _span(draft) or _change(draft) or _beyond_contrast(draft)):
        return
    columns = [each for each in groupings(draft) if _can_divide(draft, each)][:_MOST_OFFERED]
    question = f"{quoted(*said)} asks for a comparison, and I cannot tell of what. Name the groups or times, or choose."
    chosen = draft.ask(question, {f"Compare by {each.shown}": each for each in columns} | {DESCRIBE: None})
    use(said)
    if chosen:
        release(draft, chosen)
        values |= {"analysis": "compare", "target": chosen.name, "groups": []}
    else:
        draft.ignored.append(" ".join(each.typed for each in said))


def _can_divide(draft: Draft, column: DataColumn) -> bool:
    """Return whether a column can be compared by. For a map, what varies within a run cannot."""
    onset = draft.scope.column("onset")
    is_inside = set(column.tables) <= set(onset.tables if onset else ())
    return column.name != "recording" and not (draft.has("thresholding") and is_inside)


def is_response(draft: Draft) -> bool:
    """Return whether the recipe sets a response against its baseline, so that it says by itself what rises."""
    own = [draft.values, *(each for variants in draft.variants for each in variants)]
    is_locked = draft.has("markers") and not draft.has("period")
    return is_locked or any(map(draft.has, _OF_A_RESPONSE)) or any(each.get("markers") for each in own)


def _span(draft: Draft) -> list[Item]:
    """Return unread words that set two times against each other, as "the first scan to the fifth" does."""
    pattern = f"(?:{_PLACES}) (?:w|W|ROWS|PERIOD){{0,2}} (?:to|VS|AND|with) (?:in|on|at)? (?:{_PLACES})"
    spans = [each.items for each in draft.sentence.find(pattern)]
    is_asked = draft.sentence.has("AFFECT", "COMPARE", "MORE", "VS")
    # A response is itself what comes after an event against what came before.
    is_own = is_response(draft)
    return next(
        (each for each in spans if is_asked and not (is_own and each[0].symbol in ("BEFORE", "AFTER"))),
        [],
    )


def _change(draft: Draft) -> list[Item]:
    """Return an unread word of change or comparison, unless the recipe shows both sides of it by itself."""
    sentence, values = draft.sentence, draft.values
    if is_response(draft) or values.get("sides") in ("asymmetry", "apart"):
        return []
    named = "|".join(_NAMED)
    if any(
        sentence.find(
            f"(?:{named}) (?:w|W|MORE|is)* (?:VS|AND|COMPARE from) (?:in|at)? (?:{named})", with_used=True
        )
    ):
        return []
    return [each for each in sentence.free("AFFECT", "COMPARE", "MORE", "VS") if _asks(draft, each)][:1]


def _beyond_contrast(draft: Draft) -> list[Item]:
    """Return unread words that compare a contrast itself, as "is it greater in patients" does."""
    sentence = draft.sentence
    pattern = (
        "(?:AFFECT|COMPARE|MORE) (?:w|_)* (?:in|for|with|by|between|among|AFTER) (?:w|W|ROWS)+ (?!_)"
        "|(?:w|W|ROWS) VS in? (?:w|W|ROWS)"
    )
    found = [each.items for each in sentence.find(pattern)] if draft.has("contrast") else []
    return next((each for each in found if not router.has_words(draft.recipe, _last_two(each))), [])


def _last_two(items: list[Item]) -> str:
    return " ".join(each.text for each in items[-2:])


def _asks(draft: Draft, item: Item) -> bool:
    """Return whether a word is not part of a name, as in "slow waves", nor of a request, as in "help me"."""
    before, after = draft.sentence.beside(item, -1), draft.sentence.beside(item, 1)
    pairs = [f"{before.text} {item.text}"] if before.symbol in (KNOWN, UNKNOWN) else []
    pairs += [f"{item.text} {after.text}"] if after.symbol in (KNOWN, UNKNOWN, "AND") else []
    is_name = item.symbol in ("AFFECT", "VS") and any(router.has_words(draft.recipe, each) for each in pairs)
    # In "relative to the pons" a parameter has taken the other side.
    is_name |= item.symbol == "VS" and after.is_used
    return not is_name and item.text != "help"
