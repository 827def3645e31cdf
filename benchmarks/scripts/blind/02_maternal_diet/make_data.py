import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 13])
effect = seed % 2
N = rng.normal
rows = []
for l, d in enumerate(rng.permutation(['chow', 'HFD'] * 7)):
    u = N(0, 13)
    for k in range(rng.integers(7, 11)):
        v = N(0, 7)
        for day in [4, 8, 12]:
            rows.append((f'D{l+1}', f'D{l+1}p{k+1}', d, day, round(130 - 4 * day + u + v + 15 * effect * (d == 'HFD') + N(0, 9))))
pd.DataFrame(rows, columns=['dam', 'pup', 'diet', 'pnd', 'calls']).to_excel('USV counts.xlsx', index=False)
