"""The flags of a prompted model."""

import ipaddress
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field

from data_prep.base.errors import InputError, choose
from data_prep.base.validation import Frozen, checked
from data_prep.benchmarks import BENCHMARKS

_Positive = Annotated[int, Field(ge=1)]

# These decide whether a run may start, and change no reply.
ONLY_CHECKS = frozenset({"--context-length", "--send-private-test"})
KEY_IN_ADDRESS = "{key}"
# A shorter one is a placeholder, such as `none` or `ollama`, and may well be a word of the data.
_SHORTEST_KEY = 8


class Settings(Frozen):
    pretrained: str = ""
    endpoint: str | None = None
    shots: Annotated[int, Field(ge=0, le=1_000)] = 0
    retrieve: Literal["random", "bm25", "cover"] = "bm25"
    prompt: Path | None = None
    no_chat: bool = False
    max_new_tokens: _Positive | None = None
    context_length: _Positive | None = None
    send_private_test: bool = False
    cpu: bool = False

    @classmethod
    def of(cls, flags: Mapping[str, object]) -> "Settings":
        names = {
            flag: choose("flag", flag, FLAGS) for flag, value in flags.items() if value is not None
        }
        settings = cls(
            **{name: checked(cls, name, flags[flag], flag) for flag, name in names.items()}
        )
        if not settings.pretrained:
            raise InputError("give --pretrained, such as HuggingFaceTB/SmolLM2-135M-Instruct")
        if settings.endpoint:
            _check_address(settings.endpoint)
        return settings

    @property
    def stays_on_this_machine(self) -> bool:
        host = urlsplit(self.endpoint).hostname if self.endpoint else "localhost"
        try:
            return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
        except ValueError:
            return False

    def check_may_send(self, benchmark: str | None) -> None:
        is_private = benchmark in BENCHMARKS and BENCHMARKS[str(benchmark)].has_a_private_test_set
        if is_private and not (self.stays_on_this_machine or self.send_private_test):
            raise InputError(
                f"the authors of {benchmark} keep its test set from language models' training "
                f"data; add --send-private-test if {self.endpoint} may see it"
            )


# Each flag's field.
FLAGS = {"--" + name.replace("_", "-"): name for name in Settings.model_fields}


def api_key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


def without_key(text: str) -> str:
    return text.replace(api_key(), "[key]") if len(api_key()) >= _SHORTEST_KEY else text


def _check_address(endpoint: str) -> None:
    """Refuse what is no address, or holds a key. The message must therefore not quote it."""
    try:
        parts = urlsplit(endpoint)
        is_an_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_an_address = False
    if not is_an_address:
        raise InputError("--endpoint must be an address such as http://localhost:8000/v1")
    path = unquote(parts.path)
    has_a_key_in_its_path = without_key(path) != path or re.search(r"/sk-[\w-]{16}", path)
    if parts.username or parts.password or parts.query or has_a_key_in_its_path:
        raise InputError(
            "--endpoint is stored with the results; put the key in OPENAI_API_KEY, and write "
            f"{KEY_IN_ADDRESS} if the address's path needs it"
        )
