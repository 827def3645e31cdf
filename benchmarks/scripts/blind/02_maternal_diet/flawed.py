import warnings
import pandas as pd
import statsmodels.formula.api as smf
warnings.filterwarnings('ignore')

usv = pd.read_excel('USV counts.xlsx')
# repeated measures so use a mixed model
m = smf.mixedlm('calls ~ diet + pnd', usv, groups=usv['pup']).fit()
print(m.summary())
with open('usv_model.txt', 'w') as fh:
    fh.write(str(m.summary()))
