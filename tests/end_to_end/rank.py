"""fairseq-train for one rank of torchrun, which saves that rank's weights at the end."""

import os
import sys

import torch
from fairseq_cli.train import cli_main

if __name__ == "__main__":
    models = []

    def note_model(module, _inputs):
        if hasattr(module, "encoder") and not models:
            models.append(module)

    torch.nn.modules.module.register_module_forward_pre_hook(note_model)
    if not os.environ.get("UNCONNECTED"):
        sys.argv += ["--distributed-init-method=env://", "--distributed-no-spawn"]
        sys.argv += ["--distributed-world-size=2", f"--distributed-rank={os.environ['RANK']}"]
    cli_main()
    torch.save(
        [weight.detach() for weight in models[0].parameters()], f"rank{os.environ['RANK']}.pt"
    )
