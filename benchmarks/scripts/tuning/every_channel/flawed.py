import pandas as pd
from scipy.stats import ttest_rel

df = pd.read_csv("power.csv")
rest, task = (g.set_index("subject").sort_index() for _, g in df.groupby("condition"))
rows = [{"channel": ch, "p": ttest_rel(rest[ch], task[ch]).pvalue} for ch in df.filter(like="ch")]
table = pd.DataFrame(rows)
print((table.p < 0.05).sum(), "channels differ")
