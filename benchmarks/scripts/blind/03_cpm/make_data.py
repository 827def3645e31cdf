import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 14])
effect = seed % 2
N = rng.normal
from scipy.io import savemat
z = N(size=60)
e = N(.25, .15, 780) + N(0, .03, (60, 1)) + N(0, .15, (60, 780))
e[:, :30] += .045 * effect * z[:, None]
savemat('connectomes.mat', {'edges': e, 'iq': (100 + 15 * z).round(), 'meanFD': rng.gamma(4, .03, 60)})
