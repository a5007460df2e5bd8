"""What a resolved config holds: its datasets, heads, classes and checkpoints, and its release."""
