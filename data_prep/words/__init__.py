"""What the training set says of its words: the lexicon and the classes."""
