"""Random Hugging Face models with their tokenizers, which need no network."""

import string

import torch
import transformers
from tokenizers import pre_tokenizers

_BART_SHAPE = {"d_model": 16, "dropout": 0.0, "init_std": 0.5} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in (("layers", 1), ("ffn_dim", 16), ("attention_heads", 2))
}
_LLAMA_SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "initializer_range": 0.3,
}
_PIECES = ["\u2581", "\u2581left", *string.ascii_letters, *"()"]


def t5():
    pieces = ["<pad>", "</s>", "<unk>", *_PIECES]
    tokenizer = transformers.T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0)
    shape = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 4}
    config = transformers.T5Config(
        vocab_size=len(pieces) + 3, dropout_rate=0.0, decoder_start_token_id=0, **shape
    )
    return transformers.T5ForConditionalGeneration(config), tokenizer


def bart():
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "\u0120", *string.ascii_letters]
    tokenizer = transformers.BartTokenizer({piece: at for at, piece in enumerate(pieces)}, [])
    config = transformers.BartConfig(vocab_size=len(pieces), **_BART_SHAPE)
    return transformers.BartForConditionalGeneration(config), tokenizer


def mbart():
    """It names no start token, and marks each side with its language."""
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *_PIECES]
    tokenizer = transformers.MBartTokenizer([(piece, -1.0) for piece in pieces])
    config = transformers.MBartConfig(vocab_size=len(tokenizer), **_BART_SHAPE)
    return transformers.MBartForConditionalGeneration(config), tokenizer


def t5gemma():
    tokenizer = t5()[1]
    side = _LLAMA_SHAPE | {"vocab_size": len(tokenizer), "head_dim": 16}
    config = transformers.T5GemmaConfig(encoder=side, decoder=side, vocab_size=len(tokenizer))
    return transformers.T5GemmaForConditionalGeneration(config), tokenizer


def _bytes():
    """One token stands for the start, the end and unknown text, and there is none for padding."""
    pieces = ["<|endoftext|>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    return transformers.GPT2Tokenizer({piece: at for at, piece in enumerate(pieces)}, [])


def gpt2():
    """Its positions are absolute, so a shift by padding would show."""
    no_dropout = dict.fromkeys(["resid_pdrop", "embd_pdrop", "attn_pdrop"], 0.0)
    shape = {"n_embd": 32, "n_layer": 1, "n_head": 2, "initializer_range": 0.3}
    ends = {"bos_token_id": 0, "eos_token_id": 0}
    config = transformers.GPT2Config(vocab_size=257, n_positions=600, **shape, **ends, **no_dropout)
    return transformers.GPT2LMHeadModel(config), _bytes()


def llama():
    tokenizer = _bytes()
    tokenizer.chat_template = "{% for m in messages %}[{{ m.content }}]{% endfor %}>"
    config = transformers.LlamaConfig(
        vocab_size=257, bos_token_id=0, eos_token_id=0, **_LLAMA_SHAPE
    )
    return transformers.LlamaForCausalLM(config), tokenizer


def rwkv():
    """It takes no mask."""
    config = transformers.RwkvConfig(vocab_size=257, hidden_size=32, num_hidden_layers=2)
    return transformers.RwkvForCausalLM(config), _bytes()


def bart_decoder():
    """It takes no positions, so padding shifts them."""
    return transformers.BartForCausalLM(
        transformers.BartConfig(vocab_size=257, **_BART_SHAPE)
    ), _bytes()


class Saved(dict):
    """Each model's folder by its name, written when it is first asked for."""

    def __init__(self, folder):
        self._folder = folder

    def __missing__(self, name):
        torch.manual_seed(0)
        self[name] = self._folder / name
        for part in globals()[name]():
            part.save_pretrained(self[name])
        return self[name]
