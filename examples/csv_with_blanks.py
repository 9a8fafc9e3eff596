"""
A table as it was read
======================

Fills in the blank labels of a CSV file that has an ID column, text, dates, gaps and numbers in
different units. It needs pandas, and writes to the current folder.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

from sigmapath import GraphClassifier

# %%
# A file to work on, in which one wine in eight has its grower filled in.

wines, codes = load_wine(return_X_y=True, as_frame=True)
truth = codes.map({0: "north", 1: "east", 2: "south"})
rng = np.random.default_rng(0)
wines = wines.mask(rng.random(wines.shape) < 0.03).assign(
    bottle=[f"B-{number}" for number in rng.permutation(len(wines))],
    cask=rng.choice(["oak", "steel", "clay"], len(wines)),
    tasted=pd.Timestamp("2020-03-01") + pd.to_timedelta(rng.integers(90, size=len(wines)), "D"),
    grower=truth[::8],
)
wines.to_csv("wines.csv", index=False)

# %%
# No scaler, encoder or imputer is needed.

table = pd.read_csv("wines.csv")
features, blank = table.drop(columns="grower"), table["grower"].isna()
model = GraphClassifier().fit(features, table["grower"])

table["grower"] = model.transduction_
table["confidence"] = model.label_distributions_.max(axis=1)
table.to_csv("wines_labelled.csv", index=False)
print(f"filled {blank.sum()} blanks, with accuracy {(table['grower'] == truth)[blank].mean():.1%}")
print("rows worth labelling next:", model.suggest(5))

weights = pd.Series(model.feature_weights_, features.columns).sort_values()
_, ax = plt.subplots(layout="constrained")
weights.plot.barh(ax=ax, xlabel="weight", title="How much each column counts")
