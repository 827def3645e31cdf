import warnings
import pandas as pd
import statsmodels.formula.api as smf
warnings.filterwarnings('ignore')

usv = pd.read_excel('USV counts.xlsx')
# one value per litter (all pups were recorded at all ages)
by_dam = usv.groupby(['dam', 'diet']).calls.mean().reset_index()
m = smf.ols('calls ~ diet', by_dam).fit()
print(m.summary())
with open('usv_model.txt', 'w') as fh:
    fh.write(str(m.summary()))
