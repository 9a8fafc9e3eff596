"""Rules that turn a graph and a few labels into scores, one to a file."""
