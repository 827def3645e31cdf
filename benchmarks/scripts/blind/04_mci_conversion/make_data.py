import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 15])
effect = seed % 2
N = rng.normal
y = rng.permutation([1] * 24 + [0] * 86)
x = N(size=(110, 16)) + N(0, .4, (110, 1))
x[:, :5] -= .9 * effect * y[:, None]
t = pd.DataFrame((3000 + 300 * x).round(), columns=[f'vol{i+1}' for i in range(16)])
t.insert(0, 'converted', np.where(y, 'yes', 'no')); t.insert(0, 'RID', range(4001, 4111))
t.to_csv('mci_baseline.csv', index=False)
