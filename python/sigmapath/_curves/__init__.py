"""Losses as exact functions of σ."""
