import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 21])
effect = seed % 2
N = rng.normal
from scipy.signal import lfilter
def ar(shape, rho):
    shape = np.atleast_1d(shape).tolist()
    shape[-1] += 300
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], N(size=shape))[..., 300:]
l = rng.permutation(['on', 'off'] * 30)
drift = .03 * ar(60, .9)
out = []
for u in range(60):
    rate = np.exp(N(2, .4) + drift - .22 * effect * (u % 2) * (l == 'on'))
    out.append(pd.DataFrame({'unit': u, 'trial': range(60), 'laser': l, 'spikes': rng.poisson(rate)}))
pd.concat(out).to_csv('opto_counts.csv', index=False)
