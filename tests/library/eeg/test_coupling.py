import numpy as np
import pytest

from nissl.benchmarks.recipes.rhythms import RATE, ongoing
from nissl.eeg.rhythms.connectivity import coupling

NAMES = {"wpli": "wpli2_debiased", "coherence": "coh", "imaginary_coherence": "imcoh", "plv": "plv"}


@pytest.mark.slow
@pytest.mark.parametrize("method", NAMES)
def test_the_spectral_measures_are_those_of_mne_connectivity(method):
    from mne_connectivity import spectral_connectivity_epochs

    samples, bands = 50 + ongoing(np.random.default_rng(0), lag=1, channels=5), [(2, 8), (6, 13)]
    found = spectral_connectivity_epochs(
        np.split(samples, 16, axis=1),
        method=NAMES[method],
        sfreq=RATE,
        mode="fourier",
        fmin=2,
        verbose="error",
    )
    lower, hertz = found.get_data("dense"), np.array(found.freqs)
    lower = lower if method == "wpli" else np.abs(lower)
    means = np.array([lower[..., (hertz >= low) & (hertz < high)].mean(axis=-1) for low, high in bands])
    ours = coupling(np.split(samples, 8, axis=1), RATE, bands, method)
    assert ours == pytest.approx(means + means.swapaxes(1, 2))
