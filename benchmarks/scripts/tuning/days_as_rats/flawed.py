from pathlib import Path

import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

df = pd.read_csv(Path(__file__).parent / "data" / "maze.csv")
df["drug"] = (df.treatment == "drug").astype(int)
fit = smf.ols("latency ~ drug + sex + age + day", df).fit()
print(sm.stats.anova_lm(fit, typ=2))
