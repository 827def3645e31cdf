"""The tests that a question may name. The engine picks its own, so it says where that is another."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class NamedTest(NamedTuple):
    """`phrases` ask for it, and `pattern` finds it in the name of a test that was run."""

    phrases: tuple[str, ...]
    pattern: str


NAMED_TESTS = {
    "Fisher's exact test": NamedTest(("fisher exact", "fisher test", "fishers"), "Fisher"),
    "a chi-squared test": NamedTest(("chi square", "chi squared", "chi2"), "chi-squared"),
    "McNemar's test": NamedTest(("mcnemar",), "McNemar"),
    "logistic regression": NamedTest(("logistic",), "logistic"),
    "Poisson regression": NamedTest(("poisson",), "Poisson"),
    "negative binomial regression": NamedTest(("negative binomial",), "negative binomial"),
    "the log-rank test": NamedTest(("log rank", "logrank"), "log-rank"),
    "Student's t test": NamedTest(("student t", "students t"), "(Student's|paired|one-sample) t test"),
    "a t test": NamedTest(("t test", "ttest"), r"\bt test"),
    "the Mann–Whitney test": NamedTest(("mann whitney", "rank sum", "ranksum", "mwu"), "Mann|Kruskal"),
    "the signed-rank test": NamedTest(("signed rank",), "signed-rank|Friedman"),
    "the Kruskal–Wallis test": NamedTest(("kruskal",), "Kruskal|Mann"),
    "Friedman's test": NamedTest(("friedman",), "Friedman|signed-rank"),
    "a mixed model": NamedTest(("mixed model", "mixed effect", "lmm", "lme", "lmer"), "mixed model"),
    "a permutation test": NamedTest(("permutation test",), "permut"),
}


def replacement(named: str, methods: Iterable[str], unit: str) -> str:
    """Return a sentence on what takes the place of the named test, or "" if it is among the `methods`.

    >>> replacement("a t test", ["one-way ANOVA"], "rat")
    'You named a t test, which is not used here. With the rat as the unit, this design gets: one-way ANOVA.'
    """
    used = list(methods)
    pattern = NAMED_TESTS[named].pattern if named in NAMED_TESTS else re.escape(named)
    if not used or any(re.search(pattern, each, re.IGNORECASE) for each in used):
        return ""
    return f"You named {named}, which is not used here. With the {unit} as the unit, this design gets: {used[0]}."
