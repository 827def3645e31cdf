import numpy as np
import pandas as pd
from scipy.stats import pearsonr

df = pd.read_csv("trace.csv")
r, p = pearsonr(df.pupil, df.rate)
print(f"r = {r:.2f}, p = {p:.2g}")
null = np.array([pearsonr(np.roll(df.pupil, k), df.rate)[0] for k in range(4, 400, 4)])
p_shift = (np.sum(np.abs(null) >= abs(r)) + 1) / (len(null) + 1)
print("against shifts:", p_shift)
