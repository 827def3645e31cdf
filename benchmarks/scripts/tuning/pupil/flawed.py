import pandas as pd
from scipy.stats import pearsonr

df = pd.read_csv("trace.csv")
r, p = pearsonr(df.pupil, df.rate)
print(f"r = {r:.2f}, p = {p:.2g}")
