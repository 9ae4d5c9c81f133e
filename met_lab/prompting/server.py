"""Requests to a server with OpenAI's interface, or to Ollama through its own."""

import contextlib
import json
import time
from typing import Any

import openai

from met_lab.prompting.replies import Parameters, Reply
from met_lab.prompting.settings import KEY_IN_ADDRESS, Settings, api_key, without_key

_RETRIES = 5
# Each wait is twice the last, so a busy server gets two minutes, which outlasts a rate limit.
_FIRST_WAIT, _FIRST_WAIT_IF_BUSY, _LONGEST_WAIT = 0.5, 4, 120


def _seconds_to_wait(error: Exception, attempt: int) -> float | None:
    """Return the pause before the next attempt, or None if the same request cannot succeed."""
    if not isinstance(error, openai.APIStatusError):
        return _FIRST_WAIT * 2**attempt
    if error.status_code < 500 and error.status_code not in (408, 409, 429):
        return None
    first = _FIRST_WAIT_IF_BUSY if error.status_code in (429, 503) else _FIRST_WAIT
    asked = error.response.headers.get("Retry-After", "")
    return min(max(first * 2**attempt, int(asked) if asked.isdecimal() else 0), _LONGEST_WAIT)


def _text(content: Any) -> str:
    """Return a message's text, without its reasoning, and with `?` for half of an emoji."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return without_key(content or "").encode(errors="replace").decode()


class Server:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        address = str(settings.endpoint).replace(KEY_IN_ADDRESS, api_key())
        # A proxy or a redirection would take the prompts to a machine that the user did not name.
        transport = openai.DefaultHttpxClient(
            trust_env=not settings.stays_on_this_machine, follow_redirects=False
        )
        self._client = openai.OpenAI(
            base_url=address, api_key=api_key() or "none", max_retries=0, http_client=transport
        )
        self._root = address.rstrip("/").removesuffix("/v1")
        self._is_ollama = self._get(self._root + "/") == "Ollama is running"

    def _get(self, path: str) -> str:
        try:
            return self._client.get(path, cast_to=str, options={"timeout": 10})
        except openai.APIError:  # If the server is out of reach, the first request will say so.
            return ""

    def stated_context_length(self) -> int | None:
        """Return the limit that vLLM lists with its models. Most other servers list none."""
        with contextlib.suppress(ValueError, LookupError, TypeError):
            models = {model["id"]: model for model in json.loads(self._get("/models"))["data"]}
            return int(models[self._settings.pretrained]["max_model_len"])
        return None

    def reply(self, prompt: str, parameters: Parameters) -> Reply:
        """Send a request, and send it again after any failure that may pass."""
        send = self._ask_ollama if self._is_ollama else self._ask_openai
        for attempt in range(_RETRIES):
            try:
                return send(prompt, parameters)
            except Exception as error:  # The client's own, or that of a reply with another shape.
                seconds = _seconds_to_wait(error, attempt)
                if seconds is None:
                    raise
                time.sleep(seconds)
        return send(prompt, parameters)

    def _post(self, path: str, **fields: object) -> Any:
        body = {"model": self._settings.pretrained, **fields}
        answer = json.loads(self._client.post(path, body=body, cast_to=str))
        if answer.get("error"):
            raise ConnectionError(answer["error"])
        return answer

    def _ask_openai(self, prompt: str, parameters: Parameters) -> Reply:
        if self._settings.no_chat:
            answer = self._post("/completions", prompt=prompt, stop=["\n\n"], **parameters)
        else:
            messages = [{"role": "user", "content": prompt}]
            answer = self._post("/chat/completions", messages=messages, **parameters)
        choice = answer["choices"][0]
        usage = answer.get("usage") or {}
        if choice.get("finish_reason") in ("error", "abort"):
            raise ConnectionError("the server gave up in the middle of a reply")
        return Reply(
            prompt=prompt,
            reply=_text(choice["text"] if "text" in choice else choice["message"].get("content")),
            is_whole=choice.get("finish_reason") not in ("length", "content_filter"),
            prompt_tokens=usage.get("prompt_tokens"),
            reply_tokens=usage.get("completion_tokens"),
            served_model=_text(answer.get("model")),
            parameters=parameters,
        )

    def _ask_ollama(self, prompt: str, parameters: Parameters) -> Reply:
        """Use Ollama's own interface, since only that can turn its repetition penalty off."""
        options = parameters | {"num_predict": parameters["max_tokens"]}
        if self._settings.no_chat:
            until_blank_line = options | {"stop": ["\n\n"]}
            request = {"prompt": prompt, "raw": True, "options": until_blank_line}
            answer = self._post(f"{self._root}/api/generate", stream=False, **request)
            text = answer["response"]
        else:
            request = {"messages": [{"role": "user", "content": prompt}], "options": options}
            answer = self._post(f"{self._root}/api/chat", stream=False, **request)
            text = answer["message"]["content"]
        if not answer["done"]:
            raise ConnectionError("the server gave up in the middle of a reply")
        return Reply(
            prompt=prompt,
            reply=_text(text),
            is_whole=answer.get("done_reason") != "length",
            prompt_tokens=answer.get("prompt_eval_count"),
            reply_tokens=answer.get("eval_count"),
            served_model=_text(answer["model"]),
            parameters=parameters,
        )
