"""The graph, its edge lengths, and linear systems on it."""
