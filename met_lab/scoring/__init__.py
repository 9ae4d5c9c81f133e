"""From the output of fairseq-generate to a score."""
