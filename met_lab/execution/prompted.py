"""What a prompted run's replies come to."""

from typing import Any

from data_prep.preparation.folder import PreparedFolder
from met_lab.experiment.record import Run
from met_lab.experiment.results import Prompting
from met_lab.prompting.replies import ANSWERS, read_replies
from met_lab.prompting.settings import Settings
from met_lab.prompting.text import Template
from met_lab.scoring.score import Score, score_plain


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def score_replies(run: Run, folder: PreparedFolder) -> tuple[Score, dict[str, Any]]:
    """With the facts that its result keeps."""
    replies = read_replies(run.folder).values()
    prompting = Prompting(
        template=Template(Settings.of(run.options.train).prompt).text,
        prompt_tokens=_total([reply.prompt_tokens for reply in replies]),
        reply_tokens=_total([reply.reply_tokens for reply in replies]),
        replies_cut=sum(not reply.is_whole for reply in replies),
    )
    known = {
        "select": "none",
        "format": folder.manifest["target_format"],
        "beam": "1",
        "search": "",
    }
    score = score_plain(run.folder / ANSWERS, folder, "test", known=known)
    if cut := prompting.replies_cut:
        warning = (
            f"{cut:,} of {len(replies):,} replies were cut off or withheld, and were scored as far "
            "as they went; --max-new-tokens sets the cap"
        )
        score = score.model_copy(update={"warnings": [warning, *score.warnings]})
    return score, {"prompting": prompting, "scorers": run.scorers}
