"""What a set of pairs shows of its words and of its targets. `corpus.Analysis` holds all of it."""
