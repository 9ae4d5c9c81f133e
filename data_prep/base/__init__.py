"""What every step stands on: pairs, errors, limits, registries, files and processes."""
