"""A prompted run, and the faults of its server, which is a mock."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import met_lab
from data_prep.base import notices
from data_prep.preparation.folder import PreparedFolder
from met_lab import InputError
from met_lab.prompting.answering import answer
from met_lab.prompting.replies import read_replies
from met_lab.prompting.settings import Settings
from met_lab.prompting.summary import read_summary
from tests.helpers import SAMPLES, TINY, files_in, planned, run

pytest.importorskip("openai")

FILES = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid", "test")}
TEST = {" ".join(p.source): " ".join(p.target) for p in PreparedFolder(TINY).pairs("test")}
RIGHT = PreparedFolder(TINY).lines("test", "tgt")
KEY = "sk-not-to-be-stored"


class Handler(BaseHTTPRequestHandler):
    """`faults` are by the number of the request, not counting the probes of the context length."""

    def log_message(self, *_):
        pass

    def send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def do_GET(self):
        if self.path == "/":
            self.send(200, self.server.greeting)
            return
        self.send(200, {"data": [{"id": "m", "max_model_len": self.server.context_length}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, server = request["messages"][0]["content"], self.server
        fault = server.faults.get("always", {})
        for name, message in fault.get("refuses", {}).items():
            if name in request:
                self.send(400, {"detail": message.format(request)})
                return
        server.paths.append(self.path)
        if not prompt.startswith("word word"):
            server.prompts.append(prompt)
            fault = server.faults.get(len(server.prompts), fault)
        source = re.findall("Input: (.*)", prompt)[-1]
        message = {"content": fault.get("content", f"Output: {TEST[source]}")}
        usage = {"prompt_tokens": min(len(prompt), fault.get("window", 9999))}
        choice = {"message": message, "finish_reason": fault.get("finish", "stop")}
        usage |= {"completion_tokens": 7}
        body = {"model": fault.get("model", "m"), "choices": [choice], "usage": usage}
        if self.path == "/api/chat":
            server.options = request["options"]
            body = {"model": "m", "message": message, "done": True, "done_reason": "stop"}
            body |= {"prompt_eval_count": usage["prompt_tokens"], "eval_count": 7}
        refusal = {"error": {"message": f"wrong key: {self.headers['Authorization']}"}}
        body = refusal if "status" in fault else fault.get("body", body)
        self.send(fault.get("status", 200), body)


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.prompts, server.faults, server.context_length = [], {}, None
        server.paths, server.waits, server.greeting = [], [], ""
        clock = SimpleNamespace(sleep=server.waits.append)
        monkeypatch.setattr("met_lab.prompting.server.time", clock)
        monkeypatch.setenv(notices.VARIABLE, str(tmp_path / "notices"))
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def ask(server, out, **settings):
    given = {"pretrained": "m", "endpoint": server.address, "shots": 2} | settings
    answer(PreparedFolder(TINY), Settings(**given), 1, 1, out)
    return (out / "answers.txt").read_text().splitlines()


def said(out):
    found = notices.read_notices(out / "notices")
    return " ".join(notice.text for notice in found if notice.weight == "changes the reading")


def test_a_failure_is_no_wrong_answer_and_nothing_is_asked_twice(server, tmp_path):
    server.faults = {2: {"status": 429}, 3: {"status": 500}, 7: {"status": 401}}
    with pytest.raises(InputError, match=r"wrong key: Bearer \[key\]"):
        ask(server, tmp_path)
    assert not (tmp_path / "answers.txt").exists()
    answered = set(read_replies(tmp_path))
    with (tmp_path / "replies.jsonl").open("a") as file:
        file.write('{"prompt": "cut by a ki')
    assert ask(server, tmp_path) == RIGHT
    assert len(answered) == 4 and answered.isdisjoint(server.prompts[7:])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": {"choices": []}}, "IndexError"),
        ({"window": 5}, "cut a prompt, of which it read 5 tokens"),
        ({"window": 200}, "cut a prompt, of which it read 200 tokens"),
        ({"body": {"error": {"message": "overloaded"}}}, "overloaded"),
        ({"finish": "abort"}, "gave up"),
        ({"status": 503}, "503"),
    ],
)
def test_a_server_that_cannot_answer_stops_the_run(server, tmp_path, fault, cause):
    server.faults = {"always": fault}
    with pytest.raises(InputError, match=cause):
        ask(server, tmp_path)
    assert len(set(server.prompts)) == 1 and not read_replies(tmp_path)


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [({"body": '{"choi'}, 15.5), ({"body": {"error": "busy"}}, 15.5), ({"status": 429}, 124)],
)
def test_a_passing_failure_is_tried_five_more_times(server, tmp_path, fault, seconds):
    server.faults = dict.fromkeys(range(1, 6), fault)
    assert ask(server, tmp_path) == RIGHT and sum(server.waits) == seconds


def test_a_context_must_hold_the_reply_too_and_takes_few_requests_to_check(server, tmp_path):
    assert ask(server, tmp_path) == RIGHT and len(server.paths) == len(server.prompts) + 1
    longest = len(server.prompts[0])
    server.faults = {"always": {"window": longest + 7}}
    assert ask(server, tmp_path / "fits") == RIGHT
    server.faults = {"always": {"window": longest + 6}}
    with pytest.raises(InputError, match="cut a prompt"):
        ask(server, tmp_path / "too long")


@pytest.mark.parametrize(
    ("refuses", "kept"),
    [
        ({}, "temperature max_tokens frequency presence repeat repetition"),
        ({"repeat_penalty": "bad request"}, "temperature max_tokens"),
        ({"repeat_penalty": "an extra field in {}"}, "temperature max_tokens"),
        (
            {
                "max_tokens": "use max_completion_tokens",
                "temperature": "temperature can only be 1",
                "repeat_penalty": "unknown: repeat_penalty, repetition_penalty",
            },
            "max_completion_tokens frequency presence",
        ),
    ],
)
def test_only_refused_parameters_are_left_out(server, tmp_path, refuses, kept):
    server.faults = {"always": {"refuses": refuses}}
    assert ask(server, tmp_path) == RIGHT
    used = read_summary(tmp_path).parameters
    assert {name.removesuffix("_penalty") for name in used} == set(kept.split())
    assert ("refused a temperature of 0" in said(tmp_path)) == ("temperature" in refuses)


def test_ollama_is_asked_through_the_interface_that_turns_its_penalty_off(server, tmp_path):
    server.greeting = "Ollama is running"
    assert ask(server, tmp_path, max_new_tokens=9) == RIGHT and not said(tmp_path)
    assert {("repeat_penalty", 1), ("temperature", 0), ("num_predict", 9)} < server.options.items()


def test_odd_replies_are_read_and_counted(server, tmp_path):
    parts = [{"type": "thinking", "thinking": "no"}, {"type": "text", "text": "half \ud83d"}]
    server.faults = {
        1: {"content": parts},
        2: {"content": None},
        3: {"content": f"I would say {' or '.join(RIGHT)}"},
        4: {"content": f"your key is {KEY}", "model": "other"},
        5: {"finish": None},
    }
    assert {"half ?", "", "your key is [key]"} < set(ask(server, tmp_path))
    summary = read_summary(tmp_path)
    assert (summary.replies_empty, summary.wrong_with_reference, summary.replies_cut) == (1, 1, 0)
    assert "1 were empty, and 1 count as wrong but contain" in said(tmp_path)
    assert "asked for m, and answered as m and other" in said(tmp_path)
    assert not any(KEY.encode() in content for content in files_in(tmp_path).values())


def test_a_key_in_the_address_is_never_stored(server, tmp_path):
    with pytest.raises(InputError, match=r"write \{key\}"):
        Settings.of({"--pretrained": "m", "--endpoint": f"{server.address}/{KEY}"})
    server.faults = {2: {"status": 404}}
    with pytest.raises(InputError, match=r"v1/\{key\} failed"):
        ask(server, tmp_path, endpoint=server.address + "/{key}")
    assert set(server.paths) == {f"/v1/{KEY}/chat/completions"}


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
    assert prompted.spec.hyperparameters == {
        "--shots": 3,
        "--retrieve": "bm25",
        "--pretrained": "m",
    }
    assert [run.spec.hyperparameters.keys() & {"--shots", "--lr"} for run in trained] == [
        {"--lr"}
    ] * 2
    assert [run.name for run in (*trained, prompted)] == ["LSTM", "LSTM + MET", "m, prompted"]
    with pytest.raises(InputError, match="--method met needs a model that trains"):
        planned("toy", model="prompted", pretrained="m", method="met")


def test_a_run_keeps_its_template_replies_and_tokens_but_not_the_key(server, tmp_path):
    server.faults = {2: {"finish": "length", "content": "WA"}}
    (template := tmp_path / "mine.txt").write_text("{{ examples[0].output }}\nInput: {{ input }}")
    options = {"model": "prompted", "pretrained": "m", "endpoint": server.address, **FILES}
    options |= {"prompt": template, "test_sample": 5, "out": tmp_path / "out"}
    (result,) = met_lab.run(**options)
    assert (result.correct, result.total, result.conditions["sample"]) == (4, 5, "5-of-15")
    stored = result.prompting
    assert (stored.template, stored.replies_cut) == (template.read_text(), 1)
    assert (stored.prompt_tokens, stored.reply_tokens) == (len("".join(server.prompts)), 35)
    table = met_lab.report(result, paper=True, notes="full").render("md")
    assert "1 of 5 replies were cut off" in table and "was not audited" in table
    assert "(a sample of 5)" in table
    assert not any(KEY.encode() in content for content in files_in(tmp_path).values())
    assert met_lab.run(**options)[0].exact_match == 80 and len(server.prompts) == 5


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
