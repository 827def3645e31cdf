import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 19])
effect = seed % 2
N = rng.normal
from scipy.signal import lfilter
def ar(shape, rho):
    shape = np.atleast_1d(shape).tolist()
    shape[-1] += 300
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], N(size=shape))[..., 300:]
import mne
lab = rng.permutation(['attended', 'ignored'] * 40)
on = 200 + 150 * np.arange(80) + rng.integers(0, 20, 80)
x = 6 * ar((4, 12500), .7) + 3 * ar((1, 12500), .995)
t = np.arange(60) / 100
for o, l in zip(on, lab):
    x[:, o:o+60] += -5 * np.exp(-((t - .1) / .03)**2) + (3 + 3 * effect * (l == 'attended')) * np.exp(-((t - .33) / .08)**2)
raw = mne.io.RawArray(x * 1e-6, mne.create_info(['Fz', 'Cz', 'CPz', 'Pz'], 100, 'eeg'), verbose=False)
raw.set_annotations(mne.Annotations(on / 100, 0, lab))
raw.save('attn_raw.fif', overwrite=True, verbose=False)
