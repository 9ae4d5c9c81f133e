"""The file in which each reply is kept as it arrives."""

import os
from pathlib import Path

from pydantic import ValidationError

from data_prep.base import storage
from data_prep.base.validation import Frozen

REPLIES, ANSWERS = "replies.jsonl", "answers.txt"

# Those of a request, such as its temperature.
Parameters = dict[str, int]


class Reply(Frozen):
    prompt: str
    reply: str
    # False if it was cut off, or held back by a filter.
    is_whole: bool
    # None if the server does not say.
    prompt_tokens: int | None
    reply_tokens: int | None
    # The server's own name for the model, which may not be the one that was asked for.
    served_model: str = ""
    parameters: Parameters = {}


def read_replies(folder: Path) -> dict[str, Reply]:
    """Return the replies by their prompts, without a line that a kill has cut."""
    if not (folder / REPLIES).exists():
        return {}
    replies = {}
    for line in (folder / REPLIES).read_bytes().splitlines():
        try:
            reply = Reply.model_validate_json(line)
        except ValidationError:
            continue
        replies[reply.prompt] = reply
    return replies


def rewrite_replies(folder: Path, replies: list[Reply]) -> None:
    storage.write_whole(folder / REPLIES, "".join(r.model_dump_json() + "\n" for r in replies))


def keep_reply(folder: Path, reply: Reply) -> None:
    with (folder / REPLIES).open("ab") as file:
        file.write(reply.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
