"""Every classifier, in each form that has fitted state of its own."""

import numpy as np
import pandas as pd
from samples import table
from sklearn.model_selection import StratifiedKFold

import fastconvex as fc

SGD = {"random_state": 0, "max_iter": 8, "tol": None}
ZOO = {
    "logistic": lambda: fc.LogisticRegression(C=2.0),
    "logistic_lasso_ovr": lambda: fc.LogisticRegression(l1_ratio=1.0, multi_class="ovr"),
    "logistic_cv": lambda: fc.LogisticRegressionCV(Cs=[0.1, 1.0], cv=StratifiedKFold(2)),
    "svm": lambda: fc.LinearSVM(class_weight={"ash": 2.0}),
    "svm_platt": lambda: fc.LinearSVM(probability=True),
    "svm_cv": lambda: fc.LinearSVMCV(Cs=2, cv=2, probability=True),
    "svc": fc.LinearSVC,
    "sgd": lambda: fc.SGDClassifier(average=True, **SGD),
    "sgd_log": lambda: fc.SGDClassifier(fc.losses.logistic, penalty="elasticnet", **SGD),
    "sgd_huber": lambda: fc.SGDClassifier(fc.losses.modified_huber, **SGD),
    "one_vs_one": lambda: fc.OneVsOneClassifier(fc.LinearSVM()),
    "one_vs_one_logistic": lambda: fc.OneVsOneClassifier(fc.LogisticRegression()),
    "one_vs_one_sgd": lambda: fc.OneVsOneClassifier(fc.SGDClassifier("log_loss", **SGD)),
    "one_vs_rest": lambda: fc.OneVsRestClassifier(fc.LinearSVM()),
    "one_vs_rest_platt": lambda: fc.OneVsRestClassifier(fc.LinearSVM(probability=True)),
}
METHODS = ("predict", "decision_function", "predict_proba")


def trees(classes):
    X, y = table(60, 3, classes)
    return pd.DataFrame(X, columns=["girth", "höhe", "age"]), np.array(["ash", "élm", "oak", "yew"])[y]


def answers(model, X):
    return {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
