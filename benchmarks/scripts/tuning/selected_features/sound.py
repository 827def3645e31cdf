import pandas as pd
from sklearn import feature_selection, model_selection, pipeline, svm

df = pd.read_csv("features.csv")
X, y = df.filter(regex="^f[0-9]").to_numpy(), df.patient.to_numpy()
model = pipeline.make_pipeline(feature_selection.SelectKBest(k=10), svm.SVC())
scores = model_selection.cross_val_score(model, X, y, cv=4, scoring="roc_auc")
print(f"AUC {scores.mean():.2f} +/- {scores.std():.2f}, best fold {scores.max():.2f}")
