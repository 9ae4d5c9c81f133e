"""A prompted model on this machine, and real servers that must reply as it does."""

import shutil
import socket
import string
import time

import pytest

from data_prep.preparation.folder import PreparedFolder
from met_lab.execution import processes
from met_lab.execution.programs import find_program
from met_lab.prompting.answering import answer
from met_lab.prompting.local import LocalModel
from met_lab.prompting.replies import read_replies
from met_lab.prompting.settings import Settings
from tests.helpers import TINY, environment

pytest.importorskip("openai")


def test_a_local_model_replies_as_transformers_does(saved, tmp_path):
    from transformers import pipeline

    for kind in ("gpt2", "llama"):
        settings = Settings(pretrained=str(saved[kind]), shots=1, max_new_tokens=5)
        answer(PreparedFolder(TINY), settings, 1, 1, tmp_path / kind)
        first, *batch = read_replies(tmp_path / kind).values()
        assert len({reply.prompt_tokens for reply in batch}) > 1
        theirs = pipeline("text-generation", str(saved[kind]))
        greedy = {"max_new_tokens": 5, "do_sample": False, "return_full_text": False}
        for reply in (first, *batch):
            asked = [{"role": "user", "content": reply.prompt}] if kind == "llama" else reply.prompt
            assert reply.reply == theirs(asked, **greedy)[0]["generated_text"]
        assert (first.reply_tokens, first.is_whole) == (5, False)


def test_a_chat_template_can_be_turned_off(saved):
    for no_chat, tokens in ((False, len("[jump]>")), (True, len("jump"))):
        model = LocalModel(Settings(pretrained=str(saved["llama"]), no_chat=no_chat), 5)
        assert model.count_tokens("jump") == tokens


@pytest.mark.parametrize(
    ("text", "reply"), [("<|a|>no<|b|>JUMP", "JUMP"), ("<|a|>JUMP", ""), ("", "")]
)
def test_the_tokenizers_parser_removes_reasoning_between_special_tokens(saved, text, reply):
    model = LocalModel(Settings(pretrained=str(saved["llama"])), 5)
    tokenizer = model._tokenizer
    tokenizer.add_special_tokens({"extra_special_tokens": ["<|a|>", "<|b|>"]})
    fields = {"thinking": {"open": "<|a|>", "close": "<|b|>"}, "content": {"close": "<|c|>"}}
    tokenizer.response_template = {"start_anchor": "]>", "fields": fields}
    ids = tokenizer.encode(text + tokenizer.eos_token)
    assert model._without_reasoning(tokenizer.encode("[jump]>"), ids) == reply


@pytest.mark.parametrize("kind", ["gpt2", "llama", "rwkv", "bart_decoder"])
def test_only_a_model_that_ignores_padding_gets_batches(saved, kind):
    model = LocalModel(Settings(pretrained=str(saved[kind])), max_new_tokens=5)
    assert (model.batch_size("jump") > 1) == (kind in ("gpt2", "llama"))


def test_a_reply_that_ends_early_is_the_same_in_a_batch(saved):
    model = LocalModel(Settings(pretrained=str(saved["gpt2"])), max_new_tokens=5)
    prompts = ["jump twice", "walk left and run right", "look"]
    model._has_ended = lambda ids: len(ids) == 1 + ids[0] % 7
    alone = [reply for prompt in prompts for reply in model.ask([prompt])]
    assert len({reply.reply_tokens for reply in alone}) > 1
    assert model.ask(prompts) == alone


def write_only_letters(folder, copy):
    """Random bytes are no UTF-8, which each server mends in its own way."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    network = AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    letters = tokenizer.encode(string.ascii_letters)
    network.lm_head.weight.detach()[sorted(set(range(len(tokenizer))) - set(letters))] = 0
    network.save_pretrained(copy)
    tokenizer.save_pretrained(copy)


def transformers_server(folder):
    pytest.importorskip("uvicorn")
    return [find_program("transformers"), "serve"]


def llama_cpp_server(folder):
    """It is started with a penalty on repeats, which our requests must turn off."""
    from tests.tiny_models import save_for_llama_cpp

    if not (program := shutil.which("llama-server")):
        pytest.skip("llama.cpp is not installed")
    save_for_llama_cpp(folder, path := folder / "model.gguf")
    return [program, "--model", str(path), "--threads", "1", "--repeat-penalty", "2"]


@pytest.mark.end_to_end
@pytest.mark.parametrize("command", [transformers_server, llama_cpp_server])
def test_a_real_server_gives_the_local_models_replies(saved, tmp_path, command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    model, folder = tmp_path / "model", PreparedFolder(TINY)
    write_only_letters(saved["llama"], model)
    serve = [*command(model), "--host", "127.0.0.1", "--port", str(port)]
    settings = Settings(pretrained=str(model), shots=1, max_new_tokens=4)
    with processes.started(serve, env=environment(HF_HUB_OFFLINE="1")) as process:
        answer(folder, settings, 1, 1, tmp_path / "local")
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None
            time.sleep(0.2)
        served = settings.model_copy(update={"endpoint": f"http://127.0.0.1:{port}/v1"})
        answer(folder, served, 1, 1, tmp_path / "served")
    local, served = (read_replies(tmp_path / name) for name in ("local", "served"))
    assert [(r.reply.strip(), r.prompt_tokens) for r in served.values()] == [
        (r.reply.strip(), r.prompt_tokens) for r in local.values()
    ]
