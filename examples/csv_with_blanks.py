"""
A CSV file with blank labels
============================

Fills in the blank labels of a CSV file. It needs pandas, and writes to the current folder.
"""

import pandas as pd
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sigmapath import GraphClassifier

# A file to work on, in which one wine in twelve has its grower filled in.
wines, codes = load_wine(return_X_y=True, as_frame=True)
truth = codes.map({0: "north", 1: "east", 2: "south"})
wines.assign(grower=truth[::12]).to_csv("wines.csv", index=False)

table = pd.read_csv("wines.csv")
features = table.drop(columns="grower")
# Columns in different units need a scaler, or the largest decides every distance.
pipeline = make_pipeline(StandardScaler(), GraphClassifier()).fit(features, table["grower"])
model = pipeline[-1]

blank = table["grower"].isna()
table["grower"] = model.transduction_
table["confidence"] = model.label_distributions_.max(axis=1)
table.to_csv("wines_labelled.csv", index=False)
print(f"filled {blank.sum()} blanks, with accuracy {(table['grower'] == truth)[blank].mean():.1%}")
print("rows worth labelling next:", model.suggest(5))
