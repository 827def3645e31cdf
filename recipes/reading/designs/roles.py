"""Gathers the columns and levels of a question by their roles, and applies those that need no design."""

from dataclasses import dataclass, field

from nissl.errors import InputError
from nissl.recipes.reading.designs.casting import OF_LEVELS
from nissl.recipes.reading.designs.contrasts import Contrast, read_levels, split
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.negation import is_left_out
from nissl.recipes.reading.language.vocabulary import VOCABULARY, phrases
from nissl.recipes.reading.linking.sentence import Item, use
from nissl.recipes.reading.linking.tagger import Role
from nissl.recipes.reading.linking.things import CONDITIONS, Thing, flag_of
from nissl.recipes.reading.scope import DataColumn

_MOST_SPLITS = 12
_COMPARING = (Role.FACTOR, Role.COMPARED)
_APART = ("separately", "individually")
_POST_HOC = phrases(VOCABULARY["methods"]["post_hoc"])


@dataclass
class Said:
    """What is measured, what it is compared by or related to, and the levels. `items` has each column's mention.

    `strata` are the factors at each of whose levels simple effects are wanted.
    """

    outcomes: list[DataColumn]
    causes: list[DataColumn]
    levels: list[Contrast]
    items: dict[DataColumn, Item]
    strata: list[DataColumn] = field(default_factory=list)

    def drop(self, column: DataColumn | None) -> None:
        self.causes = [each for each in self.causes if each != column]
        self.levels = [each for each in self.levels if each.column != column]


def gathered(draft: Draft) -> Said:
    sentence = draft.sentence
    for match in sentence.find("BOTH (?:COL|LEVEL)|LEVEL as (?:w|between)? FACTOR") if draft.is_table else ():
        # "With and without a lesion" and "musicianship as a factor" set a column's levels against each other.
        item = match.of("COL", "LEVEL")[0]
        if len(item.column.levels) == 2:
            item.become(Thing("column", item.column.name, item.column))
            item.role = Role.FACTOR
            use(match.of("BOTH"))
    leveled = [each.column for each in sentence.free("LEVEL") if each.role != Role.COMPARED]
    for item in sentence.free("COL", "LEVEL"):
        yes, _ = flag_of(item.column)
        if item.symbol == "COL" and item.keys[-1] in CONDITIONS and item.role == Role.COMPARED:
            item.role = Role.FACTOR
        elif (
            item.symbol == "COL"
            and yes
            and item.role in OF_LEVELS
            and item.column.name not in _in_use(draft)
            and item.column not in leveled
        ):
            item.become(Thing("level", yes, item.column))
        elif (
            item.symbol == "LEVEL"
            and item.role == Role.OUTCOME
            and draft.is_table
            and draft.design != "predict"
        ):
            # In "the proportion of men" a level stands for its column.
            item.become(Thing("column", item.column.name, item.column))
    said = Said([], [], read_levels(draft), {})
    for item in sentence.free("COL"):
        for column in (each.column for each in item.things("column") if each.column):
            item.is_used = _place(draft, said, item, column)
    use(
        sentence.free("ADJUST", "COVARIATE")
        if any(each.role == Role.COVARIATE for each in sentence.items)
        else ()
    )
    if draft.has("covariates") and sentence.take("(?:WITHOUT|NO) w? (?:COVARIATE|ADJUST) (?!COL|_)"):
        draft.values["covariates"] = []
    if draft.is_table and all(each in said.causes and each.is_grouping for each in said.outcomes):
        # In "arousal after the film, by film" the outcome is still to be found.
        said.outcomes = []
    said.causes = [each for each in dict.fromkeys(said.causes) if each not in said.outcomes]
    said.outcomes = list(dict.fromkeys(said.outcomes))
    return said


def _place(draft: Draft, said: Said, item: Item, column: DataColumn) -> bool:
    """Put a column where its role says, and return whether the recipe has a place for it."""
    values, role = draft.values, item.role
    contrast = next((each for each in said.levels if each.column == column), None)
    said.items.setdefault(column, item)
    is_each = role == Role.SPLIT or (role == Role.FACTOR and draft.sentence.beside(item, -1).symbol == "EACH")
    if is_left_out(draft.sentence, item) and not contrast and not column.is_id:
        use(draft.sentence.free("ADJUST", "COVARIATE"))
        withdraw(draft, column, item)
    elif role == Role.UNIT:
        values |= {name: column.name for name in ("unit", "replicate", "animal") if draft.has(name)}
    elif role == Role.COVARIATE and column.is_individual and draft.has("unit") and draft.is_table:
        # A term for each litter would use up the groups' own differences. What is meant is that its rows are alike.
        values["unit"] = column.name
        draft.taken.append(f"{quoted(item)} as the independent unit")
    elif role == Role.COVARIATE and draft.has("covariates"):
        is_replaced = any("instead" in each.text for each in draft.sentence.items)
        is_replaced |= any(each.plain == "ONLY" for each in draft.sentence.clause(item)) and not said.levels
        earlier = [
            each
            for each in values.get("covariates", [])
            if not is_replaced or each not in draft.before.get("covariates", [])
        ]
        values["covariates"] = list(dict.fromkeys([*earlier, column.name]))
    elif is_each and _may_split(draft, column) and _wants_simple_effects(draft, column):
        said.strata.append(column)
        said.causes += [column] if role == Role.FACTOR else []
        use(draft.sentence.free("EACH"))
    elif role == Role.SPLIT and _may_split(draft, column):
        split(draft, column, contrast.groups if contrast else list(column.levels))
        said.drop(column)
        if draft.before:
            withdraw(draft, column, item)
    elif column.is_individual and not _are_compared(draft, said, item):
        values |= {"across": True} if role == Role.FACTOR and draft.design == "relate" else {}
    elif contrast and role == Role.FACTOR and len(contrast.sides) > 1:
        contrast.is_compared = True
    elif contrast or role == Role.NONE:
        return (
            bool(contrast)
            or column.is_id
            or column in (*said.outcomes, *said.causes)
            or bool(item.links[0].missing)
        )
    elif (
        not draft.has("target") or (column.is_of_units and not draft.has("factors")) or role == Role.COVARIATE
    ):
        return False
    else:
        (said.outcomes if role == Role.OUTCOME and draft.is_table else said.causes).append(column)
    return True


def _may_split(draft: Draft, column: DataColumn) -> bool:
    """Return whether "for each" means separate analyses. It does not in a summary, or with nothing else compared."""
    others = [
        each
        for each in draft.sentence.items
        if each.role in (Role.FACTOR, Role.COMPARED) and each.links and each.links[0].thing.column != column
    ]
    is_asked = any(each.text in _APART for each in draft.sentence.items)
    has_design = bool(others or draft.before) or draft.design == "relate" or not draft.has("factors")
    is_few = 0 < len(column.levels) <= _MOST_SPLITS
    return is_few and draft.design != "describe" and has_design and (is_asked or not column.is_individual)


def _wants_simple_effects(draft: Draft, column: DataColumn) -> bool:
    """Return whether "at each dose" asks for contrasts within one model, rather than for separate analyses."""
    sentence = draft.sentence
    if draft.design != "compare" or not draft.has("post_hoc"):
        return False
    corrections = [
        each for each in sentence.items if any(own.name == "post_hoc" for own in each.things("option"))
    ]
    if any(each.text in _APART for each in sentence.items):
        # Tukey's and Dunnett's corrections can only mean the pairs within each analysis.
        named = [each for each in corrections if each.things("option")[0].value in ("sidak", "bonferroni")]
        if not named:
            return False
        question = (
            f"{quoted(named[0])} corrects the contrasts within one analysis. Across separate analyses I use Holm's "
            "method. Which do you want?"
        )
        options = {f"One analysis, with contrasts at each {column.shown}": True, "Separate analyses": False}
        return draft.ask(question, options) is not False
    named_factors = {
        each.column.name
        for each in sentence.items
        if each.symbol in ("COL", "LEVEL") and each.role in _COMPARING
    }
    factors = named_factors | set(
        filter(None, [draft.before.get("target"), *draft.before.get("factors", [])])
    )
    wording = " ".join(each.text for each in sentence.items)
    is_post_hoc = bool(corrections) or any(each in wording for each in _POST_HOC)
    return column.name in named_factors or (is_post_hoc and (column.name in factors or len(factors) == 1))


def _are_compared(draft: Draft, said: Said, item: Item) -> bool:
    """Return whether individuals are themselves the groups, which they are only if nothing else is."""
    others = [each for each in draft.sentence.items if each is not item and each.role == Role.FACTOR]
    is_alone = not (said.levels or others or draft.before) and draft.design in ("compare", "describe")
    before, after = (draft.sentence.beside(item, step).symbol for step in (-1, 1))
    is_joined = before in ("AND", "CROSS") or (
        after in ("AND", "CROSS") and draft.sentence.beside(item, 1, [after]) in others
    )
    is_listed = (is_joined and len(item.column.levels) <= _MOST_SPLITS) or (before, after) == ("by", "AND")
    return (is_alone or is_listed) and bool(item.column.levels) and item.role == Role.FACTOR


def _in_use(draft: Draft) -> list[str]:
    lists = ("covariates", "factors", "predictors", "measures")
    is_dropped = any(each.role == Role.DROPPED for each in draft.sentence.items)
    return [name for role in lists for name in draft.before.get(role, []) if is_dropped]


def withdraw(draft: Draft, column: DataColumn, item: Item) -> None:
    """Take a column out of the request that a follow-up patches."""
    values = draft.values
    lists = [
        name
        for name in ("covariates", "factors", "predictors", "measures")
        if column.name in values.get(name, [])
    ]
    values |= {name: [each for each in values[name] if each != column.name] for name in lists}
    if values.get("target") == column.name:
        first, *others = values.get("factors") or [""]
        values |= {"target": first, "groups": [], "factors": others, "main_effect": ""}
    elif not lists and not draft.before and item.role != Role.COVARIATE:
        raise InputError(
            f"I cannot leave {quoted(item)} out. Name the columns to use, or the values to leave out."
        )
