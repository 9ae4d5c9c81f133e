"""From examples and an input to a prompt, and from a reply to its answer."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
from jinja2 import meta
from jinja2.sandbox import SandboxedEnvironment

from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair, Sentence
from data_prep.readers.text import read_lines

DEFAULT_TEMPLATE = Path(__file__).with_name("prompt.jinja")
_THINKING = re.compile(r"(?s)^.*</think>|<think>.*")
_CODE_BLOCK = re.compile(r"(?s)```(?:[\w+-]*\n)?(.*?)(?:```|\Z)")


class Template:
    def __init__(self, path: Path | None) -> None:
        self._path = path or DEFAULT_TEMPLATE
        self.text = "\n".join(read_lines(self._path)).rstrip()
        environment = SandboxedEnvironment(trim_blocks=True, undefined=jinja2.StrictUndefined)
        try:
            self._template = environment.from_string(self.text)
            self.variables = meta.find_undeclared_variables(environment.parse(self.text))
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{self._path}, line {error.lineno}: {error.message}") from None
        if "input" not in self.variables:
            raise InputError(
                f"{self._path} lacks {{{{ input }}}}, so all prompts would be the same"
            )

    def prompt(self, examples: Sequence[Pair], source: Sentence) -> str:
        if examples and "examples" not in self.variables:
            raise InputError(f"{self._path} does not show the examples; then give --shots 0")
        shown = [{"input": " ".join(p.source), "output": " ".join(p.target)} for p in examples]
        try:
            return self._template.render(examples=shown, input=" ".join(source))
        except Exception as error:  # A template can raise anything.
            raise InputError(f"{self._path}: {error}") from None


def _label_pattern(prompt: str, ending: str, usual: str) -> re.Pattern[str]:
    """The usual label or the prompt's own, which `ending` follows. It may be in bold."""
    own = re.findall(rf"(?m)^(\w[\w ]*):{ending}", prompt)[-1:]
    names = "|".join([usual, *own])
    return re.compile(rf"(?i)^(\*\*|__)?(?:{names})(?(1)(\1:|:\1)|:)")


def answer_in(reply: str, source: str, prompt: str = "") -> str:
    """After any reasoning: the first code block, or labelled line, or else the first line.

    A model may repeat the input, which is passed over, or make up another, which ends the reply.
    """
    asking = _label_pattern(prompt, f" {re.escape(source)}$", "input")
    label = _label_pattern(prompt, r"\s*\Z", "output")
    lines = []
    for line in map(str.strip, _THINKING.sub("", reply).replace("\0", "\ufffd").splitlines()):
        if not asking.match(line):
            lines.append(line)
        elif asking.sub("", line).split() != source.split():
            break
    if block := _CODE_BLOCK.search("\n".join(lines)):
        return " ".join(label.sub("", block[1].strip()).split())
    start = next((at for at, line in enumerate(lines) if label.match(line)), 0)
    answer = next(filter(None, (label.sub("", line).strip() for line in lines[start:])), "")
    return " ".join(re.sub(r"^`([^`]*)`$", r"\1", answer).split())
