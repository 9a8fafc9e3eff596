"""
A network
=========

Three communities, of which nine members are known. Any matrix of weights or networkx graph serves,
and features can be passed beside it.
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

from sigmapath import GraphClassifier

network = nx.planted_partition_graph(3, 70, p_in=0.12, p_out=0.008, seed=0)
truth = np.repeat(["red", "green", "blue"], 70)
y = [community if member % 70 < 3 else None for member, community in enumerate(truth.tolist())]

model = GraphClassifier().fit(None, y, graph=network)
print(f"accuracy from the edges alone: {np.mean(model.transduction_ == truth):.1%}")

_, ax = plt.subplots(figsize=(6, 5), layout="constrained")
nx.draw(
    network,
    nx.spring_layout(network, seed=0),
    ax,
    node_color=[f"tab:{community}" for community in model.transduction_],
    node_size=[30 if label is None else 170 for label in y],
    edge_color="0.85",
    edgecolors="k",
    linewidths=0.5,
)
ax.set_title("Communities found from the nine large nodes")
