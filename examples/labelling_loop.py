"""From no labels to a certified table
===================================

Label 80 of 1,797 handwritten digits, check a sample of the model's answers, and accept the rest
with a promise. The digits' true labels stand in for the person who would look at each image.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from sigmapath import GraphClassifier, LabelMapDisplay, PrecisionDisplay, first_rows

X, truth = load_digits(return_X_y=True)

# %%
# Start with a typical row from each of 20 regions of the data.

y = np.full(len(X), -1)
rows = first_rows(X, 20)
y[rows] = truth[rows]
model = GraphClassifier().fit(X, y)
print(model.report())

# %%
# Add labels where they help most. The estimate does not see ``truth``.

for _ in range(4):
    rows = model.suggest(15)
    y[rows] = truth[rows]
    model.refit(y)
    low, high = model.accuracy_interval_
    right = np.mean((model.transduction_ == truth)[y < 0])
    print(f"{np.sum(y >= 0)} labels: {low:.1%} to {high:.1%} estimated, {right:.1%} in truth")

LabelMapDisplay.from_estimator(model).ax_.set_title("The answers after 80 labels")

# %%
# Ask for the reasons behind the most doubtful answer.

print(model.explain(model.label_distributions_.max(axis=1).argmin(), n=3))

# %%
# Check a random sample by hand. The promise rests on these checks alone.

rows = model.audit(200, random_state=0)
check = model.certify(rows, truth[rows], precision=0.97, confidence=0.9)
print(check)
PrecisionDisplay.from_estimator(model, check)

# %%
# Each row of the table says where its label came from.

table = pd.DataFrame({"label": model.transduction_, "source": "needs a look"})
table.loc[check.accepted, "source"] = "accepted"
table.loc[model.labelled_, "source"] = "given"
table.loc[rows, "label"], table.loc[rows, "source"] = truth[rows], "checked"
print(table["source"].value_counts().to_string())
print(f"accuracy of the accepted rows: {np.mean((table.label == truth)[check.accepted]):.1%}")
plt.show()
