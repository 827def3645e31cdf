import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 17])
effect = seed % 2
N = rng.normal
from scipy.signal import lfilter
def ar(shape, rho):
    shape = np.atleast_1d(shape).tolist()
    shape[-1] += 300
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], N(size=shape))[..., 300:]
o = rng.permutation(['limonene', 'pinene'] * 15)
x = N(size=(30, 14)) + .3 * ar(30, .8)[:, None] + effect * (o == 'pinene')[:, None] * N(0, .65, 14)
np.savez('glomeruli.npz', resp=x, odor=o)
