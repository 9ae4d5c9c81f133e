"""A prompted model: its examples, its answers, and the faults of a server, which is a mock."""

import json
import re
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import met_lab
from data_prep.base.pairs import Pair
from data_prep.preparation.folder import PreparedFolder
from met_lab import InputError
from met_lab.execution import processes
from met_lab.execution.programs import find_program
from met_lab.prompting import endpoint
from met_lab.prompting.answering import answer
from met_lab.prompting.examples import Examples
from met_lab.prompting.local import LocalModel
from met_lab.prompting.replies import read_replies
from met_lab.prompting.settings import Settings
from met_lab.prompting.text import Template, answer_in
from tests.helpers import SAMPLES, TINY, environment, files_in, planned, run

pytest.importorskip("openai")

FILES = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid", "test")}
TEST = {" ".join(p.source): " ".join(p.target) for p in PreparedFolder(TINY).pairs("test")}
KEY = "sk-not-to-be-stored"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.send(200, {"data": [{"id": "m", "max_model_len": self.server.context_length}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, server = request["messages"][0]["content"], self.server
        server.prompts.append(prompt)
        fault = server.faults.get(len(server.prompts), server.faults.get("always", {}))
        source = re.findall("Input: (.*)", prompt)[-1]
        message = {"content": fault.get("content", f"Output: {TEST[source]}")}
        usage = {"prompt_tokens": fault.get("read", 500), "completion_tokens": 7}
        choice = {"message": message, "finish_reason": fault.get("finish", "stop")}
        body = fault.get("body", {"choices": [choice], "usage": usage})
        refusal = {"error": {"message": f"wrong key: {self.headers['Authorization']}"}}
        self.send(fault.get("status", 200), refusal if "status" in fault else body)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.prompts, server.faults, server.context_length = [], {}, None
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def ask(server, out, **settings):
    given = {"pretrained": "m", "endpoint": server.address, "shots": 2} | settings
    answer(PreparedFolder(TINY), Settings(**given), 1, 1, out)
    return (out / "answers.txt").read_text().splitlines()


@pytest.mark.parametrize(
    "reply",
    [
        "f ( x )",
        "\n f ( x )\n\nInput: more\nOutput: g",
        "Sure! Here it is:\n**Output:** `f ( x )`\nHope that helps.",
        "Here it is:\nInput: the question\nOutput: f ( x )",
        "```\nInput: the question\nOutput: f ( x )\n```",
        "<think>Output: g</think>\nOutput:\nf ( x )",
        "It is\n```sql\nf (\n  x )\n```\nsince x is plain.",
        "```sql\nf ( x )",
    ],
)
def test_the_answer_is_found_in_a_reply(reply):
    assert answer_in(reply, "the question") == "f ( x )"


@pytest.mark.parametrize("reply", ["A: f ( x )", "Q: the question\n**A:** f ( x )\nQ: more\nA: g"])
def test_a_templates_own_labels_are_no_part_of_the_answer(reply):
    prompt = "Q: an example\nA: h\n\nQ: the question\nA:"
    assert answer_in(reply, "the question", prompt) == "f ( x )"


def test_unfinished_reasoning_is_no_answer():
    assert answer_in("<think>Output: f ( x )", "") == ""


def test_a_star_after_the_label_is_part_of_the_answer():
    assert answer_in("Output:* cake", "") == "* cake"


PAIRS = [Pair.of(text, "T") for text in ["a b c", "a b d", "a b e", "a b f", "x y", "z", "q"]]


def sources(rule, shots, seed, text="a b c x z"):
    found = Examples(PAIRS, rule, shots, seed).for_input(tuple(text.split()))
    return [" ".join(pair.source) for pair in found]


def test_cover_takes_the_missing_words_and_bm25_the_nearest_pairs():
    for seed in range(10):
        assert set(sources("cover", 3, seed)) == {"a b c", "x y", "z"}
        assert len(set(sources("cover", 7, seed))) == 7
        assert all(text.startswith("a b") for text in sources("bm25", 3, seed, "A b c"))
        assert sources("bm25", 1, seed, "A b c") == ["a b c"]


@pytest.mark.parametrize("rule", ["random", "bm25", "cover"])
def test_the_seed_decides_ties_and_order(rule):
    found = [tuple(sources(rule, 2, seed, "a b")) for seed in range(12)]
    assert found[3] == tuple(sources(rule, 2, 3, "a b"))
    assert len(set(map(frozenset, found))) > 2 and len(sources(rule, 2, 1, "unknown")) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Output:", "lacks {{ input }}"),
        ("{{ input }} {% for %}", "line 1"),
        ("{{ input }}", "does not show the examples"),
        ("{{ examples }} {{ input }} {{ inptu }}", "'inptu' is undefined"),
    ],
)
def test_a_faulty_template_is_refused(tmp_path, text, cause):
    (path := tmp_path / "prompt.txt").write_text(text)
    with pytest.raises(InputError, match=re.escape(cause)):
        Template(path).prompt(PAIRS, ("a",))


def test_a_failure_is_no_wrong_answer_and_nothing_is_asked_twice(server, tmp_path):
    server.faults = {2: {"status": 429}, 3: {"status": 500}, 7: {"status": 401}}
    with pytest.raises(InputError, match=r"wrong key: Bearer \[key\]"):
        ask(server, tmp_path)
    assert not (tmp_path / "answers.txt").exists()
    answered = set(read_replies(tmp_path))
    with (tmp_path / "replies.jsonl").open("a") as file:
        file.write('{"prompt": "cut by a ki')
    assert ask(server, tmp_path) == [TEST[s] for s in PreparedFolder(TINY).lines("test", "src")]
    assert len(answered) == 4 and answered.isdisjoint(server.prompts[7:])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": {"choices": []}}, "IndexError"),
        ({"read": 5}, "read only 5 tokens"),
        ({"finish": "abort"}, "gave up"),
        ({"status": 503}, "503"),
    ],
)
def test_a_server_that_cannot_answer_stops_the_run(server, tmp_path, monkeypatch, fault, cause):
    monkeypatch.setattr(endpoint, "RETRIES", 1)
    server.faults = {"always": fault}
    with pytest.raises(InputError, match=cause):
        ask(server, tmp_path)
    assert len(set(server.prompts)) == 1 and not read_replies(tmp_path)


def test_a_long_prompt_is_refused_before_any_request(server, tmp_path, saved):
    server.context_length = 150
    with pytest.raises(InputError, match="the model takes 150"):
        ask(server, tmp_path, shots=9)
    with pytest.raises(InputError, match="the model takes 600"):
        ask(server, tmp_path, shots=20, endpoint=None, pretrained=str(saved["gpt2"]))
    assert not server.prompts and not read_replies(tmp_path)


def test_slogs_test_set_stays_here_unless_the_user_says_otherwise():
    def plan(address, **more):
        return planned("slog", model="prompted", pretrained="m", endpoint=address, **more)

    with pytest.raises(InputError, match="add --send-private-test"):
        plan("https://localhost.example/v1")
    assert plan("http://localhost:8000/v1") and plan("http://[::1]/v1")
    assert plan("https://models.example/v1", send_private_test=True)
    with pytest.raises(InputError, match="put the key in OPENAI_API_KEY"):
        plan("http://me:secret@localhost/v1")


def test_a_grid_gives_each_kind_of_model_its_own_flags():
    grid = {"pretrained": "m", "shots": 3, "method": ["baseline", "met"], "flags": "--lr 0.5"}
    *trained, prompted = planned("toy", model=["lstm", "prompted"], **grid)
    assert prompted.options.train == {"--shots": 3, "--retrieve": "bm25", "--pretrained": "m"}
    assert [run.options.train.keys() & {"--shots", "--lr"} for run in trained] == [{"--lr"}] * 2
    with pytest.raises(InputError, match="--method met needs a model that trains"):
        planned("toy", model="prompted", pretrained="m", method="met")


def test_a_run_keeps_its_template_replies_and_tokens_but_not_the_key(server, tmp_path):
    server.faults = {2: {"finish": "length", "content": "WA"}}
    (template := tmp_path / "mine.txt").write_text("{{ examples[0].output }}\nInput: {{ input }}")
    options = {"model": "prompted", "pretrained": "m", "endpoint": server.address, **FILES}
    options |= {"prompt": template, "test_sample": 5, "out": tmp_path / "out"}
    (result,) = met_lab.run(**options)
    assert (result.correct, result.total, result.conditions["sample"]) == (4, 5, "5-of-15")
    assert dict(result.prompting) == {
        "template": template.read_text(),
        "prompt_tokens": 2_500,
        "reply_tokens": 35,
        "replies_cut": 1,
    }
    table = met_lab.report(result, paper=True).render("md")
    assert "1 of 5 replies were cut off" in table and "was not audited" in table
    assert "(a sample of 5)" in table
    assert not any(KEY.encode() in content for content in files_in(tmp_path).values())
    assert met_lab.run(**options)[0].exact_match == 80 and len(server.prompts) == 5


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


@pytest.mark.end_to_end
def test_a_real_server_gives_the_local_models_replies(saved, tmp_path):
    pytest.importorskip("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [find_program("transformers"), "serve", "--host", "127.0.0.1", "--port", str(port)]
    model, folder = str(saved["llama"]), PreparedFolder(TINY)
    settings = Settings(pretrained=model, shots=1, max_new_tokens=4)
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


def test_a_sample_is_the_same_for_every_system(tmp_path):
    whole, sample = (met_lab.inputs("toy", test_sample=count) for count in (None, 20))
    assert len(sample) == 20 and set(sample) < set(whole)
    scores = []
    for sources in (whole, sample):
        (path := tmp_path / "outputs.txt").write_text("\n".join(map(str.upper, sources)))
        scores.append(met_lab.score(path, data="toy", plain=True, test_sample=20))
    assert [(score.correct, score.total) for score in scores] == [(20, 20)] * 2
    assert "|sample:20-of-360|" in scores[0].signature
    assert len(run("met inputs toy --test-sample 20").stdout.splitlines()) == 20


def test_tuning_a_prompt_samples_dev_and_tells_of_cut_replies(server, tmp_path):
    server.faults = {"always": {"finish": "length"}}
    files = {"train": FILES["train"], "valid": FILES["test"], "test_sample": 3}
    options = {"model": "prompted", "pretrained": "m", "endpoint": server.address, **files}
    found = met_lab.tune(tries={"shots": [1, 2]}, out=tmp_path, **options)
    assert len(server.prompts) == 6 and "3 of 3 replies were cut off" in str(found)


def test_two_metrics_never_share_a_column_or_a_comparison(tmp_path):
    (path := tmp_path / "outputs.txt").write_text("\n".join(TEST.values()))
    scores = []
    for metric in ("exact_match", "semantic_match"):
        data = met_lab.prepare(metric=metric, out=tmp_path / metric, **FILES)
        scores.append(met_lab.score(path, data=data, plain=True, out=tmp_path, name=metric))
    assert len(met_lab.report(scores).rows) == 2
    with pytest.raises(InputError, match="cannot share a column"):
        met_lab.report(scores, paper=True)
    with pytest.raises(InputError, match="A is judged by exact_match and B by semantic_match"):
        met_lab.compare(*scores)
