"""A synchronous grammar, induced from training pairs and sampled for new ones.

`induction` finds the rules, `estimation` which rule may fill which slot, and `sampling` new
pairs. Nothing here knows a word of any language.
"""
