"""
Handwritten digits
==================

Labels scikit-learn's 1,797 digits from five labels a class.
"""

import numpy as np
from sklearn.datasets import load_digits

from sigmapath import GraphClassifier

X, truth = load_digits(return_X_y=True)
y = np.full(len(X), -1)
for digit in range(10):
    y[np.flatnonzero(truth == digit)[:5]] = digit

model = GraphClassifier().fit(X, y)
print(f"learned sigma: {model.sigma_:.3f}")
print(f"accuracy on {np.sum(y < 0)} unlabelled digits: {model.score(X[y < 0], truth[y < 0]):.1%}")
