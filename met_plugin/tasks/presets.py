"""`--task scan` and `--task cogs`."""

from fairseq.tasks import register_task

from met_plugin.settings import with_defaults
from met_plugin.tasks.met_translation import MetTranslationConfig, MetTranslationTask

ScanConfig = with_defaults(MetTranslationConfig, "ScanConfig", max_output_length=200)
CogsConfig = with_defaults(MetTranslationConfig, "CogsConfig")


@register_task("scan", dataclass=ScanConfig)
class ScanTask(MetTranslationTask):
    pass


@register_task("cogs", dataclass=CogsConfig)
class CogsTask(MetTranslationTask):
    pass
