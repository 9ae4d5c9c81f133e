"""What a prompted run stores with its result, and what a reader of its score must know."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_prep.base.notices import Notice, Weight
from data_prep.base.validation import Frozen
from met_lab.prompting.replies import Parameters, Reply
from met_lab.prompting.settings import Settings

SUMMARY = "prompting.json"
_SERIOUS: Weight = "changes the reading"


class Prompting(Frozen):
    template: str
    # None if the server does not say.
    prompt_tokens: int | None
    reply_tokens: int | None
    replies_cut: int
    # Earlier releases did not store the rest.
    replies_empty: int | None = None
    wrong_with_reference: int | None = None
    served_models: list[str] = []
    # Those that every request had.
    parameters: Parameters = {}


def read_summary(folder: Path) -> Prompting:
    return Prompting.model_validate_json((folder / SUMMARY).read_bytes())


def contains(reply: str, reference: str) -> bool:
    """Return whether the reference's words and marks stand in the reply, however it is spaced."""
    whole, part = (" ".join(re.findall(r"\w+|\S", text)) for text in (reply, reference))
    return f" {part} " in f" {whole} "


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def summarize(
    template: str, replies: Sequence[Reply], empty: int, wrong_with_reference: int
) -> Prompting:
    """Return the totals of the replies, of which each test example has one."""
    distinct = {reply.prompt: reply for reply in replies}.values()
    shared = set.intersection(*(set(reply.parameters.items()) for reply in distinct))
    return Prompting(
        template=template,
        prompt_tokens=_total([reply.prompt_tokens for reply in distinct]),
        reply_tokens=_total([reply.reply_tokens for reply in distinct]),
        replies_cut=sum(not reply.is_whole for reply in replies),
        replies_empty=empty,
        wrong_with_reference=wrong_with_reference,
        served_models=sorted({reply.served_model for reply in replies} - {""}),
        parameters=dict(sorted(shared)),
    )


def notices(summary: Prompting, settings: Settings, total: int) -> Iterator[Notice]:
    empty, missed = summary.replies_empty, summary.wrong_with_reference
    text = (
        f"of {total:,} replies, {empty:,} were empty, and {missed:,} count as wrong but contain "
        "the reference (see replies.jsonl)"
    )
    yield Notice("unread_replies", _SERIOUS if empty or missed else "detail", text)
    if summary.replies_cut:
        text = (
            f"{summary.replies_cut:,} of {total:,} replies were cut off or withheld, and were "
            "scored as far as they went; --max-new-tokens sets the cap"
        )
        yield Notice("cut_replies", _SERIOUS, text)
    if not settings.endpoint:
        return
    if set(summary.served_models) - {settings.pretrained}:
        served = " and ".join(summary.served_models)
        text = f"the server was asked for {settings.pretrained}, and answered as {served}"
        # A hosted model's name often gains a date.
        is_a_version = re.fullmatch(re.escape(settings.pretrained) + r"-[\d-]+", served)
        yield Notice("served_model", "detail" if is_a_version else _SERIOUS, text)
    if "temperature" not in summary.parameters:
        text = "the server refused a temperature of 0, so the replies were sampled at its default"
        yield Notice("sampled_replies", _SERIOUS, text)
    if not summary.prompt_tokens:
        text = "the server does not count tokens, so we cannot tell whether it cut the prompts"
        yield Notice("uncounted_tokens", _SERIOUS, text)
