import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 20])
effect = seed % 2
N = rng.normal
from scipy.ndimage import gaussian_filter
blob = np.zeros((10, 10, 8)); blob[3:7, 3:7, 2:6] = 1
for s in range(20):
    base = 5 * gaussian_filter(N(size=blob.shape), 1) + N(0, .5) + blob
    for c in ['CSplus', 'CSminus']:
        np.save(f'sub{s+1:02d}_{c}.npy', (base + 5 * gaussian_filter(N(size=blob.shape), 1, mode='wrap') + .35 * effect * blob * (c == 'CSplus')).astype('f4'))
