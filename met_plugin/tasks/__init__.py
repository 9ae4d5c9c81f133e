"""`--task met_translation`, and `scan` and `cogs`, which only set its defaults."""

from met_plugin.tasks import met_translation, presets  # noqa: F401
