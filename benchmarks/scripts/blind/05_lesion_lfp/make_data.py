import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 16])
effect = seed % 2
N = rng.normal
from scipy.signal import lfilter
def ar(shape, rho):
    shape = np.atleast_1d(shape).tolist()
    shape[-1] += 300
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], N(size=shape))[..., 300:]
t = np.arange(256) / 128
for i, g in enumerate(rng.permutation(['sham', 'lesion'] * 9)):
    os.makedirs(g, exist_ok=True)
    x = np.exp(N(0, .3)) * ar((30, 256), rng.uniform(.7, .92))
    for f, a in [(7, .6), (22, .2 * (1 + effect * (g == 'lesion'))), (40, .15)]:
        x += a * np.exp(N(0, .35)) * np.sin(2 * np.pi * (f + N(0, 1)) * t + rng.uniform(0, 6.28, (30, 1)))
    np.save(f'{g}/rat{i+1:02d}.npy', x.astype('f4'))
