"""The losses and networks, in plain PyTorch."""
