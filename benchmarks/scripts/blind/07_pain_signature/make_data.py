import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 18])
effect = seed % 2
N = rng.normal
from scipy.signal import lfilter
def ar(shape, rho):
    shape = np.atleast_1d(shape).tolist()
    shape[-1] += 300
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], N(size=shape))[..., 300:]
r = np.clip(N(50, 15, 90), 0, 100).round()
x = ar((50, 90), .3).T + N(0, .4, (90, 1)) + effect * (r[:, None] - 50) / 15 * N(0, .2, 50)
np.save('parcel_betas.npy', x)
pd.DataFrame({'trial': range(1, 91), 'run': np.repeat([1, 2, 3, 4, 5], 18), 'rating': r}).to_csv('behaviour.csv', index=False)
