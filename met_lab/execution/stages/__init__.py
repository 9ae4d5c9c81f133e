"""The four stages of a run: prepare, train, decode and score."""
