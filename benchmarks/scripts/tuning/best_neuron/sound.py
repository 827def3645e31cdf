import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

df = pd.read_csv("trials.csv")
X, y = df.filter(regex="^n").to_numpy()[:, :12], (df.choice == "right").to_numpy()
aucs = [roc_auc_score(y[::2], x[::2]) for x in X.T]
best = np.argmax(aucs)
print(f"neuron {best}: AUC {max(aucs):.2f} where it was chosen")
print(f"held out: {roc_auc_score(y[1::2], X[1::2, best]):.2f}")
