"""Comparing an amount between the cells of a design. The model and its hypotheses follow from the design."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from math import comb, prod

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.amounts.anova import UnitModel, unit_scores
from nissl.designs.amounts.covariates import covariate_estimates
from nissl.designs.amounts.families import with_holm
from nissl.designs.amounts.hypotheses import Tested, Weights, at_level, effect_of
from nissl.designs.amounts.means import UNIT, cell_means, rows_with, summaries, with_time_points
from nissl.designs.amounts.mixed_model import MixedModel
from nissl.designs.amounts.ranks import rank_estimates, shape_caveats
from nissl.designs.amounts.trials import drift_obstacle, serial_estimates
from nissl.designs.contrasts import pairs_of
from nissl.designs.effect_sizes import cohens_d, of_size, variance_share
from nissl.designs.outcomes.units import averaging, covariate_averaging
from nissl.designs.result import EffectSize, Estimate, Result, Role, Steps, step
from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.study.design import Design, Factor
from nissl.study.variables import Variable

FEWEST_UNITS = 3
_FEWEST_REPEATS = 4
_MOST_UNSHARED = 1 / 4
_MOST_FACTORS, _MOST_CONTRASTS = 3, 400
_MARGINAL = step(
    "Contrasts and simple effects were t tests of the model's marginal means, in which each cell has equal weight."
)
_OWN_ERRORS = step("Each had the error of just those levels of the within factors that it involved.")
_ONE_SAMPLE = step("Each mean was compared with the stated value by a one-sample t test.")


def compare(
    design: Design,
    outcome: Variable,
    *,
    against: float | None = None,
    ranks: bool = False,
    trend: bool = False,
    main_effect: str = "",
    permutations: int = 1000,
    is_brief: bool = False,
) -> Result:
    """Return the effects of a design's factors on an amount, then its contrasts, then the cells' means.

    The highest interaction comes first, unless `main_effect` names a factor. With `trend`, the factor whose levels
    are numbers enters as a slope. With `against`, each cell's mean is tested against that value.
    A result that `is_brief` leaves out what only explains the effects, which takes most of the time.
    """
    if len(design.factors) > _MOST_FACTORS:
        raise InputError(f"A design can have {_MOST_FACTORS} factors. Make the others covariates.")
    design = replace(design, frame=rows_with(design, outcome.name))
    design = with_present_levels(design, outcome, needs_groups=against is None)
    if design.frame.empty:
        raise InputError(f"{outcome.shown} has no values.")
    design, shared, unshared = comparable(design, against, trend)
    means = cell_means(design, outcome.name)
    is_serial = bool(design.time) and not design.groupings
    is_plain = len(design.factors) == 1 and bool(design.factors[0].levels) and against is None and not trend
    obstacle = _too_few(design, means)
    if is_serial and (ranks or not is_plain):
        obstacle = obstacle or drift_obstacle(design, outcome.name)
    if ranks:
        steps = averaging(design, len(means), [each.name for each in design.factors])
        result = Result(
            outcome, design, rank_estimates(design, outcome.name, means, against), means, steps=steps
        )
    elif is_serial and is_plain:
        result = Result(outcome, design, serial_estimates(design, outcome.name, permutations), means)
        if result.estimates[0].test is None:
            obstacle = obstacle or "the groups come in a few long blocks, which cannot be told from drift"
    else:
        tests = (
            _fitted(_with_slope(design), outcome.name, against)
            if trend
            else _fitted(design, outcome.name, against, means)
        )
        result = _modelled(tests, outcome, against, main_effect, is_brief)
        if trend:
            result = replace(result, steps=(*result.steps, *_slope_steps(design, result.design)))
        has_series = len(_numbered(design)) == 1 and all(each.levels for each in design.factors)
        if has_series and not (trend or is_brief or result.obstacle) and against is None:
            result.estimates.extend(_further_slopes(design, outcome))
        if not is_brief:
            result.covariates.extend(
                () if obstacle else covariate_estimates(design, tests.model, tests.means)
            )
            result.caveats.extend(shape_caveats(design, outcome.name, means, result.estimates[0], against))
    result.caveats.extend(f"Left out: {each}, where a whole group has no values." for each in unshared)
    chosen = [step(f"The values at {each} were left out, as a whole group had none.") for each in unshared]
    if shared:
        units = counted(shared, design.unit)
        chosen.append(
            step(f"The {units} with values in several groups counted only in the smallest of those.")
        )
        result.caveats.append(
            f"With only {units} in several groups, each {design.unit} counts in its smallest group alone."
        )
    estimates = result.estimates
    if obstacle:
        estimates = [
            replace(each, test=None, corrected_p=None, interval=None, effect_size=None) for each in estimates
        ]
    if not is_brief:
        estimates = [*estimates, *summaries(design, outcome.name, means, ranks)]
    result = replace(result, design=design, points=means, steps=(*chosen, *result.steps))
    return replace(result, estimates=estimates, obstacle=obstacle or result.obstacle)


def comparable(design: Design, against: float | None, trend: bool) -> tuple[Design, int, list[str]]:
    """Return the design of the rows that can be compared, with the others among its exclusions.

    With it come the number of units that were in several groups, and the levels that a whole group lacked.
    """
    design, shared = _between_where_few_repeat(design if trend else with_time_points(design))
    design, unshared = _at_shared_levels(design) if against is None and not trend else (design, [])
    return design, shared, unshared


def _with_rows(design: Design, kept: pd.Series, reason: str) -> Design:
    """Return the design of the rows that are `kept`, with the others counted as left out."""
    rows = design.frame.index
    dropped = design.ids.exclusions([(reason, rows[~kept])], rows[kept], design.row)
    return replace(design, frame=design.frame[kept], exclusions=[*design.exclusions, *dropped])


def _further_slopes(design: Design, outcome: Variable) -> list[Estimate]:
    """Return the trends over the one factor whose levels are numbers, from a model of their own."""
    slopes = _modelled(_fitted(_with_slope(design), outcome.name, None), outcome, None, "").estimates
    slopes = [each for each in slopes if "slope" in each.quantity]
    tests = listed(dict.fromkeys(each.test.method for each in slopes if each.test))
    name = _numbered(design)[0].variable.shown
    how = step(f"Linear trends came from a second model, in which {name} entered as a number ({tests}).")
    return [
        replace(each, test=each.test and replace(each.test, steps=(how,)), steps=(), is_aside=True)
        for each in slopes
    ]


def _slope_steps(design: Design, sloped: Design) -> Steps:
    """Return which numbers stood for the levels of the factor that became a slope."""
    return tuple(
        step(
            f"The levels of {old.variable.shown} entered as "
            f"{'0, 1, 2 and so on, in their order' if _numbers(old) is None else 'their numbers'}, with one slope."
        )
        for old, new in zip(design.factors, sloped.factors, strict=True)
        if old.levels and not new.levels
    )


def with_present_levels(design: Design, outcome: Variable, needs_groups: bool = True) -> Design:
    """Return the design with only the levels that its rows have. Unless `needs_groups`, a lone level is no factor."""
    factors = []
    for factor in design.factors:
        present = set(design.frame[factor.name])
        if len(present) == 1 and not needs_groups:
            continue
        if len(present) < 2:
            raise InputError(
                f"{outcome.shown} does not have values at two levels of {factor.variable.shown}."
            )
        factors.append(replace(factor, levels=[level for level in factor.levels if level in present]))
    return replace(design, factors=factors)


def _between_where_few_repeat(design: Design) -> tuple[Design, int]:
    """Return the design as one of independent groups if only a few units are in several, and how many those are.

    So few repeats would leave a mixed model with almost no degrees of freedom.
    """
    if len(design.factors) != 1 or not design.factors[0].is_within or not design.factors[0].levels:
        return design, 0
    (factor,), units = design.factors, design.units
    levels = design.frame[factor.name]
    repeats = levels.groupby(units).nunique() > 1
    if repeats.sum() >= min(_FEWEST_REPEATS, len(repeats) / 3):
        return design, 0
    sizes = levels.map(units.groupby(levels).nunique()) + levels.map(factor.levels.index) / len(factor.levels)
    kept = sizes == sizes.groupby(units).transform("min")
    if not set(factor.levels) <= set(levels[kept]):
        return design, 0
    design = _with_rows(design, kept, f"the {design.unit} counts in a smaller group")
    return replace(design, factors=[replace(factor, is_within=False)]), int(repeats.sum())


def _at_shared_levels(design: Design) -> tuple[Design, list[str]]:
    """Return the design without the few levels of a within factor that a whole group lacks, and those levels."""
    between = [each.name for each in design.factors if each.levels and not each.is_within]
    unshared = []
    for factor in [each for each in design.factors if between and each.levels and each.is_within]:
        frame = design.frame
        groups = frame.groupby(between).ngroup()
        counts = groups.groupby(frame[factor.name]).nunique()
        lacking = [level for level in factor.levels if counts.get(level, 0) < groups.nunique()]
        if not 0 < len(lacking) <= _MOST_UNSHARED * len(factor.levels):
            continue
        kept = replace(factor, levels=[level for level in factor.levels if level not in lacking])
        factors = [kept if each is factor else each for each in design.factors]
        levels = listed(map(factor.variable.level, lacking))
        unshared.append(f"{factor.variable.shown} {levels}")
        reason = f"a whole group has no values at {unshared[-1]}"
        design = replace(_with_rows(design, ~frame[factor.name].isin(lacking), reason), factors=factors)
    return design, unshared


def _too_few(design: Design, means: pd.DataFrame) -> str:
    """Return why the units are too few for any test, or "" if they are not."""
    for factor in design.factors:
        if len(factor.levels) == 2 and means.groupby(factor.name)[UNIT].nunique().min() < FEWEST_UNITS:
            return f"a test needs at least {counted(FEWEST_UNITS, design.unit)} in each group"
    between = [each.name for each in design.factors if each.levels and not each.is_within]
    units = means[UNIT].nunique()
    cells = means.groupby(between).ngroups if between else 1
    return f"a test needs more than {counted(units, design.unit)}" if units - cells < FEWEST_UNITS - 1 else ""


def _numbered(design: Design) -> list[Factor]:
    """Return the factors with three or more levels that are numbers in an order, such as days or doses."""
    return [
        each
        for each in design.factors
        if len(each.levels) > 2
        and each.variable.kind not in ("id", "category")
        and _numbers(each) is not None
    ]


def _numbers(factor: Factor) -> pd.Series | None:
    """Return the number that each level holds, as in "3", "day 3" or "3 mg", if the rest is the same in all."""
    parts = pd.Series(factor.levels, index=factor.levels).str.extract(r"^(.*?)((?:(?<!\w)-)?\d*\.?\d+)(\D*)$")
    is_series = parts[1].notna().all() and parts[0].nunique() == parts[2].nunique() == 1
    return parts[1].astype(float) if is_series else None


def _with_slope(design: Design) -> Design:
    """Return the design in which the factor of numbers is an amount."""
    if any(not each.levels for each in design.factors):
        return design
    fitting = [each for each in design.factors if _numbers(each) is not None]
    if not (fitting := fitting or [each for each in design.factors if each.variable.kind == "ordered"]):
        raise InputError("A trend needs a factor whose levels are numbers, such as days or doses.")
    factor = max(_numbered(design) or fitting, key=lambda each: len(each.levels))
    numbers = _numbers(factor)
    places = pd.Series(range(len(factor.levels)), index=factor.levels) if numbers is None else numbers
    frame = design.frame.assign(**{factor.name: design.frame[factor.name].map(places).astype(float)})
    factors = [replace(each, levels=[]) if each is factor else each for each in design.factors]
    return replace(design, frame=frame, factors=factors)


def _fitted(design: Design, name: str, against: float | None, known: pd.DataFrame | None = None) -> "_Tests":
    """Fit the model of units, or the mixed model where there are blocks or gaps. `known` are its `cell_means`."""
    factors = design.factors
    crossed = [each.column for each in design.groupings[1:] if each.is_crossed]
    means = cell_means(design, name, crossed) if crossed or known is None else known.copy()
    # Subtracting a typical value keeps the digits that differ.
    origin = means[name].median() if against is None else against
    means[name] -= origin
    scores = None if crossed or design.blocks else unit_scores(factors, means, name)
    model: UnitModel | MixedModel
    nested = []
    if scores is None:
        assigned = {each.assigned_to for each in factors}
        nested = [
            each.column for each in design.groupings[1:] if not each.is_crossed and each.column in assigned
        ]
        means = cell_means(design, name, [*nested, *crossed])
        means[name] -= origin
        nouns = {UNIT: design.unit} | {each.column: each.noun for each in design.groupings[1:]}
        for each in design.blocks:
            means[each.column] = means[UNIT].map(design.frame[each.column].groupby(design.units).first())
        groupings = {each: nouns[each] for each in (UNIT, *nested, *crossed)}
        model = MixedModel(
            factors, means, name, groupings, {each.column: each.noun for each in design.blocks}
        )
    else:
        model = UnitModel(factors, means, scores, is_pooled=against is None)
    by = [*(each.name for each in factors), *nested, *crossed]
    steps = (*averaging(design, len(means), by), *covariate_averaging(design, by))
    return _Tests(design, name, means, model, steps)


def _modelled(
    tests: "_Tests", outcome: Variable, against: float | None, main_effect: str, is_brief: bool = False
) -> Result:
    design, factors, means = tests.design, tests.design.factors, tests.means
    result = Result(outcome, design, [], means, notes=tests.model.notes, steps=tests.steps)
    if against is not None:
        estimates = sorted(
            with_holm(list(tests.against(against))), key=lambda each: 2 if each.p is None else each.p
        )
        return replace(result, estimates=estimates, obstacle=_untested(estimates))
    terms = [each for size in range(len(factors), 0, -1) for each in combinations(factors, size)]
    terms.sort(key=lambda term: [each.name for each in term] != [main_effect])
    effects = [tests.effect(term) for term in terms]
    estimates = [*filter(None, effects), *(() if is_brief else tests.contrasts())]
    obstacle = "" if effects[0] else _missing_cell(design, means)
    if not estimates:
        raise InputError(f"No difference can be estimated: {obstacle}.")
    return replace(result, estimates=estimates, obstacle=obstacle or _untested(estimates))


def _untested(estimates: Sequence[Estimate]) -> str:
    if estimates and estimates[0].test:
        return ""
    return "the values are too few or vary too little within the groups to estimate an error"


def _missing_cell(design: Design, means: pd.DataFrame) -> str:
    factors = [each for each in design.factors if each.levels]
    present = set(means[[each.name for each in factors]].itertuples(index=False, name=None))
    for cell in product(*(each.levels for each in factors)):
        if factors and cell not in present:
            levels = listed(
                f"{each.variable.shown} {each.variable.level(level)}"
                for each, level in zip(factors, cell, strict=True)
            )
            return f"no {design.unit} has {levels}, so the factors cannot be told apart"
    if design.covariates:
        raise InputError(
            "The covariates determine the groups, or are too many, so no difference can be estimated."
        )
    return "the factors determine each other"


@dataclass(frozen=True)
class _Tests:
    design: Design
    outcome: str
    means: pd.DataFrame
    model: UnitModel | MixedModel
    steps: Steps
    _by_level: dict[tuple[tuple[str, str], ...], "_Tests | None"] = field(default_factory=dict)

    def effect(self, term: Sequence[Factor]) -> Estimate | None:
        """Return a main effect or an interaction, averaged over the other factors."""
        has_slope = not all(each.levels for each in term)
        role: Role = "interaction" if len(term) > 1 else "slope" if has_slope else "effect"
        quantity = "difference" if len(term) == 1 else "difference of differences"
        if has_slope:
            quantity = "slope" if len(term) == 1 else "difference in slope"
        levels = next((tuple(each.levels) for each in term if len(each.levels) == 2), ())
        weights = {each.name: effect_of(each, self.means) for each in term}
        return self._estimate(role, quantity, term, weights, levels, {})

    def contrasts(self) -> Iterator[Estimate]:
        """Yield each factor's pairs of levels, then its simple effects. Each set is corrected by Holm."""
        for factor in self.design.factors:
            others = [each for each in self.design.factors if each is not factor and each.levels]
            if len(factor.levels) > 2:
                yield from with_holm(list(self._pairs("contrast", factor, {})))
            count = max(comb(len(factor.levels), 2), 1) * prod(len(each.levels) for each in others)
            if others and count <= _MOST_CONTRASTS:
                simple = [each for at in _cells(others) for each in self._simple_effects(factor, at)]
                yield from with_holm(simple)

    def _simple_effects(self, factor: Factor, at: dict[str, str]) -> list[Estimate]:
        """Return a factor's effects in one cell of the others, with the error of that level of the within factors.

        The model of units has such errors. The mixed model pools them, so that level's rows are fitted alone.
        """
        within = {
            each.name: at[each.name] for each in self.design.factors if each.is_within and each.name in at
        }
        is_crossed = any(each.is_crossed for each in self.design.groupings)
        if isinstance(self.model, UnitModel) or is_crossed or not within:
            return list(self._pairs("simple effect", factor, at))
        key = tuple(within.items())
        if key not in self._by_level:
            design = _at_levels(self.design, within)
            self._by_level[key] = _fitted(design, self.outcome, None) if design else None
        if not (own := self._by_level[key]):
            return []
        factor = next(each for each in own.design.factors if each.name == factor.name)
        between = {name: level for name, level in at.items() if name not in within}
        found = []
        for each in own._pairs("simple effect", factor, between):
            if test := each.test:
                text = f"Simple effects at a level of a within factor used its values alone ({test.method})."
                test = replace(test, steps=(step(text),))
            found.append(replace(each, at=at, test=test))
        return found

    def against(self, value: float) -> Iterator[Estimate]:
        """Yield each cell's mean, tested against the value that was subtracted from the outcome."""
        for at in _cells([each for each in self.design.factors if each.levels]):
            if found := self._estimate("effect", "mean", (), {}, (), at):
                interval = found.interval and (found.interval[0] + value, found.interval[1] + value)
                test = found.test
                if test and isinstance(self.model, UnitModel):
                    is_plain = not self.design.covariates and all(each.levels for each in self.design.factors)
                    steps = (_ONE_SAMPLE,) if is_plain else test.steps
                    test = replace(test, method="one-sample t test", steps=steps)
                yield replace(found, value=found.value + value, interval=interval, neutral=value, test=test)

    def _pairs(self, role: Role, factor: Factor, at: dict[str, str]) -> Iterator[Estimate]:
        if not factor.levels:
            slope = self._estimate(
                role, "slope", [factor], {factor.name: effect_of(factor, self.means)}, (), at
            )
            yield from filter(None, [slope])
        if comb(len(factor.levels), 2) > _MOST_CONTRASTS:
            return
        for pair in pairs_of(factor):
            weights = {factor.name: at_level(factor, pair[0]) - at_level(factor, pair[1])}
            if found := self._estimate(role, "difference", [factor], weights, pair, at):
                yield found

    def _estimate(
        self,
        role: Role,
        quantity: str,
        term: Sequence[Factor],
        weights: Weights,
        levels: tuple[str, ...],
        at: dict[str, str],
    ) -> Estimate | None:
        fixed = {each.name: at_level(each, at[each.name]) for each in self.design.factors if each.name in at}
        if (tested := self.model.test({**weights, **fixed})) is None:
            return None
        used = np.ones(len(self.means), dtype=bool)
        for name, level in at.items():
            used &= self.means[name].to_numpy() == level
        if len(term) == 1 and levels:
            used &= np.isin(self.means[term[0].name].to_numpy(), levels)
        n, names = len(set(self.means[UNIT].to_numpy()[used])), tuple(each.name for each in term)
        size = self._effect_size(tested, term, quantity)
        if tested.value is None:
            return of_size(size or EffectSize("partial η²", 0.0), role, names, n, tested.test)
        estimate = Estimate(role, quantity, names, tested.value, n, None, levels, at)
        if not (test := tested.test):
            return estimate
        half = float(stats.t.ppf(0.975, test.degrees_of_freedom[0])) * tested.error
        if role in ("contrast", "simple effect"):
            own = [_OWN_ERRORS] if isinstance(self.model, UnitModel) and self.model.within else []
            test = replace(test, steps=(*test.steps, _MARGINAL, *own))
        interval = (tested.value - half, tested.value + half)
        return replace(estimate, interval=interval, test=test, effect_size=size, error=tested.error)

    def _effect_size(self, tested: Tested, term: Sequence[Factor], quantity: str) -> EffectSize | None:
        if (test := tested.test) is None:
            return None
        if tested.value is not None and quantity in ("difference", "mean"):
            is_paired = isinstance(self.model, UnitModel) and any(each.is_within for each in term)
            name, degrees = "dz" if is_paired else "d", test.degrees_of_freedom[0]
            what = self.model.spread_in_words(is_paired)
            return cohens_d(name, tested.value, tested.error, degrees, tested.spread, what)
        return variance_share(test, tested.pooled)


def _at_levels(design: Design, at: dict[str, str]) -> Design | None:
    """Return the design of the rows at these levels, or None if one of the other factors has one value there."""
    frame = design.frame[design.frame[list(at)].eq(pd.Series(at)).all(axis=1)]
    others, units = [each for each in design.factors if each.name not in at], design.units[frame.index]
    if any(frame[each.name].nunique() < 2 for each in others):
        return None
    factors = [
        replace(each, is_within=bool(frame[each.name].groupby(units).nunique().max() > 1)) for each in others
    ]
    return replace(design, frame=frame, factors=factors)


def _cells(factors: Sequence[Factor]) -> Iterator[dict[str, str]]:
    for levels in product(*(each.levels for each in factors)):
        yield {each.name: level for each, level in zip(factors, levels, strict=True)}
