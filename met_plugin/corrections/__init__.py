"""Every change that the plugin makes to fairseq itself. docs/fairseq.md lists them for users."""

from fairseq import options

from met_plugin.command_line import parse_and_check
from met_plugin.corrections import checkpoints, generation, training  # noqa: F401
from met_plugin.corrections.patching import corrects

corrects(options, "parse_args_and_arch", sign="args.tpu = True")(parse_and_check)
