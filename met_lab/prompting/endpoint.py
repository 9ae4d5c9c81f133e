"""A language model behind an OpenAI-compatible server."""

import os
from collections.abc import Sequence
from typing import Any

from data_prep.base.errors import InputError
from data_prep.base.hub import need_extra
from met_lab.prompting.replies import Reply
from met_lab.prompting.settings import Settings

KEY_VARIABLE = "OPENAI_API_KEY"
RETRIES = 5


class Endpoint:
    def __init__(self, settings: Settings, max_new_tokens: int, requests_at_once: int) -> None:
        need_extra("openai", "prompted")
        import openai

        self._settings, self._max_new_tokens = settings, max_new_tokens
        self._key, self.requests_at_once = (
            os.environ.get(KEY_VARIABLE, "").strip(),
            requests_at_once,
        )
        # A proxy or a redirection would take the prompts to a machine that the user did not name.
        transport = openai.DefaultHttpxClient(
            trust_env=not settings.stays_on_this_machine, follow_redirects=False
        )
        self._client = openai.OpenAI(
            base_url=settings.endpoint,
            api_key=self._key or "none",
            max_retries=RETRIES,
            http_client=transport,
        )
        self.context_length = settings.context_length or self._stated_context_length()

    def _stated_context_length(self) -> int | None:
        """vLLM lists it with its models. Most other servers do not."""
        try:
            models = self._client.with_options(max_retries=0, timeout=10).models.list()
            (ours,) = (model for model in models.data if model.id == self._settings.pretrained)
            return int(ours.max_model_len)  # type: ignore[attr-defined]
        except Exception:  # If the server is out of reach, the first request will say so.
            return None

    def count_tokens(self, prompt: str) -> int:
        """At least so many, since the server's tokenizer is unknown."""
        return len(prompt.split())

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def batch_size(self, longest_prompt: str) -> int:
        return 1

    def ask(self, prompts: Sequence[str]) -> list[Reply]:
        return list(map(self._request, prompts))

    def _request(self, prompt: str) -> Reply:
        try:
            answer: Any = self._client.chat.completions.create(
                model=self._settings.pretrained,
                messages=[{"role": "user", "content": prompt}],
                temperature=0,
                max_tokens=self._max_new_tokens,
            )
            choice = answer.choices[0]
            if choice.finish_reason in ("error", "abort"):
                raise ConnectionError("the server gave up in the middle of a reply")
            reply = Reply(
                prompt=prompt,
                reply=choice.message.content or "",
                is_whole=choice.finish_reason == "stop" and choice.message.content is not None,
                prompt_tokens=answer.usage and answer.usage.prompt_tokens,
                reply_tokens=answer.usage and answer.usage.completion_tokens,
            )
        except Exception as error:  # The client's own, or that of a reply with another shape.
            cause = " ".join(self._without_key(f"{type(error).__name__}: {error}").split())[:300]
            raise InputError(
                f"a request to {self._settings.endpoint} failed ({cause}); the same command goes "
                "on from the replies so far"
            ) from None
        if reply.prompt_tokens and reply.prompt_tokens < self.count_tokens(prompt):
            raise InputError(
                f"the server read only {reply.prompt_tokens:,} tokens of a prompt of "
                f"{self.count_tokens(prompt):,} words; raise its context length, or lower --shots"
            )
        return reply
