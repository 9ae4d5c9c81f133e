"""The `met` command. Each subcommand imports its heavy libraries only when it runs."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from data_prep import __version__, errors, storage
from data_prep.cli import prepare_command
from met_lab.sweep.command import run_command

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"met-plugin {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Compositional generalization experiments with stock fairseq."""


app.command("run")(run_command)
app.command("prepare")(prepare_command)


@app.command("score")
def _score(
    generate_output: Annotated[Path, typer.Argument(help="What fairseq-generate printed.")],
    data: Annotated[Path | None, typer.Option(help="The prepared folder it decoded.")] = None,
    subset: Annotated[str | None, typer.Option(help="If the output does not name it.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    brief: Annotated[bool, typer.Option("--brief", help="Only the exact match.")] = False,
) -> None:
    """Score the output of fairseq-generate by exact match."""
    from met_lab.scoring.score import describe, score_output

    score, _ = score_output(generate_output, data, subset, brief)
    for warning in score["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    print(json.dumps(score, indent=1) if as_json else "\n".join(describe(score)))


@app.command("report")
def _report(
    folders: Annotated[list[Path], typer.Argument(help="Folders that hold result.json files.")],
    report_format: Annotated[
        str | None, typer.Option("--format", help="md, latex, csv, json, html or svg.")
    ] = None,
    metric: Annotated[
        str, typer.Option(help="What to compare, such as dev_exact_match, bleu or by.kind.lexical.")
    ] = "exact_match",
    out: Annotated[Path | None, typer.Option(help="A file to write instead of printing.")] = None,
) -> None:
    """Compare finished runs: means, spread, significance and the published figures."""
    from met_lab.report.formats import FORMATS, print_report
    from met_lab.report.table import build_report, find_results

    if out and not report_format:
        report_format = {".tex": "latex"}.get(out.suffix, out.suffix[1:])
    render = None if report_format is None else errors.choose("format", report_format, FORMATS)
    report = build_report(find_results(folders), metric)
    if render is None:
        print_report(report)
    elif out:
        storage.write_whole(out, render(report))
    else:
        sys.stdout.write(render(report))


@app.command("attention")
def _attention(
    checkpoint: Annotated[Path, typer.Argument(help="A checkpoint file.")],
    sentence: Annotated[str, typer.Argument(help="A source sentence, in quotes.")],
    data: Annotated[Path | None, typer.Option(help="Its data folder, if that has moved.")] = None,
    out: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")] = Path("attention.png"),
) -> None:
    """Draw where a checkpoint attends while it decodes a sentence."""
    from met_lab.attention import IMAGE_FORMATS, draw_attention, find_attention

    errors.choose("image format", out.suffix[1:].lower(), dict.fromkeys(IMAGE_FORMATS))
    attention = find_attention(checkpoint, data, sentence)
    draw_attention(attention, out)
    print(f"{' '.join(attention.source[:-1])} -> {' '.join(attention.output[:-1])}\nwrote {out}")


@app.command("recipes")
def _recipes(
    name: Annotated[str | None, typer.Argument(help="A recipe, or `hyperparameters`.")] = None,
) -> None:
    """List the shipped recipes, or print one to copy and change."""
    from met_lab.sweep.hyperparameters import DEFAULTS
    from met_lab.sweep.recipes import load_recipe, shipped_recipes

    if name:
        files = shipped_recipes() | {"hyperparameters": DEFAULTS}
        sys.stdout.write(errors.choose("recipe", name, files).read_text(encoding="utf-8"))
        return
    for shipped in shipped_recipes():
        print(f"{shipped:26}{load_recipe(shipped).title}")
    print(f"{'hyperparameters':26}Not a grid: the settings of every model, method and size")


@app.command("user-dir")
def _user_dir() -> None:
    """Print the path to give fairseq's --user-dir."""
    from met_lab.sweep.plan import user_dir

    print(user_dir())


def main() -> None:
    errors.run_command(app)
