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
_VISION_SHAPE = {"hidden_size": 8, "intermediate_size": 8}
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


def mamba():
    """Its cache is a recurrent state."""
    config = transformers.MambaConfig(vocab_size=257, hidden_size=32, num_hidden_layers=1)
    return transformers.MambaForCausalLM(config), _bytes()


def gemma3():
    """It also reads images, and is named for that."""
    text = _LLAMA_SHAPE | {"vocab_size": 257, "head_dim": 16, "sliding_window": 6}
    vision = _VISION_SHAPE | {"num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 16}
    config = transformers.Gemma3Config(text_config=text, vision_config=vision)
    return transformers.Gemma3ForConditionalGeneration(config), _bytes()


def qwen3_5():
    """It also reads images, and has layers of linear attention."""
    text = _LLAMA_SHAPE | {"vocab_size": 257, "num_hidden_layers": 2, "head_dim": 32}
    text |= {"layer_types": ["linear_attention", "full_attention"]}
    text |= {f"linear_{side}_head_dim": 8 for side in ("key", "value")}
    vision = _VISION_SHAPE | {"depth": 1, "num_heads": 1, "out_hidden_size": 32}
    config = transformers.Qwen3_5Config(text_config=text, vision_config=vision)
    return transformers.Qwen3_5ForConditionalGeneration(config), _bytes()


def bart_decoder():
    """It takes no positions, so padding shifts them."""
    return transformers.BartForCausalLM(
        transformers.BartConfig(vocab_size=257, **_BART_SHAPE)
    ), _bytes()


def save_for_llama_cpp(folder, path):
    """Convert the tiny Llama, whose tokenizer has single bytes alone."""
    import gguf

    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer, shape = transformers.AutoTokenizer.from_pretrained(folder), network.config
    file = gguf.GGUFWriter(path, "llama")
    file.add_context_length(shape.max_position_embeddings)
    file.add_embedding_length(shape.hidden_size)
    file.add_feed_forward_length(shape.intermediate_size)
    file.add_block_count(shape.num_hidden_layers)
    file.add_head_count(shape.num_attention_heads)
    file.add_layer_norm_rms_eps(shape.rms_norm_eps)
    file.add_tokenizer_model("gpt2")
    file.add_token_list(tokenizer.convert_ids_to_tokens(range(shape.vocab_size)))
    file.add_token_merges(["never merged"])
    file.add_bos_token_id(shape.bos_token_id)
    file.add_eos_token_id(shape.eos_token_id)
    file.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.num_hidden_layers)
    for name, weight in network.state_dict().items():
        # llama.cpp rotates neighbouring dimensions, and transformers the two halves of a head.
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = weight.unflatten(0, (shape.num_attention_heads, 2, -1)).transpose(1, 2)
            weight = weight.flatten(0, 2)
        file.add_tensor(names.get_name(name, [".weight"]), weight.numpy())
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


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
