"""How the translation tasks decode: greedy search, the caps on length, and decoding rules."""
