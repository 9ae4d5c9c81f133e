"""`met run`: from a grid of settings to finished runs."""
