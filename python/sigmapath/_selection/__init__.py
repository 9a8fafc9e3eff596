"""What held-out labels decide: σ, and the probabilities' sharpness."""
