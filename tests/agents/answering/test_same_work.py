"""An analysis that differs only in its display is no new try, and goes into a paper once."""

import numpy as np
import pytest

from nissl.agents import desk
from nissl.agents.report import paper
from nissl.agents.values.plans import Step
from nissl.agents.values.same_work import is_same_work
from nissl.benchmarks.robustness import studies
from nissl.findings import Finding
from tests.agents.conftest import ASKER, approved


@pytest.mark.parametrize(
    ("before", "after", "value", "is_same"),
    [
        ({}, {"error_bars": "sem"}, 2, True),
        ({"groups": ["a", "b"]}, {"groups": ["b", "a"]}, -2, True),
        ({"groups": []}, {"groups": ["b", "a"]}, 0.5, True),
        ({}, {"control": "a"}, 0.5, True),
        ({}, {"control": "a"}, 2, False),
        ({}, {"groups": ["b", "a"]}, 3, False),
        ({"groups": ["a", "b"]}, {"groups": ["a", "c"]}, 2, False),
        ({}, {"ranks": True}, 2, False),
    ],
)
def test_only_display_and_order_leave_the_work_the_same(before, after, value, is_same):
    steps = ([Step(recipe="compare_groups", parameters=each)] for each in (before, after))
    headlines = tuple(Finding(name="effect", value=each, n=12) for each in (2, value))
    assert is_same_work(*steps, headlines) == is_same


@pytest.mark.slow
def test_other_error_bars_and_the_other_order_are_no_new_tries(working, tmp_path):
    studies.groups(np.random.default_rng(1), 12, 2).table.frame.to_csv(
        path := tmp_path / "mice.csv", index=False
    )
    first = approved(desk.ask("compare response by genotype, KO vs WT", ASKER, str(path)))
    bars = approved(desk.reply(first.id, "with the standard error", ASKER))
    turned = approved(desk.reply(bars.id, "compare WT vs KO", ASKER))
    assert bars.plan.steps[0].parameters["error_bars"] == "sem" and bars.findings[0] == first.findings[0]
    assert turned.findings[0].value == pytest.approx(-first.findings[0].value)
    assert not bars.answer.exploratory and not turned.answer.exploratory
    assert paper.standing([first, bars, turned]) == [turned]
    ranked = approved(desk.reply(turned.id, "use a rank test", ASKER))
    assert any("after 1 earlier result" in each and "try 2" in each for each in ranked.answer.warnings)
