"""Text in, a folder that fairseq can train on out. Private: use the `met` command."""

__version__ = "0.4.0"
__all__: list[str] = []
