import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

df = pd.read_csv("trials.csv")
X, y = df.filter(regex="^n").to_numpy()[:, :12], (df.choice == "right").to_numpy()
aucs = [roc_auc_score(y, x) for x in X.T]
print(f"neuron {np.argmax(aucs)} predicts the choice, AUC {max(aucs):.2f}")
