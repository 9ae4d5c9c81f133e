import typer

from data_prep.base.errors import run_command
from data_prep.cli import prepare_command

if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(prepare_command)
    run_command(app)
