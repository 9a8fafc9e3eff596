"""Models of the features, and the pool that joins their scores with the graph's."""
