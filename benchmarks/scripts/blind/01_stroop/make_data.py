import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 12])
effect = seed % 2
N = rng.normal
from scipy.signal import lfilter
def ar(shape, rho):
    shape = np.atleast_1d(shape).tolist()
    shape[-1] += 300
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], N(size=shape))[..., 300:]
out = []
for s, g in enumerate(rng.permutation(['ADHD', 'TD'] * 13)):
    c = rng.permutation(['con', 'inc'] * 30)
    rt = np.exp(6.4 + N(0, .13) + .11 * effect * (g == 'ADHD') + .12 * (c == 'inc') + .18 * ar(60, .3))
    out.append(pd.DataFrame({'Subj': s + 1, 'Group': g, 'Trial': range(1, 61), 'Congruency': c, 'Correct': (rng.random(60) < .94).astype(int), 'RT': rt.round()}))
pd.concat(out).to_csv('stroop_all.csv', index=False, sep=';')
