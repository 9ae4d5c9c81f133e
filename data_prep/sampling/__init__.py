"""What the criterions draw from the training set: negatives and neighbours."""
