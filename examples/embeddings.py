"""
Embeddings
==========

Labels embeddings by cosine distance, asking for more labels where they help most.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from sigmapath import GraphClassifier

# Any model's embeddings will do. These are principal components of images.
images, truth = load_digits(return_X_y=True)
embeddings = PCA(32, random_state=0).fit_transform(images)
pool, later = embeddings[:1500], embeddings[1500:]

y = np.full(len(pool), -1)
y[:10] = truth[:10]
model = GraphClassifier(metric="cosine").fit(pool, y)
for _ in range(4):
    rows = model.suggest(10)
    y[rows] = truth[rows]  # here you would look at the rows and label them
    model.refit(y)
    print(f"{np.sum(y >= 0)} labels: {np.mean(model.transduction_ == truth[:1500]):.1%} right")

print(f"accuracy on new rows: {model.score(later, truth[1500:]):.1%}")
print(f"share of them that look strange: {np.mean(model.novelty_pvalue(later) <= 0.05):.2f}")
