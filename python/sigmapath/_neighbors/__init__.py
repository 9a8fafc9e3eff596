"""Nearest-neighbour searches, behind one interface."""
