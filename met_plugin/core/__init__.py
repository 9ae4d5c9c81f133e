"""The papers' equations, in plain PyTorch that TorchScript can compile."""
