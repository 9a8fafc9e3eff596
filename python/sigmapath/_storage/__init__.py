"""The pickle format and its migrations."""
