"""Learning the graph across data sets."""
