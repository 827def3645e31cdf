"""Cohen's d of evoked responses has the noncentral t's interval."""

import numpy as np
import pytest
from scipy import stats

from nissl.eeg.evoked.amplitude import against_zero, compare_amplitudes
from nissl.eeg.evoked.report import results
from nissl.eeg.evoked.samples import Sample


@pytest.mark.parametrize("kinds", [1, 2])
def test_the_ends_of_the_interval_put_the_observed_t_in_the_tails(kinds):
    labels = np.arange(60) % kinds
    values = np.random.default_rng(0).normal(0.8 * (labels == 0), 1)
    sample = Sample("s", values[:, None, None], labels, np.zeros(1), ["Cz"], "µV")
    written = results.of_amplitude(sample, compare_amplitudes(sample, 200, 0), ["a", "b"][:kinds], "at 0 s")
    row = written.row
    spread = np.sqrt(np.mean([values[labels == kind].var(ddof=1) for kind in range(kinds)]))
    assert row.effect_size == pytest.approx(row.value / spread) and row.effect_size_name == "Cohen's d"
    t = against_zero(values).t if kinds == 1 else row.statistic
    shifts = np.array(row.effect_size_interval) * t / row.effect_size
    assert stats.nct.cdf(t, row.degrees_of_freedom[0], shifts) == pytest.approx([0.975, 0.025], abs=1e-4)
    assert f"Cohen's d = {row.effect_size:.2f}" in written.paragraph
