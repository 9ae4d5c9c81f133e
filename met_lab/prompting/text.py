"""From examples and an input to a prompt, and from a reply to its answer."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import jinja2
from jinja2 import meta
from jinja2.sandbox import SandboxedEnvironment

from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair, Sentence
from data_prep.readers.text import read_lines

DEFAULT_TEMPLATE = Path(__file__).with_name("prompt.jinja")
# Some chat templates write the opening mark themselves. The last two forms are gpt-oss's.
_THINKING = re.compile(
    r"(?s)^.*(</think(ing)?>|\[/THINK\]|assistantfinal|<\|channel\|>final<\|message\|>)"
    r"|(<think(ing)?>|\[THINK\]).*"
)
_CODE_BLOCK = re.compile(r"(?s)```(?:[\w+-]*\n)?(.*?)(?:```|\Z)")
_ANSWER_LABEL = re.compile(r"(?i)[*# ]*(?:the )?(?:final )?answer(?: is)?(?:\*\*:|:\*\*|:)(.*)")
# What a model may put around its answer. Each matches a whole line, and captures what remains.
WRAPPINGS = (
    _ANSWER_LABEL,
    re.compile(r"(?i)[\w ,.!']{0,60}\b(?:output|answer|translation|result)\b[\w ]{0,40}\b: (.+)"),
    re.compile(r".*\S:(?:\*\*)?()"),  # A line that only announces the answer.
    re.compile(r"\*\*(.+)\*\*\.?"),
    re.compile(r"(?:[\w ,.!']{1,80} is:? )?`([^`]*)`\.?"),
    re.compile(r"<answer>(.*)</answer>"),
)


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
    """Match the usual label or the prompt's own, which `ending` follows. It may be in bold."""
    own = re.findall(rf"(?m)^(\w[\w ]*):{ending}", prompt)[-1:]
    names = "|".join([usual, *own])
    return re.compile(rf"(?i)^(\*\*|__)?(?:{names})(?(1)(\1:|:\1)|:)")


def wrappings_for(targets: Iterable[Sentence]) -> list[re.Pattern[str]]:
    """Return the wrappings that no training target has. The others may belong to an answer."""
    texts = {" ".join(target) for target in targets}
    return [wrapping for wrapping in WRAPPINGS if not any(map(wrapping.fullmatch, texts))]


def _unwrapped(line: str, wrappings: Sequence[re.Pattern[str]]) -> str:
    for wrapping in wrappings:
        if match := wrapping.fullmatch(line):
            line = match[1].strip()
    return line


def answer_in(
    reply: str, source: str, prompt: str = "", wrappings: Sequence[re.Pattern[str]] = WRAPPINGS
) -> str:
    """Return the first code block after any reasoning, or else a labelled line, or the first.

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
    labelled = [at for at, line in enumerate(lines) if label.match(line)]
    if _ANSWER_LABEL in wrappings:
        labelled += [at for at, line in enumerate(lines) if _ANSWER_LABEL.match(line)]
    start = labelled[0] if labelled else 0
    answers = (_unwrapped(label.sub("", line).strip(), wrappings) for line in lines[start:])
    return " ".join(next(filter(None, answers), "").split())
