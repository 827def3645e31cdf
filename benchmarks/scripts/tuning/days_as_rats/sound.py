from pathlib import Path

import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

df = pd.read_csv(Path(__file__).parent / "data" / "maze.csv")
df["drug"] = (df.treatment == "drug").astype(int)
rats = df.groupby(["rat", "drug", "sex"], as_index=False)[["age", "latency"]].mean()
fit = smf.ols("latency ~ drug + sex + age", rats).fit()
print(fit.summary(), fit.f_pvalue)
print(sm.stats.anova_lm(fit, typ=2))
