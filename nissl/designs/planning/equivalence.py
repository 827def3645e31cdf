"""Evidence that a difference is too small to matter."""

from scipy import stats

from nissl.designs.effect_sizes import cohens_d
from nissl.designs.planning.samples import samples_of
from nissl.designs.result import Estimate, Result, Test, step
from nissl.errors import InputError
from nissl.phrases import counted, number
from nissl.study.design import Design
from nissl.study.variables import Variable


def equivalence(
    design: Design, outcome: Variable, margin: float | None, against: float | None = None
) -> Result:
    """Test by two one-sided t tests (TOST) that the difference lies within ±`margin`, in the outcome's units.

    The estimates are the difference with the TOST's p, the margin, and the least margin that would have passed.
    """
    samples = samples_of(design, outcome, "An equivalence test", against)
    if not margin or margin < 0:
        raise InputError(
            f"What is the largest difference in {outcome.shown} that would not matter? Say what it is. "
            f"For scale, the standard deviation is {number(samples.deviation)}."
        )

    def t_test(shift: float, alternative: str) -> "stats._result_classes.TtestResult":
        first, *second = samples.values
        if second:
            return stats.ttest_ind(first - shift, second[0], equal_var=False, alternative=alternative)
        return stats.ttest_1samp(first, shift, alternative=alternative)

    weaker = t_test(margin, "less") if samples.difference > 0 else t_test(-margin, "greater")
    is_paired = bool(design.factors) and len(samples.values) == 1
    kind = "paired" if is_paired else "Welch" if design.factors else "one-sample"
    how = step(
        f"Equivalence within ±{margin:g} was tested by two one-sided {kind} t tests, each at 0.05, of which the "
        "larger p is given.",
        "schuirmann1987",
    )
    degrees = float(weaker.df)
    test = Test(
        "two one-sided t tests", "t", float(weaker.statistic), (degrees,), float(weaker.pvalue), steps=(how,)
    )
    usual = t_test(0, "two-sided")
    (low, high), (inner_low, inner_high) = usual.confidence_interval(), usual.confidence_interval(0.9)
    terms = tuple(each.name for each in design.factors)
    levels = tuple(design.factors[0].levels) if terms else ()
    error = (high - low) / 2 / stats.t.ppf(0.975, degrees)
    what = {"paired": "the SD of the paired differences", "Welch": "the pooled SD"}.get(kind, "the SD")
    size = cohens_d("dz" if is_paired else "d", samples.difference, error, degrees, samples.deviation, what)
    estimates = [
        Estimate(
            "effect",
            "difference",
            terms,
            samples.difference,
            samples.n,
            (low, high),
            levels,
            test=test,
            effect_size=size,
        ),
        Estimate("summary", "margin", terms, margin, samples.n),
        Estimate("summary", "least margin", terms, max(-inner_low, inner_high), samples.n),
    ]
    obstacle = ""
    if inner_high - inner_low >= 2 * margin and low < margin and high > -margin:
        obstacle = (
            f"with {counted(samples.n, design.unit)}, no difference could have been placed within the margin"
        )
    return Result(outcome, design, estimates, samples.points, obstacle=obstacle, steps=samples.steps)
