"""Finding and loading the model that a Hugging Face name or folder holds."""

import inspect
import json
import logging
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

from data_prep.base.errors import InputError

Family = Literal["t5", "encoder-decoder", "decoder"]

# The last is for a language model that also reads images, such as Gemma 3.
_LANGUAGE_MODELS = "ForCausalLM", "LMHeadModel", "ForConditionalGeneration"


class HubModel(NamedTuple):
    family: Family
    # The commit that the name stands for. Empty for a folder.
    revision: str


def need_extra(package: str, extra: str) -> None:
    if not find_spec(package):
        raise InputError(f"this needs the package {package}: pip install -e '.[{extra}]'")


def split_revision(name: str) -> tuple[str, str | None]:
    """Split NAME@REVISION. With no revision, the hub gives its newest, or else the cache does."""
    if os.path.isdir(name):
        return name, None
    repository, _, revision = name.partition("@")
    return repository, revision or None


def pinned(name: str, revision: str) -> str:
    """Return the name that always loads this revision of a model."""
    return f"{split_revision(name)[0]}@{revision}" if revision else name


def _refusal(name: str, error: Exception) -> InputError:
    return InputError(f"--pretrained {name}: {' '.join(str(error).split())[:300]}")


@cache
def download_config(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    repository, revision = split_revision(name)
    try:
        return Path(hf_hub_download(repository, "config.json", revision=revision))
    except Exception as error:  # The hub and its HTTP client have many kinds.
        raise _refusal(name, error) from None


def find_model(name: str) -> HubModel:
    if not name:
        raise InputError("give --pretrained, such as google-t5/t5-small")
    need_extra("transformers", "pretrained")
    if os.path.isdir(name):
        path, revision = Path(name, "config.json"), ""
    elif name.startswith(("/", ".")) or split_revision(name)[0].count("/") > 1:
        raise InputError(f"--pretrained {name} is not a folder")
    else:
        path = download_config(name)
        revision = path.parent.name
    try:
        config = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"--pretrained {name} has no readable config.json") from None
    if config.get("is_encoder_decoder"):
        is_t5 = str(config.get("model_type")).endswith("t5")
        return HubModel("t5" if is_t5 else "encoder-decoder", revision)
    classes = config.get("architectures") or ["model of no stated kind"]
    # BERT's kin have such classes too, but look ahead unless they are told not to.
    if not (classes[0].endswith(_LANGUAGE_MODELS) and _looks_only_back(config)):
        raise InputError(
            f"--pretrained {name} is a {classes[0]}, "
            "and not an encoder-decoder or a decoder-only language model"
        )
    return HubModel("decoder", revision)


def _looks_only_back(config: dict) -> bool:
    return "type_vocab_size" not in config or bool(config.get("is_decoder"))


def load(name: str, is_decoder_only: bool) -> tuple[Any, Any]:
    """Return the network, on the CPU, and its tokenizer."""
    import transformers

    transformers.logging.disable_progress_bar()
    for client in ("httpx", "httpx2"):  # Under fairseq's logging, they list every request.
        logging.getLogger(client).setLevel(logging.WARNING)
    kind = (
        transformers.AutoModelForCausalLM if is_decoder_only else transformers.AutoModelForSeq2SeqLM
    )
    repository, revision = split_revision(name)
    try:
        # On a GPU, the hub's kernels would need a network, and may lack a second derivative.
        network, found = kind.from_pretrained(
            repository, revision=revision, use_kernels=False, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(repository, revision=revision)
    except Exception as error:  # The hub, safetensors and tokenizers each have their own kinds.
        raise _refusal(name, error) from None
    # transformers would fill missing weights at random.
    if is_decoder_only and found["missing_keys"]:
        raise InputError(f"--pretrained {name} lacks weights, such as {min(found['missing_keys'])}")
    # Without its files, transformers makes a tokenizer of the special tokens alone.
    if len(tokenizer) < network.get_input_embeddings().num_embeddings / 2:
        raise InputError(f"--pretrained {name}: its tokenizer is missing, or is another model's")
    return network, tokenizer


def ignores_left_padding(network: Any) -> bool:
    """Return whether a decoder-only network can take a batch.

    RWKV reads the padding, and BART counts it. Rounding is told from a fault by how much the
    padding matters when it is not masked.
    """
    takes_positions = "position_ids" in inspect.signature(network.forward).parameters
    row = network.get_input_embeddings().weight.new_tensor

    def last_logits(mask: list[int]) -> Any:
        real = row([mask]).long()
        ids = row([range(10, 18)[-len(mask) :]]).long()
        positions = {"position_ids": (real.cumsum(1) - 1).clamp(0)} if takes_positions else {}
        return network(ids, attention_mask=real, **positions).logits[0, -1].detach()

    alone, masked, unmasked = map(last_logits, ([1] * 3, [0] * 5 + [1] * 3, [1] * 8))
    return bool((masked - alone).norm() <= (unmasked - alone).norm() / 10)
