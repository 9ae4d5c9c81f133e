"""Notices: what any stage or process has to say about a result, kept beside that result."""

import json
import logging
import os
from pathlib import Path
from typing import Literal, NamedTuple

Weight = Literal["changes the reading", "detail"]

# It names the file in which a process of `met run` leaves its notices.
VARIABLE = "MET_NOTICES"

logger = logging.getLogger(__name__)


class Notice(NamedTuple):
    # A fixed name such as `few_negatives`, by which a report says one thing once.
    kind: str
    weight: Weight
    text: str


def notify(notice: Notice) -> None:
    """Log a notice, and keep it for the result if `met run` started this process."""
    logger.warning(notice.text)
    if path := os.environ.get(VARIABLE):
        with open(path, "a", encoding="utf-8") as file:
            file.write(json.dumps(notice._asdict()) + "\n")


def read_notices(path: Path) -> list[Notice]:
    """Return each distinct notice in a file that `notify` wrote."""
    if not path.exists():
        return []
    lines = path.read_text(encoding="utf-8").splitlines()
    return [Notice(**json.loads(line)) for line in dict.fromkeys(lines)]
