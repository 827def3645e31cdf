import mne
import numpy as np
import pytest

import nissl
from nissl.data.signals import cleaning, decimation

RATE, SECONDS = 1000, 30
TIMES = np.arange(RATE * SECONDS + 1) / RATE


def saved(folder, microvolts, annotations=None):
    info = mne.create_info(["Cz", "Pz", "VEOG"], RATE, ["eeg", "eeg", "eog"])
    raw = mne.io.RawArray(
        1e-6 * np.resize(microvolts, (3, len(TIMES))), info, first_samp=777, verbose="error"
    )
    raw.info["bads"] = ["Pz"]
    raw.set_annotations(annotations).save(folder / "sub-01_eeg.fif", verbose="error")
    return nissl.open(folder).recordings[0]


@pytest.mark.parametrize(("highest", "rate"), [(30, 250), (60, 250), (80, 1000 / 3), (200, 1000)])
def test_what_is_measured_keeps_its_size_and_time_and_gains_no_alias(tmp_path, monkeypatch, highest, rate):
    monkeypatch.setattr(decimation, "_VALUES_AT_ONCE", 5000)
    wave, alias = (20 * np.sin(2 * np.pi * hertz * TIMES) for hertz in (highest, rate - highest))
    raw, _ = saved(tmp_path, wave + (alias if rate < RATE else 0)).load_with_notes(highest)
    assert raw.info["sfreq"] == pytest.approx(rate)
    assert raw.info["bads"] == ["Pz"] and raw.get_channel_types() == ["eeg", "eeg", "eog"]
    expected = wave[:: round(RATE / rate)]
    assert 1e6 * raw.get_data()[0, 5:-5] == pytest.approx(expected[5:-5], abs=0.05)


def test_nothing_from_beyond_a_gap_reaches_the_stretches_that_are_used(tmp_path):
    wave = 20 * np.sin(2 * np.pi * 10 * TIMES)
    spoiled = wave + 1e5 * ((TIMES >= 5.001) & (TIMES < 6.003)) + 1000 * (TIMES >= 15)
    spoiled[22_222] = np.nan
    marks = mne.Annotations([5.001, 15], [1.002, 0], ["BAD_jump", "boundary"])
    raw, _ = saved(tmp_path, spoiled, marks).load_with_notes(30)
    samples = 1e6 * raw.get_data()
    stretches = cleaning.unbroken(raw, samples, 250)
    edges = [edge / 250 for each in stretches for edge in (each.start, each.stop)]
    assert edges == pytest.approx([0, 5, 6, 15, 15, 22.22, 22.22, 30], abs=0.03)
    assert all(np.ptp(samples[0, each]) < 40.1 for each in stretches)
