"""The `met` command: scoring, recipes, sweeps and reports. Its modules are private."""

__all__: list[str] = []
