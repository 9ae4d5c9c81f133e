"""What a run is: from a recipe's cells, through its spec, to its result."""
