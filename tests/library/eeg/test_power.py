import numpy as np
import pytest
from mne.time_frequency import tfr_array_morlet, tfr_array_multitaper

from nissl.eeg.evoked.epochs import Epochs
from nissl.eeg.evoked.power import Transform


@pytest.mark.parametrize("method", ["morlet", "multitaper"])
def test_power_by_one_product_is_mnes(method):
    values, kept = np.random.default_rng(0).normal(size=(40, 2, 300)), slice(50, 250, 5)
    zeros, hertz = np.zeros(40, int), np.linspace(4, 30, 6)
    epochs = Epochs("a", values, zeros, zeros, zeros, np.arange(300) / 100, ["Cz", "Pz"], "µV")
    own, options = (
        (tfr_array_morlet, {}) if method == "morlet" else (tfr_array_multitaper, {"time_bandwidth": 3})
    )
    expected = own(values, 100, hertz, hertz / 2, decim=kept, output="power", verbose="error", **options)
    found = Transform(method, hertz, 0, 1)._log_power(epochs, kept)
    assert np.allclose(found, 10 * np.log10(expected), atol=0.01)
