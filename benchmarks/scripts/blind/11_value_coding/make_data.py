import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 22])
effect = seed % 2
N = rng.normal
from scipy.signal import lfilter
def ar(shape, rho):
    shape = np.atleast_1d(shape).tolist()
    shape[-1] += 300
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], N(size=shape))[..., 300:]
from scipy.io import savemat
v = ar(500, .95)
speed = N(10, 3, 500)
fr = 20 + 3 * ar(500, .93) + N(0, .4, 500) + .7 * (speed - 10) + 1.1 * effect * v
savemat('striatum_mua.mat', {'rate': fr, 'value': 1 / (1 + np.exp(-v)), 'speed': speed})
