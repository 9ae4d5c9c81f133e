"""A language model on this machine, through transformers."""

from collections.abc import Sequence
from typing import Any

from data_prep.base.hub import ignores_left_padding, load
from met_lab.prompting.replies import Reply
from met_lab.prompting.settings import Settings

_TOKENS_AT_ONCE = 8192


class LocalModel:
    requests_at_once = 1

    def __init__(self, settings: Settings, max_new_tokens: int) -> None:
        import transformers

        network, self._tokenizer = load(settings.pretrained, is_decoder_only=True)
        # The pipeline moves it to the best device.
        pipeline = transformers.pipeline("text-generation", network, tokenizer=self._tokenizer)
        self._model = pipeline.model
        if self._model.device.type == "cpu":
            self._model.float()
        self._is_for_chat = bool(self._tokenizer.chat_template) and not settings.no_chat
        self._max_new_tokens = max_new_tokens
        limit = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        self.context_length = min(filter(None, [limit, settings.context_length]), default=None)
        ends = self._model.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id}
        self._ends.discard(None)
        # The model's own settings may sample or penalize repeats, which ruins a program.
        self._model.generation_config = transformers.GenerationConfig(
            eos_token_id=sorted(self._ends), pad_token_id=min(self._ends, default=0)
        )

    def _encoded(self, prompt: str) -> list[int]:
        if not self._is_for_chat:
            return self._tokenizer(prompt, verbose=False)["input_ids"]
        return self._tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_dict=True
        )["input_ids"]

    def count_tokens(self, prompt: str) -> int:
        return len(self._encoded(prompt))

    def batch_size(self, longest_prompt: str) -> int:
        if not ignores_left_padding(self._model):
            return 1
        return max(1, _TOKENS_AT_ONCE // (self.count_tokens(longest_prompt) + self._max_new_tokens))

    def _text(self, ids: list[int]) -> str:
        return self._tokenizer.decode(
            ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )

    def _without_reasoning(self, prompt_ids: list[int], ids: list[int]) -> str:
        # Its marks may be special tokens, which the text has lost.
        if self._is_for_chat and getattr(self._tokenizer, "response_template", None):
            text = ids[:-1] if ids[-1] in self._ends else ids
            (message,) = self._tokenizer.parse_response([text], prefix=prompt_ids)
            return message.get("content") or ""
        return self._text(ids)

    def _has_ended(self, ids: list[int]) -> bool:
        # Without a chat template, a model would go on to make up the next example.
        is_past_a_line = not self._is_for_chat and "\n" in self._text(ids).lstrip()
        return is_past_a_line or ids[-1] in self._ends

    def ask(self, prompts: Sequence[str]) -> list[Reply]:
        from transformers import BatchEncoding

        encoded = list(map(self._encoded, prompts))
        start = max(map(len, encoded))
        padded = [[0] * (start - len(ids)) + ids for ids in encoded]
        is_real = [[0] * (start - len(ids)) + [1] * len(ids) for ids in encoded]
        # A reply that has ended is padded until the others have.
        ended: dict[int, list[int]] = {}

        def have_ended(ids: Any, *_: Any, **__: Any) -> Any:
            for row, new in enumerate(ids[:, start:].tolist()):
                if row not in ended and self._has_ended(new):
                    ended[row] = new
            return ids.new_tensor([row in ended for row in range(len(ids))]).bool()

        batch = BatchEncoding({"input_ids": padded, "attention_mask": is_real}, tensor_type="pt")
        ids = self._model.generate(
            **batch.to(self._model.device),
            max_new_tokens=self._max_new_tokens,
            stopping_criteria=[have_ended],
        )
        replies = [ended.get(row, new) for row, new in enumerate(ids[:, start:].tolist())]
        return [
            Reply(
                prompt=prompt,
                reply=self._without_reasoning(encoded[row], replies[row]),
                is_whole=row in ended,
                prompt_tokens=len(encoded[row]),
                reply_tokens=len(replies[row]),
            )
            for row, prompt in enumerate(prompts)
        ]
