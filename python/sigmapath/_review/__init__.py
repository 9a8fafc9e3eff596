"""What to label next, how far to trust the answers, and plots."""
