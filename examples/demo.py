"""Train on the Wisconsin breast cancer data that scikit-learn bundles, with no scaler."""

import time

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import fastconvex as fc

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
print(f"Breast cancer: {len(X_train)} training rows, {len(X_test)} test rows, {X.shape[1]} raw columns\n")

print(f"{'model':20}{'time':>10}{'test accuracy':>16}{'proved gap':>13}")
for model in fc.LogisticRegression(), fc.LinearSVM(), fc.LinearSVC():
    began = time.perf_counter()
    model.fit(X_train, y_train)
    milliseconds = 1000 * (time.perf_counter() - began)
    accuracy = model.score(X_test, y_test)
    print(f"{type(model).__name__:20}{milliseconds:7.1f} ms{accuracy:16.3f}{model.gap_:13.1e}")

print("\nEach objective is proved to exceed the optimum by at most that fraction.")
