"""Answering a prepared folder's test set."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.notices import notify
from data_prep.base.pairs import Pair
from data_prep.benchmarks import find_target_format
from data_prep.preparation.folder import PreparedFolder
from met_lab.prompting.endpoint import Endpoint
from met_lab.prompting.examples import Examples
from met_lab.prompting.local import LocalModel
from met_lab.prompting.replies import ANSWERS, Reply, keep_reply, read_replies, rewrite_replies
from met_lab.prompting.settings import Settings
from met_lab.prompting.summary import SUMMARY, contains, notices, summarize
from met_lab.prompting.text import Template, answer_in, wrappings_for

# The default cap on a reply, by the words of the longest training target.
_TOKENS_TO_A_WORD, _FEWEST_NEW_TOKENS = 4, 128


def _check_lengths(model: Endpoint | LocalModel, prompts: Sequence[str], new_tokens: int) -> None:
    longest = max(map(model.count_tokens, prompts))
    if model.context_length and longest + new_tokens > model.context_length:
        raise InputError(
            f"the longest prompt has {longest:,} tokens or more and its reply up to "
            f"{new_tokens:,}, but the model takes {model.context_length:,}; "
            "lower --shots or --max-new-tokens"
        )


def _ask_all(model: Endpoint | LocalModel, prompts: Sequence[str], out: Path) -> None:
    """Keep a reply to each prompt. After a failure, only the requests under way are finished."""
    lock, failed = threading.Lock(), threading.Event()

    def ask(batch: Sequence[str]) -> None:
        if failed.is_set():
            return
        try:
            for reply in model.ask(batch):
                with lock:
                    keep_reply(out, reply)
        except Exception:
            failed.set()
            raise

    # The longest goes first and alone, so that a server refuses it before any other is paid for.
    longest, *others = sorted(prompts, key=len, reverse=True)
    ask([longest])
    size = model.batch_size(longest)
    with ThreadPoolExecutor(model.requests_at_once) as pool:
        list(pool.map(ask, (others[at : at + size] for at in range(0, len(others), size))))


def _replies_to(
    prompts: Sequence[str], train: Sequence[Pair], settings: Settings, threads: int, out: Path
) -> list[Reply]:
    """Return each prompt's reply. The model is asked only for those that `out` lacks."""
    kept = read_replies(out)
    rewrite_replies(out, list(kept.values()))
    if missing := [prompt for prompt in dict.fromkeys(prompts) if prompt not in kept]:
        usual = _TOKENS_TO_A_WORD * max(len(pair.target) for pair in train)
        new_tokens = settings.max_new_tokens or max(usual, _FEWEST_NEW_TOKENS)
        model: Endpoint | LocalModel
        if settings.endpoint:
            model = Endpoint(settings, new_tokens, threads)
        else:
            model = LocalModel(settings, new_tokens)
        _check_lengths(model, missing, new_tokens)
        _ask_all(model, missing, out)
        kept = read_replies(out)
    return [kept[prompt] for prompt in prompts]


def answer(folder: PreparedFolder, settings: Settings, seed: int, threads: int, out: Path) -> None:
    """Write the replies, their summary, and their answers as `met score --plain` takes them."""
    benchmark = folder.manifest.benchmark
    settings.check_may_send(benchmark)
    train, test = folder.pairs("train"), folder.pairs("test")
    examples = Examples(train, settings.retrieve, settings.shots, seed)
    template = Template(settings.prompt)
    prompts = [template.prompt(examples.for_input(pair.source), pair.source) for pair in test]
    replies = _replies_to(prompts, train, settings, threads, out)

    target_format = find_target_format(folder.manifest.target_format, benchmark)
    wrappings = wrappings_for(pair.target for pair in train)
    lines = []
    empty = wrong_with_reference = 0
    for reply, pair in zip(replies, test, strict=True):
        text = answer_in(reply.reply, " ".join(pair.source), reply.prompt, wrappings)
        output = tuple(text.split())
        lines.append(" ".join(target_format.decode(output, pair.source)) + "\n")
        is_wrong = target_format.units(output) != target_format.units(pair.target)
        wrong_with_reference += is_wrong and contains(reply.reply, " ".join(pair.target))
        empty += not output
    summary = summarize(template.text, replies, empty, wrong_with_reference)
    for notice in notices(summary, settings, len(test)):
        notify(notice)
    storage.write_whole(out / SUMMARY, summary.model_dump_json())
    storage.write_whole(out / ANSWERS, "".join(lines))
