"""A language model behind a server, which must decode greedily and read the whole prompt."""

import math
from collections.abc import Sequence

from data_prep.base.errors import InputError
from data_prep.base.hub import need_extra
from met_lab.prompting.replies import Parameters, Reply
from met_lab.prompting.settings import Settings, without_key

# A penalty on repeats ruins a program. Servers differ in their names for it.
_NO_PENALTIES: Parameters = {
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "repeat_penalty": 1,
    "repetition_penalty": 1,
}
_SPARE_WORDS = 64


def _is_a_refusal(error: Exception) -> bool:
    return getattr(error, "status_code", None) in (400, 422)


def _cause(error: Exception) -> str:
    """Return all that the server said. The client's own message has only OpenAI's form of it."""
    if status := getattr(error, "status_code", None):
        return f"HTTP {status}: {getattr(error, 'body', '')}"
    return f"{type(error).__name__}: {error}"


def _after_refusal(parameters: Parameters, message: str) -> Parameters:
    """Return the parameters to try next. They are the same if the refusal has another cause."""
    penalties = parameters.keys() & _NO_PENALTIES.keys()
    changed = dict(parameters)
    # A message may quote the whole request, so what matters least is given up first.
    if named := {name for name in penalties if name in message}:
        refused = named
    elif "max_tokens" in parameters and "max_completion_tokens" in message:
        changed["max_completion_tokens"] = parameters["max_tokens"]
        refused = {"max_tokens"}
    elif "temperature" in message:
        refused = {"temperature"}
    else:  # Not every server says which field it does not know.
        refused = penalties
    return {name: value for name, value in changed.items() if name not in refused}


class Endpoint:
    def __init__(self, settings: Settings, max_new_tokens: int, requests_at_once: int) -> None:
        need_extra("openai", "prompted")
        from met_lab.prompting.server import Server

        self._server = Server(settings)
        self._address = settings.endpoint
        self._parameters = {"temperature": 0, "max_tokens": max_new_tokens} | _NO_PENALTIES
        # The most tokens that the server has been seen to hold.
        self._room: float = 0
        self.requests_at_once = requests_at_once
        self.context_length = settings.context_length or self._server.stated_context_length()

    def count_tokens(self, prompt: str) -> int:
        """Return a lower bound, since the server's tokenizer is unknown."""
        return len(prompt.split())

    def batch_size(self, longest_prompt: str) -> int:
        return 1

    def ask(self, prompts: Sequence[str]) -> list[Reply]:
        (prompt,) = prompts
        try:
            reply = self._reply(prompt)
            was_cut = self._was_cut(reply)
        except Exception as error:  # The client's own, or that of a reply with another shape.
            cause = " ".join(without_key(_cause(error)).split())[:300]
            raise InputError(
                f"a request to {self._address} failed ({cause}); the same command goes on from "
                "the replies so far"
            ) from None
        if was_cut:
            raise InputError(
                f"the server cut a prompt, of which it read {reply.prompt_tokens:,} tokens; raise "
                "its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower --shots"
            )
        return [reply]

    def _reply(self, prompt: str) -> Reply:
        """Ask without any parameter that the server refuses, and remember what it accepts."""
        parameters = self._parameters
        while True:
            try:
                reply = self._server.reply(prompt, parameters)
            except Exception as error:
                fewer = _after_refusal(parameters, _cause(error))
                if fewer == parameters or not _is_a_refusal(error):
                    raise
                parameters = fewer
            else:
                self._parameters = parameters
                return reply

    def _was_cut(self, reply: Reply) -> bool:
        """Return whether the prompt and its reply did not fit into the server's context.

        The count of tokens alone cannot tell, but for a cut prompt it stays the same when the
        prompt is made longer. That takes one more request, whenever a count is the highest yet.
        """
        if not reply.prompt_tokens:
            return False
        if reply.prompt_tokens < self.count_tokens(reply.prompt):
            return True
        reply_tokens = reply.reply_tokens or 1
        needed = reply.prompt_tokens + reply_tokens
        if needed <= self._room:
            return False
        longer = "word " * (reply_tokens + _SPARE_WORDS) + "\n" + reply.prompt
        try:
            read: float = self._server.reply(longer, reply.parameters).prompt_tokens or 0
        except Exception as error:
            if not _is_a_refusal(error):
                raise
            read = math.inf  # A server that refuses a long prompt does not cut it.
        self._room = max(self._room, read)
        return read < needed
