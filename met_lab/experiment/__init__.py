"""What a run is: from recipes and rules, through its record, to its result."""
