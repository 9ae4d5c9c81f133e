"""The mathematics, in plain PyTorch. Nothing here imports fairseq."""
