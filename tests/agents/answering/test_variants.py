"""The sentence on robustness in a thread, and taking up its offer."""

import numpy as np
import pytest

from nissl.agents import desk
from nissl.benchmarks.robustness import studies
from tests.agents.conftest import ASKER, approved


@pytest.mark.slow
def test_the_rest_is_run_on_a_reply_which_is_no_new_try(working, tmp_path):
    random = np.random.default_rng(1)
    frame = studies.groups(random, 40, 2).table.frame
    frame = frame.assign(**{f"marker_{each}": random.normal(20, 1, 40) for each in range(24)})
    frame.to_csv(path := tmp_path / "mice.csv", index=False)
    first = approved(desk.ask("compare all measures by genotype", ASKER, str(path)))
    assert any(each.startswith("Checked afterwards") for each in first.plan.steps[0].details)
    assert "Reply “run all variants”" in first.answer.text()

    full = approved(desk.reply(first.id, "run all variants", ASKER))
    assert (
        "For response, this holds with a rank test and with the logarithm of each outcome, and without any one mouse."
        in full.answer.text()
    )
    assert full.answer.findings == first.answer.findings
    assert not full.answer.exploratory

    again = approved(desk.reply(full.id, "use a rank test and skip the variants", ASKER))
    assert again.answer.parts[0].result.robustness is None
    assert any("after 1 earlier result" in each and "try 2" in each for each in again.answer.warnings)
