"""A silicon probe's field potentials, with tones and sorted units."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from nissl.benchmarks.recipes.acquired.lfp import RATE, bursts, phase, pink
from nissl.benchmarks.speed.contests import Contest, Inputs


def _probe(folder: Path, channels: int, seconds: int, units: int) -> None:
    """Theta, gamma at its trough, ripples and a response to tones all grow along the probe. Half of the units lock."""
    import pynwb

    random = np.random.default_rng(0)
    angle, tones = phase(random, seconds), np.arange(3, seconds - 3, 4) + 0.5
    shared = np.cos(angle) + 0.1 * (1 - np.cos(angle)) * np.cos(phase(random, seconds, 80, 4))
    shared += bursts(seconds, np.arange(2.0, seconds, 4), 0.015) * np.cos(phase(random, seconds, 180))
    shared += 0.3 * bursts(seconds, tones + 0.25, 0.12) * np.cos(phase(random, seconds, 125, 8))
    noise, values = pink(random, seconds), np.empty((channels, seconds * RATE), np.int16)
    for row, gain in enumerate(np.linspace(0.3, 1, channels)):
        values[row] = 200 * (np.roll(noise, row * 7919) + gain * shared)

    file = pynwb.NWBFile("probe", "probe", datetime(2024, 1, 1, tzinfo=UTC))
    shank = file.create_electrode_group("shank", "shank", "CA1", file.create_device("probe"))
    for _ in range(channels):
        file.add_electrode(group=shank, location="CA1")
    contacts = file.create_electrode_table_region(list(range(channels)), "contacts")
    series = {"data": values.T, "electrodes": contacts, "rate": float(RATE), "conversion": 1e-6}
    file.add_acquisition(pynwb.ecephys.ElectricalSeries(name="LFP", **series))
    intervals = file.create_time_intervals("tone", "tones")
    for onset in tones:
        intervals.add_row(start_time=onset, stop_time=onset + 0.05)
    for unit in range(units):
        at = np.sort(random.integers(0, len(angle), 10 * seconds))
        at = at[2 * random.random(len(at)) < 1 + 0.7 * (unit % 2) * np.sin(angle[at])]
        file.add_unit(spike_times=np.unique(at) / RATE)
    with pynwb.NWBHDF5IO(folder / "probe.nwb", "w") as stored:
        stored.write(file)


PROBE = Inputs(
    _probe,
    {
        "small": ("4 channels at 1 kHz, 6 units, 2 min", (4, 120, 6)),
        "lab": ("64 channels at 1 kHz, 100 units, 20 min", (64, 1200, 100)),
    },
)
CONTESTS = [
    Contest("lfp_spectrum", PROBE, "what is the theta peak frequency?", "SciPy"),
    Contest("lfp_coherence", PROBE, "at which frequency are the channels coherent?", "SciPy"),
    Contest("lfp_coupling", PROBE, "is there theta-gamma coupling?", "SciPy"),
    # Nissl's gain is the analogue Butterworth filter's. SciPy's digital one has other skirts so near to Nyquist.
    Contest("lfp_response", PROBE, "high gamma response to the tone", "SciPy", tolerance=0.05),
    Contest("ripples", PROBE, "detect ripples", "SciPy"),
    Contest("spike_phase", PROBE, "are the units phase locked to theta?", "SciPy"),
]
