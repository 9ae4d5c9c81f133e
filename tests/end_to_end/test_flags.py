"""Every flag of the stock commands works, or is named in one line before work starts."""

import re
import shlex
import shutil
import sys

import pytest
from fairseq import options
from fairseq.criterions import CRITERION_REGISTRY
from fairseq.tasks.translation import TranslationTask

from tests.end_to_end.flag_table import ACCEPTED, REFUSED, WITHOUT_EFFECT
from tests.end_to_end.forked import MAINS, forked
from tests.helpers import FORMAT_1, OUR_MODELS, TINY, words

NOTICE = r"(?m)^data_prep\.base\.notices \| (?!\d+ outputs were cut).*"

pytestmark = pytest.mark.end_to_end

PARSERS = {
    "train": options.get_training_parser,
    "validate": options.get_validation_parser,
    "generate": options.get_generation_parser,
    "interactive": options.get_interactive_generation_parser,
}
USUAL = {
    "train": "--task scan --arch met_transformer_small --criterion met --optimizer adam --lr 1e-3 "
    "--batch-size 16 --max-update 2 --num-workers 0 --log-format simple "
    "--ignore-unused-valid-subsets",
    "validate": "--path {model} --batch-size 16 --num-workers 0 --log-format simple",
    "generate": "--path {model} --num-workers 0",
    "interactive": "--path {model} --input {input}",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flags")
    data = shutil.copytree(TINY, folder / "data")
    for path in [*data.glob("train.*"), *data.glob("valid.*")]:
        shutil.copy(path, data / path.name.replace(".", "1.", 1))
    (data / "text/train.align").write_text("0-0\n" * 77)
    flags = "-s src -t tgt --trainpref text/train --align-suffix align --destdir ../aligned"
    forked("preprocess", flags, cwd=data)
    for path in [*data.glob("train.*"), *(folder / "aligned").glob("train.align.*")]:
        shutil.copy(path, data / path.name.replace("train", "aligned"))
    (folder / "input").write_text("walk twice\tRUN\n")
    paths = {"data": data, "model": FORMAT_1 / "met_lstm.pt", "input": folder / "input"}
    return {name: shlex.quote(str(path)) for name, path in paths.items()}


@pytest.fixture
def call(files, tmp_path):
    def call(command, flags, **settings):
        line = f"{{data}} {USUAL[command]} {flags}".format(lstm=OUR_MODELS["met_lstm"], **files)
        return forked(command, line, cwd=tmp_path, **settings)

    return call


def short(value):
    return value[:40]


def flags_in(text):
    return [word for word in words(text) if word.startswith("--")]


def test_the_table_holds_every_flag():
    listed = {flag for row in ACCEPTED + WITHOUT_EFFECT + REFUSED for flag in flags_in(row[1])}
    listed |= {flag for usual in USUAL.values() for flag in flags_in(usual)}
    for make_parser in PARSERS.values():
        TranslationTask.add_args(parser := make_parser())
        offered = {a.option_strings[0] for a in parser._actions if a.option_strings}
        # Only fairseq-fixed has --debug-param-names, which adds to one error's message.
        assert offered - listed <= {"-h", "--user-dir", "--debug-param-names"}
    assert PARSERS.keys() <= MAINS.keys()


@pytest.mark.parametrize(("command", "flags", "sign"), ACCEPTED, ids=short)
def test_it_runs_to_its_end_without_a_warning(call, command, flags, sign):
    output = call(command, flags).output
    assert not re.findall(NOTICE, output)
    assert re.search(sign, output), output[-900:]


def hide_optional_packages():
    names = "torch_xla fairscale iopath aim wandb azureml tensorboard tensorboardX"
    sys.modules.update(dict.fromkeys(names.split()))


def stop_after_parsing():
    hide_optional_packages()
    parse = options.parse_args_and_arch
    options.parse_args_and_arch = lambda *args, **more: sys.exit(not parse(*args, **more))


@pytest.mark.parametrize(("command", "flags"), WITHOUT_EFFECT, ids=short)
def test_a_flag_without_effect_is_named(call, command, flags):
    output = call(command, flags, before=stop_after_parsing).output
    named = re.findall(r"--[\w-]+", " ".join(re.findall(NOTICE, output)))
    assert set(flags_in(flags)) <= set(named)


@pytest.mark.parametrize(("command", "flags", "cause"), REFUSED, ids=short)
def test_it_is_refused_in_one_line(call, command, flags, cause):
    done = call(command, flags, check=False, before=hide_optional_packages)
    last_line = done.output.splitlines()[-1]
    assert (done.returncode, "Traceback" in done.output) == (1, False), done.output[-900:]
    assert last_line.startswith("error: ") and cause in last_line
    assert "end of epoch" not in done.output


def test_every_other_stock_criterion_is_refused():
    working = {name for _, flags, _ in ACCEPTED for name in re.findall(r"--criterion (\w+)", flags)}
    stock = {name for name, kind in CRITERION_REGISTRY.items() if "fairseq." in kind.__module__}
    for name in stock - working:
        with pytest.raises(SystemExit) as stop:
            arguments = words(TINY, USUAL["train"], "--criterion", name)
            options.parse_args_and_arch(options.get_training_parser(), arguments)
        # Status 2 is argparse's own refusal, of a criterion that lacks its required flags.
        assert stop.value.code == 2 or "another kind of task" in stop.value.code
