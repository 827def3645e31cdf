import os
import numpy as np
from scipy.signal import welch
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import train_test_split, cross_val_score, StratifiedGroupKFold

X, y, rat = [], [], []
for label, cond in enumerate(['sham', 'lesion']):
    for fn in sorted(os.listdir(cond)):
        lfp = np.load(os.path.join(cond, fn))
        f, psd = welch(lfp, fs=128, nperseg=32)
        X.extend(np.log10(psd))
        y += [label] * len(lfp)
        rat += [fn] * len(lfp)
X, y = np.array(X), np.array(y)
clf = ExtraTreesClassifier(25, random_state=0)
Xtr, Xte, ytr, yte = train_test_split(X, y, test_size=0.25, random_state=0)
acc = clf.fit(Xtr, ytr).score(Xte, yte)
print("lesion vs sham held-out accuracy: %.2f" % acc)
