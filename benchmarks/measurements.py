"""Each measurement, as the lines of a Markdown table."""

import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.cases import CASES, COGS, MLE, OURS, SCAN, STOCK_TRANSFORMER
from benchmarks.matrix_work import flops_per_target_token, matrix_rate
from benchmarks.timing import Updates, fairseq, run_timed, time_updates
from met_lab.execution.processes import core_count
from met_torch.device import has_bf16

_CRITERIONS = ("met", "met_meta", "maml")
_COUNTED = (
    *(("met_transformer", criterion) for criterion in ("MLE", "met", "met_meta")),
    ("met_lstm", "met"),
    ("embedding_attention_lstm", "met"),
)
_TRIED_TWICE = ("stock", "MLE", "met")
_GREEDY = "--beam 1 --batch-size 128 --quiet --required-batch-size-multiple 1"
_TRANSLATED = r"Translated .* \(([\d,]+) tokens\) .* ([\d.]+) tokens/s"
_OUTPUT_LENGTHS = (60, 240)


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _heading(*cells: str) -> str:
    return f"{_row(*cells)}\n{_row(*['---'] * len(cells))}"


def _updates_row(case: str, what: str, timed: Updates, ratio: str = "") -> str:
    speed = f"{timed.seconds_each:.3f}", f"{timed.tokens_per_second:,.0f}"
    return _row(case, what, *speed, f"{timed.peak_gb:.1f}", ratio)


def training(work: Path, updates: int) -> Iterator[str]:
    rate, scratch = matrix_rate(), work / "unused"
    yield f"Matrix rate: {rate / 1e9:.0f} GFLOP/s\n"
    yield _heading("data, model", "criterion", "s/update", "tokens/s", "peak GB", "ratio")
    for case in CASES:
        data, trained = case.data(work), ("--finetune-from-model", case.checkpoint(work))
        ours = f"{OURS} --arch {case.arch}"
        tries: dict[str, tuple] = {"MLE": (f"{ours} {MLE}", updates, scratch, *trained)}
        for criterion in _CRITERIONS:
            tries[criterion] = f"{ours} --criterion {criterion}", updates, scratch, *trained
        if has_bf16(False):
            for name in ("MLE", "met"):
                tries[f"{name}, bf16"] = f"{tries[name][0]} --met-bf16", *tries[name][1:]
        if case.stock:
            # Length-sorted batches differ widely, so they need a larger sample.
            tries["stock"] = f"{case.stock} {MLE} --use-old-adam", 3 * updates, scratch
        # A shared machine's speed drifts, so those with close targets get the better of two tries.
        best: dict[str, Updates] = {}
        for name in [*tries, *(name for name in tries if name in _TRIED_TWICE)]:
            timed = time_updates(data, *tries[name])
            best[name] = min(timed, best.get(name, timed))

        mle = best["MLE"]
        used = mle.tokens_per_second * flops_per_target_token(case.checkpoint(work), data) / rate
        ratio = f"{used:.0%} of the matrix rate"
        if stock := best.get("stock"):
            yield _updates_row(case.name, "stock fairseq", stock)
            ratio = f"{mle.tokens_per_second / stock.tokens_per_second:.2f} x stock; {ratio}"
        yield _updates_row(case.name, f"MLE (loss {mle.loss:.1f} bits)", mle, ratio)
        for name in (name for name in best if name not in ("MLE", "stock")):
            ratio = f"{best[name].seconds_each / mle.seconds_each:.2f} MLE updates"
            if stock and name not in _CRITERIONS[1:]:
                ratio = (
                    f"{best[name].tokens_per_second / stock.tokens_per_second:.2f} x stock; {ratio}"
                )
            yield _updates_row(case.name, f"`{name}`", best[name], ratio)


def operations(work: Path, updates: int) -> Iterator[str]:
    yield _heading("128 rows of COGS", "operations", "waits of ours", "of fairseq's")
    for arch, criterion in _COUNTED:
        flags = MLE if criterion == "MLE" else f"--criterion {criterion}"
        # Widths change no count.
        flags += " --embed-dim 8 --" + ("ffn-dim 8" if "transformer" in arch else "hidden-dim 8")
        words = [COGS.data(work), "--arch", arch, *flags.split()]
        timed = run_timed([sys.executable, "-m", "benchmarks.operations", *words])
        launched, ours, waits, longest = map(int, timed.last("^counted (.*)")[1][1].split())
        yield _row(f"`{arch}`, `{criterion}`", f"{launched:,}", ours, waits - ours)
    yield f"\nThe batch's longest target has {longest} tokens."


def tricks(work: Path, updates: int) -> Iterator[str]:
    yield _heading("on one thread", "model", "time without it")
    timed = run_timed(
        [sys.executable, "-m", "benchmarks.tricks", SCAN.data(work), COGS.data(work)], threads=1
    )
    for _, line in timed.lines:
        if line.startswith("trick "):
            name, arch, ratio = line.removeprefix("trick ").split("\t")
            yield _row(name, f"`{arch}`", f"{ratio.strip()} x")


def _decoded(data: Path, checkpoint: Path, flags: str) -> tuple[int, float]:
    """Tokens, and tokens a second, by fairseq-generate's own clock."""
    command = fairseq("fairseq-generate", data, f"{_GREEDY} {flags}", "--path", checkpoint)
    _, match = run_timed(command).last(_TRANSLATED)
    return int(match[1].replace(",", "")), float(match[2])


def decoding(work: Path, updates: int) -> Iterator[str]:
    data, ours = COGS.data(work), COGS.checkpoint(work)
    stock = work / "stock" / "checkpoint_last.pt"
    if not stock.exists():
        flags = f"{STOCK_TRANSFORMER} --optimizer adam --batch-size 8 --max-update 1"
        flags += " --disable-validation --distributed-world-size 1"
        run_timed(fairseq("fairseq-train", data, flags, "--save-dir", stock.parent))
    yield _heading("greedy decoding of COGS", "tokens/s", "stock tokens/s", "ratio")
    speeds = []
    for length in _OUTPUT_LENGTHS:
        # Outputs of a forced length make the two models do the same work; a shard keeps it short.
        flags = f"--gen-subset valid --min-len {length} --max-len-b {length}"
        flags += " --distributed-world-size 8"
        speeds.append(_decoded(data, ours, f"{OURS} {flags}")[1])
        theirs = _decoded(data, stock, flags)[1]
        ratio = f"{speeds[-1] / theirs:.2f} x stock"
        yield _row(f"outputs of {length} tokens", f"{speeds[-1]:,.0f}", f"{theirs:,.0f}", ratio)
    longer = _OUTPUT_LENGTHS[1] // _OUTPUT_LENGTHS[0]
    dearer = speeds[0] / speeds[1]
    yield f"\nWith a prefix {longer} times as long, a step costs {dearer:.2f} times as much.\n"

    yield _heading("dev set", "validation, s", "greedy decoding, s", "ratio")
    for case in (COGS, SCAN):
        data, checkpoint = case.data(work), case.checkpoint(work)
        tokens, speed = _decoded(data, checkpoint, f"{OURS} --gen-subset valid")
        command = fairseq(
            "fairseq-validate", data, f"{OURS} --batch-size 128", "--path", checkpoint
        )
        timed = run_timed(command)
        seconds = timed.last("valid_exact_match")[0] - timed.last(r"\d examples")[0]
        ratio = f"{tokens / speed / seconds:.1f} x"
        yield _row(case.name, f"{seconds:.1f}", f"{tokens / speed:.1f}", ratio)


def overhead(work: Path, updates: int) -> Iterator[str]:
    yield _heading("small model, `met`, 64 sentences, one thread", "time outside the model")
    for arch in dict.fromkeys(case.arch for case in CASES):
        flags = f"--task timed --arch {arch}_small --criterion met --optimizer adam --lr 1e-3"
        flags += f" --clip-norm 5 --batch-size 64 --max-update {12 + 12 * updates} --no-save"
        flags += " --disable-validation --distributed-world-size 1"
        _, *arguments = fairseq("", SCAN.data(work), flags, "--save-dir", work / "unused")
        timed = run_timed([sys.executable, "-m", "benchmarks.overhead", *arguments], threads=1)
        yield _row(f"`{arch}_small`", f"{float(timed.last('^overhead (.*)')[1][1]):.0%}")


def commands(work: Path, updates: int) -> Iterator[str]:
    yield _heading("command", "seconds")
    out = work / "augmented"
    shutil.rmtree(out, ignore_errors=True)
    timed = run_timed(["met", "prepare", "scan/jump", "--augment", "prim2primx", "--out", out])
    yield _row("`met prepare scan/jump --augment prim2primx`", f"{timed.seconds:.1f}")
    ours = timed.last("^prepared")[0] - timed.last("binarizing")[0]
    flags = [
        "-s",
        "src",
        "-t",
        "tgt",
        "--trainpref",
        out / "text/train",
        "--destdir",
        out / "stock",
    ]
    theirs = run_timed(["fairseq-preprocess", *flags, "--workers", core_count()]).seconds
    yield _row("of that, binarizing", f"{ours:.1f}")
    yield _row("the same with `fairseq-preprocess`", f"{theirs:.1f} ({theirs / ours:.0f} x)")
    output = work / "one-row.txt"
    output.write_text("S-0\ta\nT-0\tA\nH-0\t0\tA\nGenerate test with beam=1: BLEU4 = 0\n")
    for name, arguments in (("--help", []), ("score", [output])):
        seconds = median(run_timed(["met", name, *arguments]).seconds for _ in range(5))
        yield _row(
            f"`met {name}` on one example" if arguments else f"`met {name}`", f"{seconds:.2f}"
        )


def _large_vocabulary(words: int) -> list[str]:
    """Word-for-word pairs of ten words each, with Zipf's frequencies and every word seen twice."""
    rng = random.Random(0)
    weights = [1 / rank for rank in range(1, words + 1)]
    text = [*range(words), *range(words), *rng.choices(range(words), weights, k=8 * words)]
    rng.shuffle(text)
    rows = (text[start : start + 10] for start in range(0, len(text), 10))
    return ["\t".join(" ".join(f"{side}{n}" for n in row) for side in "wW") for row in rows]


def scaling(work: Path, updates: int) -> Iterator[str]:
    """`met prepare` on a user's own files."""
    sides = (
        (COGS.data(work) / f"text/train.{side}").read_text().splitlines() for side in ("src", "tgt")
    )
    cogs = ["\t".join(pair) for pair in zip(*sides, strict=True)]
    inputs = {
        "COGS": cogs,
        # A first word of its own keeps each copy's rows distinct.
        "10 times COGS": [f"copy{number} {row}" for number in range(10) for row in cogs],
        "COGS, 10 times as long": [
            "\t".join(
                map(" ".join, zip(*(row.split("\t") for row in cogs[at : at + 10]), strict=True))
            )
            for at in range(len(cogs))
        ],
        "a vocabulary of 50,000": _large_vocabulary(50_000),
    }
    yield _heading("`met prepare --train`", "rows", "seconds", "peak GB")
    train, test, out = work / "train.tsv", work / "test.tsv", work / "scaling"
    for name, rows in inputs.items():
        train.write_text("\n".join(["source\ttarget", *rows]))
        test.write_text("\n".join(["source\ttarget", *rows[::10]]))
        timed = run_timed(
            ["met", "prepare", "--train", train, "--test", test, "--out", out, "--force"]
        )
        yield _row(name, f"{len(rows):,}", f"{timed.seconds:.1f}", f"{timed.peak_gb:.2f}")
