"""Hugging Face models: tiny random ones that need no network, and T5-small where it can be had."""

import shutil
from argparse import Namespace

import pytest
import torch
from fairseq import options, tasks

import met_lab
import met_plugin
from data_prep.base import hub
from data_prep.base.errors import InputError
from met_plugin.pretrained import loading
from met_plugin.pretrained.subwords import Subwords
from tests.end_to_end.forked import forked
from tests.helpers import PLUGIN, TINY, planned, words
from tests.met_plugin.building import batch_of, loss_and_gradient

transformers = pytest.importorskip("transformers")


@pytest.fixture(params=["t5", "bart", "t5gemma", "google-t5/t5-small"])
def name(request, saved):
    if "/" not in request.param:
        return str(saved[request.param])
    try:
        transformers.AutoConfig.from_pretrained(request.param)
    except OSError:
        pytest.skip("the model cannot be downloaded")
    return request.param


class Built:
    """In the order of fairseq's commands: the model comes before the data."""

    def __init__(self, name, flags="", task="met_translation", data=TINY):
        given = words(data, "--user-dir", PLUGIN, f"--task {task} --arch pretrained {flags}")
        args = options.parse_args_and_arch(
            options.get_training_parser(), [*given, "--pretrained", str(name)]
        )
        self.task = tasks.setup_task(args)
        self.model, self.criterion = self.task.build_model(args), self.task.build_criterion(args)
        for subset in ("train", "test"):
            self.task.load_dataset(subset)


def test_logits_and_greedy_outputs_are_those_of_transformers(name):
    built, rows = Built(name, task="translation"), [0, 1, 13, 14]
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    sample = batch_of(built.task, rows, "test")
    sources, targets = (
        [(TINY / f"text/test.{side}").read_text().splitlines()[row] for row in sample["id"]]
        for side in ("src", "tgt")
    )
    assert "walk quickly" in sources  # Training lacks its second word.
    inputs = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    assert torch.equal(sample["target"], inputs["labels"])
    real = inputs["labels"] != tokenizer.pad_token_id
    with torch.no_grad():
        logits = built.model.eval()(**sample["net_input"])[0]
        torch.testing.assert_close(logits[real], theirs(**inputs).logits[real], atol=1e-3, rtol=0)

    search = Namespace(beam=1, max_len_b=12)
    found = built.task.build_generator([built.model], search).generate([built.model], sample)
    del inputs["labels"]
    # fairseq's search never emits padding, nor an empty sentence.
    rules = {"suppress_tokens": [tokenizer.pad_token_id], "min_new_tokens": 1}
    expected = theirs.generate(**inputs, max_new_tokens=12, forced_eos_token_id=None, **rules)
    for (ours,), row in zip(found, expected, strict=True):
        tokens = ours["tokens"][:12].tolist()
        assert tokens == row[1 : len(tokens) + 1].tolist()


def test_every_training_word_comes_back_as_it_was(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    sentence = ["{", "left", "a<b", "</s>", "\ufb01n", "\u6c34", "walk", "~", "x"]
    subwords = Subwords(tokenizer, len(tokenizer) + 3, sentence)
    assert {"{", "</s>", "\u6c34"} <= set(subwords.new_words) and "left" not in subwords.new_words
    assert subwords.words(subwords.target(sentence)) == sentence
    assert subwords.words(subwords.target(["hop", "\u706b"])) == ["hop", "<unk>"]
    assert subwords.words([len(tokenizer) + 1]) == ["<unk>"]


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_new_tokens_change_no_old_logit_of_a_model_with_its_own_output_layer(saved, kind):
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(saved[kind]).eval()
    ids = torch.tensor([[7, 8, 9]])
    network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight))
    before = network(ids, decoder_input_ids=ids).logits
    loading.add_rows(network, (size := before.size(2)) + 2)
    torch.testing.assert_close(network(ids, decoder_input_ids=ids).logits[:, :, :size], before)
    assert network(ids * 0 + size, decoder_input_ids=ids * 0 + size).logits.size(2) == size + 2


def test_validation_accepts_the_right_text_in_unusual_subwords(saved, tmp_path):
    (path := tmp_path / "a.tsv").write_text("source\ttarget\na\tleft\nb\tleft b\nc\tleft\n")
    data = met_lab.prepare(train=path, valid=path, test=path, out=tmp_path / "data").path
    built = Built(saved["t5"], data=data)
    built.task.load_dataset("valid")
    tokenizer = transformers.AutoTokenizer.from_pretrained(saved["t5"])
    letters = torch.tensor(tokenizer.convert_tokens_to_ids([*"\u2581left", "</s>"]))
    sample, taught = (batch_of(built.task, range(3), "valid") for _ in range(2))
    assert len(letters) > sample["target"].size(1)
    taught["net_input"]["prev_output_tokens"] = letters.roll(1).repeat(3, 1)
    optimizer = torch.optim.Adam(built.model.parameters(), 0.02)
    for _ in range(40):
        optimizer.zero_grad()
        logits = built.model(**taught["net_input"])[0]
        torch.nn.functional.cross_entropy(logits.mT, letters.repeat(3, 1)).backward()
        optimizer.step()
    assert built.task.valid_step(sample, built.model, built.criterion)[2]["matches"] == 2


def test_negatives_replace_whole_words(saved):
    built = Built(saved["t5"], "--criterion met")
    sample = batch_of(built.task)
    seen = []
    built.model.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    loss_and_gradient(built, sample)
    known = built.task.source_dictionary
    positives, negatives = (
        [[known[at] for at in row if at >= known.nspecial] for row in rows.tolist()]
        for rows in seen
    )
    assert negatives
    for negative in negatives:
        alike = (row for row in positives if len(row) == len(negative))
        assert any(sum(map(str.__ne__, row, negative)) == 1 for row in alike)


@pytest.mark.parametrize("criterion", ["met_meta", "maml"])
def test_a_meta_gradient_is_the_slope_of_its_loss(saved, criterion):
    built = Built(saved["bart"], f"--criterion {criterion} --meta-lr 0.001 --met-loss min-word")
    built.model.double()
    sample, weights = batch_of(built.task, range(4)), list(built.model.parameters())
    _, gradient = loss_and_gradient(built, sample)
    start, losses = torch.nn.utils.parameters_to_vector(weights), []
    for step in (1e-6, -1e-6):
        torch.nn.utils.vector_to_parameters(start + step * gradient / gradient.norm(), weights)
        losses.append(loss_and_gradient(built, sample)[0])
    assert (losses[0] - losses[1]) / 2e-6 == pytest.approx(gradient.norm().item(), rel=1e-4)


def test_what_cannot_work_is_refused_in_one_line(saved, tmp_path, monkeypatch):
    transformers.BertConfig(architectures=["BertLMHeadModel"]).save_pretrained(tmp_path)
    transformers.T5ForConditionalGeneration(
        transformers.T5Config(vocab_size=900, d_model=8, d_ff=8, num_layers=1)
    ).save_pretrained(tmp_path / "bare")
    for name, flags, cause in (
        (tmp_path / "bare", "", "its tokenizer is missing"),
        (tmp_path / "absent", "", "is not a folder"),
        ("", "", "give --pretrained"),
        (tmp_path, "", "not an encoder-decoder"),
        (saved["mbart"], "", "give --pretrained-source-lang"),
        (saved["mbart"], "--pretrained-source-lang xx", "'xx' is no language"),
        (saved["t5"], "--pretrained-source-lang en_XX", "for a multilingual model"),
        (saved["t5"], "--max-target-positions 20", "target of .* leaves room for 20"),
        (saved["t5"], "--truncate-source", "cannot take --truncate-source"),
        (saved["rwkv"], "", "padding changes its outputs"),
    ):
        with pytest.raises(SystemExit, match=f"^error: .*{cause}.*$"):
            Built(name, flags)
    monkeypatch.setattr(hub, "find_spec", lambda name: None)
    with pytest.raises(SystemExit, match="needs the package transformers"):
        Built(saved["t5"])


def test_a_checkpoint_refuses_another_tokenizer(saved):
    with pytest.raises(SystemExit, match="other dictionaries"):
        Built(saved["t5"]).model.load_state_dict(Built(saved["bart"]).model.state_dict())


def test_only_the_pretrained_cells_of_a_grid_get_the_name(saved):
    runs = planned("toy", model=["lstm", "pretrained"], pretrained=saved["t5"])
    assert [list(run.identity.files) for run in runs] == [[], ["--pretrained"]]
    with pytest.raises(InputError, match="--pretrained needs --model pretrained"):
        planned("toy", model="lstm", pretrained=saved["t5"])


@pytest.mark.end_to_end
def test_the_stock_commands_need_no_task(saved, tmp_path):
    flags = "--arch pretrained --criterion met --optimizer adam --batch-size 8 --max-update 2"
    forked("train", TINY, flags, "--pretrained", saved["t5"], "--save-dir", tmp_path)
    path = "--path", tmp_path / "checkpoint_last.pt"
    done = forked("generate", TINY, *path, "--beam 2 --max-len-b 9 --scoring exact_match")
    (tmp_path / "out").write_text(done.output)
    assert "\twalk quickly\n" in done.output and "\tHOP\n" in done.output
    assert met_lab.score(tmp_path / "out", data=TINY).total == 15
    (tmp_path / "in").write_text("hop left\n")
    done = forked("interactive", TINY, *path, "--max-len-b 9 --input", tmp_path / "in")
    assert "S-0\thop left\n" in done.output
    assert "loss" in forked("validate", TINY, *path, "--batch-size 8").output
    done = forked("generate", TINY, *path, "--print-alignment", check=False)
    assert done.output.endswith("error: --arch pretrained cannot take --print-alignment\n")


@pytest.mark.end_to_end
def test_a_run_learns_what_the_tokenizer_cannot_write(saved, warm, tmp_path):
    rows = "source\ttarget\n" + "go left\t{ L }\ngo up\t{ U } <\n" * 8
    (tmp_path / "train.tsv").write_text(rows)
    (tmp_path / "test.tsv").write_text("source\ttarget\ngo left\t{ L }\ngo up\t{ U } <\ngo\t>\n")
    (result,) = met_lab.run(
        **{name: tmp_path / f"{name}.tsv" for name in ("train", "test")},
        dev_fraction=0,
        model="pretrained",
        pretrained=saved["t5"],
        flags="--max-update 60 --lr 0.02 --max-len-b 12",
        out=tmp_path / "out",
    )
    assert [row.correct for row in result.predictions()] == [True, True, False]
    assert "1 test targets hold a word that training lacks" in str(met_lab.report(result))
    with pytest.warns(UserWarning, match="mean nothing: >$"):
        assert met_plugin.load(result).predict(["go up", "hop >"])[0] == "{ U } <"


def test_mbart_gets_its_languages_and_its_start_token(saved):
    built = Built(saved["mbart"], "--pretrained-source-lang de_DE --pretrained-target-lang fr_XX")
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(saved["mbart"]).eval()
    languages = {"src_lang": "de_DE", "tgt_lang": "fr_XX"}
    tokenizer = transformers.AutoTokenizer.from_pretrained(saved["mbart"], **languages)
    source, target = ((TINY / f"text/test.{s}").read_text().splitlines()[0] for s in ("src", "tgt"))
    expected = theirs(**tokenizer(source, text_target=target, return_tensors="pt")).logits
    logits = built.model.eval()(**batch_of(built.task, [0], "test")["net_input"])[0]
    torch.testing.assert_close(logits, expected[:, :-1], atol=1e-4, rtol=0)


def test_t5_is_kept_from_fp16(saved):
    Built(saved["bart"]).model.half()
    with pytest.raises(SystemExit, match="T5 overflows in fp16"):
        Built(saved["t5"]).model.half()


def test_a_tokenizer_with_only_a_sentencepiece_file_loads(saved, tmp_path):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        input=[str(TINY / f"text/train.{side}") for side in ("src", "tgt")],
        model_prefix=str(tmp_path / "spiece"),
        vocab_size=45,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
    )
    for name in ("config.json", "model.safetensors"):
        shutil.copy(saved["t5"] / name, tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"extra_ids": 0}')
    subwords = Built(tmp_path).task.subwords
    assert not subwords.new_words and subwords.words(subwords.target(["walk"])) == ["walk"]


def test_the_kind_of_model_chooses_the_learning_rate(saved):
    def rate(kind, **flags):
        (run,) = planned("toy", model="pretrained", pretrained=saved[kind], flags=flags)
        return run.spec.hyperparameters["--lr"]

    assert (
        rate("t5") == 10 * rate("bart") == 10 * rate("gpt2") == rate("gpt2", **{"--lora-rank": 4})
    )


def test_a_wrong_kind_of_model_is_refused_before_any_data_is_prepared(saved, tmp_path):
    transformers.BertConfig(architectures=["BertForMaskedLM"]).save_pretrained(tmp_path)
    out = tmp_path / "out"
    for model, folder in (("pretrained", tmp_path), ("prompted", saved["t5"])):
        with pytest.raises(InputError, match="decoder-only"):
            met_lab.run("toy", model=model, pretrained=folder, out=out)
    assert not (out / "data").exists()


@pytest.mark.end_to_end
def test_a_target_of_over_1024_subwords_is_trained_and_decoded(saved, warm, tmp_path):
    (path := tmp_path / "a.tsv").write_text("source\ttarget\na\tb\nb\t" + "abcdefghij " * 100)
    flags = "--max-update 1 --max-len-b 3 --max-target-positions 2000"
    files = {"train": path, "valid": path, "test": path, "out": tmp_path / "out"}
    (result,) = met_lab.run(model="pretrained", pretrained=saved["t5"], flags=flags, **files)
    assert (result.total, result.options.generate["--max-target-positions"]) == (2, "2000")
    built = Built(saved["t5"], data=next(tmp_path.glob("out/data/*/")))
    assert built.task.max_positions()[1] > 1_100 and built.task.cfg.max_output_length > 1_100
