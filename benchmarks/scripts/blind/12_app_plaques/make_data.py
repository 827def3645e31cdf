import os, sys
import numpy as np
import pandas as pd
folder, seed = sys.argv[1], int(sys.argv[2])
os.makedirs(folder, exist_ok=True)
os.chdir(folder)
rng = np.random.default_rng([seed, 23])
effect = seed % 2
N = rng.normal
age = np.repeat(['6mo', '12mo'], 24)
drug = np.r_[rng.permutation(['treated'] * 18 + ['vehicle'] * 6), rng.permutation(['treated'] * 6 + ['vehicle'] * 18)]
y = 4 + 3.5 * (age == '12mo') - .8 * effect * (drug == 'treated') + N(0, 1, 48)
pd.DataFrame({'animal': range(501, 549), 'age': age, 'drug': drug, 'plaque_area': y.round(2)}).to_excel('histology.xlsx', index=False)
