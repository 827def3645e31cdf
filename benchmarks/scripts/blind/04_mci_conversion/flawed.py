import numpy as np
import pandas as pd
from sklearn import metrics, model_selection, svm
np.random.seed(7)

def smote(X, y):
    # couldn't install imblearn on the cluster
    M = X[y == 1]
    n = (y == 0).sum() - len(M)
    a, b = np.random.randint(len(M), size=(2, n))
    new = M[a] + np.random.rand(n, 1) * (M[b] - M[a])
    return np.vstack([X, new]), np.r_[y, np.ones(n, int)]

tab = pd.read_csv('data/mci_baseline.csv', index_col='RID')
y = (tab.pop('converted') == 'yes').astype(int).values
X = tab.values / 300 - 10
skf = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
bacc = []
X, y = smote(X, y)
for tr, te in skf.split(X, y):
    clf = svm.SVC(C=5).fit(X[tr], y[tr])
    bacc.append(metrics.balanced_accuracy_score(y[te], clf.predict(X[te])))
print('balanced accuracy', np.round(bacc, 2), 'mean', np.mean(bacc).round(3))
