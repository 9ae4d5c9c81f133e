"""`met report`: from results to a table, in several formats."""
