"""The command line. Each command imports what it needs, so that `--help` stays quick."""

import gc
import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, ParamSpec

import typer

app = typer.Typer(
    help="Nissl, a neuroscience lab's analyst.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
recipes = typer.Typer(help="The repertoire of tested analyses.", no_args_is_help=True)
app.add_typer(recipes, name="recipes")
models = typer.Typer(help="Pretrained models for EEG and spikes.", no_args_is_help=True)
app.add_typer(models, name="models")

Data = Annotated[
    str,
    typer.Option(
        "--data",
        metavar="SOURCE",
        help="A file, a folder, or an archive's id, URL or DOI.",
        show_default=False,
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Approve the plan.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

P = ParamSpec("P")


def _command(work: Callable[P, int | None]) -> Callable[P, None]:
    """Make what `work` returns the exit status, and show errors meant for people without a traceback."""

    @wraps(work)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        from nissl.agents.store import disk
        from nissl.bot.cli import ending

        ending.begin(bool(kwargs.get("as_json")))
        try:
            status = work(*args, **kwargs)
        except Exception as error:
            status = ending.fail(error)
        finally:
            disk.on_full = None
        raise typer.Exit(status or 0)

    return run


@app.command()
@_command
def ask(
    question: str,
    data: Data = "",
    yes: Yes = False,
    after: Annotated[str, typer.Option(metavar="RUN", help="Reply to this run, as in its thread.")] = "",
    notes: Annotated[
        list[Path] | None,
        typer.Option("--note", exists=True, dir_okay=False, help="A paper or note for the model."),
    ] = None,
    branches: Annotated[int, typer.Option(min=0, help="How many sub-questions a model divides it into.")] = 0,
    as_json: Json = False,
) -> int:
    """Ask a question about a data set: see the plan, approve it, get the answer."""
    _start_sandbox(data)
    from nissl.bot.cli import terminal

    words = f"{question}; {branches} branches" if branches else question
    return terminal.ask(words, data, after, notes or [], yes, as_json)


@app.command()
@_command
def check(
    script: Path,
    target: Annotated[
        str,
        typer.Option(
            metavar="COLUMN",
            help="What the script claims to find: a column, an array, or levels such as wt,ko.",
        ),
    ],
    data: Data = "",
    unit: Annotated[str, typer.Option(metavar="COLUMN", help="What identifies the independent units.")] = "",
    as_json: Json = False,
) -> int:
    """Run a script or notebook on data with the effect destroyed, to see whether it still finds it."""
    from nissl.bot.cli import terminal

    return terminal.check(script, data, target, unit, as_json)


@app.command()
@_command
def rerun(run: str, as_json: Json = False) -> int:
    """Repeat a run from its folder, with no language model."""
    from nissl.bot.cli import terminal

    return terminal.rerun(run, as_json)


@app.command()
@_command
def paper(
    run: str,
    alone: Annotated[bool, typer.Option("--alone", help="Leave out the results that it follows.")] = False,
    as_json: Json = False,
) -> int:
    """Bundle a run's figures, methods, results, tables and references for a paper."""
    from nissl.bot.cli import terminal

    return terminal.paper(run, alone, as_json)


@app.command()
@_command
def style(forget: Annotated[bool, typer.Option("--forget", help="Withdraw it.")] = False) -> None:
    """Show the style in which the lab's figures are drawn."""
    from nissl.bot.cli import listings

    listings.show_style(forget)


@app.command()
@_command
def runs(limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 20) -> None:
    """List the latest runs."""
    from nissl.bot.cli import listings

    listings.show_runs(limit)


@app.command()
@_command
def digest(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print it, terminal runs included, and post nothing.")
    ] = False,
) -> int:
    """Post the daily digest now."""
    from nissl.bot.cli.digest import send, show

    if not dry_run:
        return send()
    show()
    return 0


@app.command()
@_command
def inspect(source: str, as_json: Json = False) -> None:
    """Say what is in a data set."""
    from nissl.bot.cli import listings

    listings.show_profile(source, as_json)


@app.command()
@_command
def study(
    source: str,
    facts: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="A fact to remember, such as unit=mouse. KEY= withdraws it."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or correct what Nissl takes a data set to mean."""
    from nissl.bot.cli import listings

    listings.show_study(source, facts or [], as_json)


@app.command()
@_command
def pseudonyms(source: str) -> None:
    """Show whom each pseudonym in a data set stands for."""
    from nissl.bot.cli import listings

    listings.show_pseudonyms(source)


@app.command()
@_command
def search(words: list[str]) -> None:
    """Search DANDI and OpenNeuro."""
    from nissl.bot.cli import listings

    listings.show_search(" ".join(words))


@recipes.command("list")
@_command
def list_recipes(as_json: Json = False) -> None:
    """List the recipes."""
    from nissl.bot.cli import repertoire

    repertoire.show_recipes(as_json)


@recipes.command("show")
@_command
def show_recipe(name: str) -> None:
    """Show a recipe's method and parameters."""
    from nissl.bot.cli import repertoire

    repertoire.show_recipe(name)


@recipes.command("learn")
@_command
def learn_recipe(
    aim: Annotated[str, typer.Argument(help="Which of the paper's analyses the recipe is to do.")],
    paper: Annotated[str, typer.Option(help="A PDF or a DOI.")],
    repo: Annotated[str, typer.Option(help="Its code: a folder, a zip or an address at GitHub.")],
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Learn a recipe from a paper and its code."""
    from nissl.bot.cli import terminal

    return terminal.learn(paper, repo, aim, yes, as_json)


@recipes.command("import")
@_command
def import_recipe(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True)],
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Put a recipe's folder through admission."""
    from nissl.bot.cli import terminal

    return terminal.import_recipe(folder, yes, as_json)


@recipes.command("export")
@_command
def export_recipe(name: str, folder: Path) -> None:
    """Write one of the lab's recipes to a folder."""
    from nissl.bot.cli import repertoire

    repertoire.export(name, folder)


@recipes.command("history")
@_command
def recipe_history() -> None:
    """List the versions of the lab's recipes, and its defaults."""
    from nissl.bot.cli import repertoire

    repertoire.show_history()


@recipes.command("rollback")
@_command
def roll_back(
    name: str,
    to: Annotated[int | None, typer.Option(min=0, help="The version; 0 takes the recipe out of use.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Go back to an earlier version of a recipe, or withdraw a default."""
    from nissl.bot.cli import terminal

    return terminal.roll_back(name, to, yes, as_json)


@recipes.command("run")
@_command
def run_recipe(
    name: str,
    data: Data = "",
    values: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A parameter.")
    ] = None,
    as_json: Json = False,
) -> int:
    """Run a recipe with the parameters given."""
    _start_sandbox(data)
    from nissl.bot.cli import terminal

    return terminal.run_recipe(name, data, values or [], as_json)


@models.command("list")
@_command
def list_models(as_json: Json = False) -> None:
    """List the models, and which are fetched."""
    from nissl.bot.cli import pretrained

    pretrained.show(as_json)


@models.command("fetch")
@_command
def fetch_models(
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    source: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="SOURCE",
            help="Instead of the publisher: the checkpoint's file or URL, or a folder with the published files.",
            show_default=False,
        ),
    ] = "",
    hashes: Annotated[
        list[str] | None, typer.Option("--sha256", metavar="HASH", help="What a published file must hash to.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept-terms", help="Accept non-commercial or unknown terms without a prompt.")
    ] = False,
    again: Annotated[bool, typer.Option("--again", help="Fetch even what is already here.")] = False,
) -> int:
    """Download models' weights, check them, and convert them in the sandbox."""
    from nissl.bot.cli import pretrained

    return pretrained.fetch(names, source, hashes or [], accept, again)


@app.command()
@_command
def demo(as_json: Json = False) -> int:
    """Answer a question on simulated EEG with a planted effect."""
    from nissl.bot.cli import terminal

    return terminal.demo(as_json)


@app.command()
@_command
def doctor() -> int:
    """Check the set-up, and name the fix for whatever is missing."""
    from nissl.bot.cli import doctor

    return doctor.examine()


@app.command()
@_command
def bench(
    suites: Annotated[list[str] | None, typer.Argument(help="Which to run; all by default.")] = None,
    data: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Local copies of the public data sets.")
    ] = None,
) -> None:
    """Run the long measurements that the docs quote."""
    from nissl import benchmarks

    benchmarks.run(suites or [], data)


@app.command()
@_command
def serve() -> None:
    """Run the Slack bot, with a worker."""
    from nissl.bot.cli import service

    service.serve(slack=True)


@app.command()
def manifest(
    agent: Annotated[
        bool,
        typer.Option("--agent", help="Declare it as an agent: a status and a stop button, but no guests."),
    ] = False,
) -> None:
    """Print the Slack app manifest, to paste at api.slack.com/apps."""
    from nissl.bot.slack import installation

    print(installation.manifest(agent), end="")


@app.command()
@_command
def worker() -> None:
    """Work on runs, and finish those whose process died."""
    from nissl.bot.cli import service

    service.serve(slack=False)


@app.command()
@_command
def health(
    worker: Annotated[bool, typer.Option("--worker", help="Do not require a connection to Slack.")] = False,
) -> int:
    """Say whether the running bot is well. The exit status is 0 if it is, and 1 if not."""
    from nissl.agents.operations import health
    from nissl.agents.settings import settings

    found = health.problems(needs_slack=not worker and settings().slack_bot_token is not None)
    print("\n".join(found) or "ok")
    return int(bool(found))


@app.command()
@_command
def backup(file: Path) -> None:
    """Write the databases, run folders, uploads and what was learned to a tar file. The bot may be running."""
    from nissl.agents.operations import backup

    label = backup.write(file)
    print(f"Wrote {len(label.files):,} files to {file}.")
    for link in label.links_left_out:
        print(f"Left out {link}, which is a link.")


@app.command()
@_command
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Fill an empty NISSL_HOME from a backup."""
    from nissl.agents.operations import backup

    label = backup.restore(file)
    print(f"Restored {len(label.files):,} files from a backup of {label.home}.")


def _start_sandbox(data: str) -> None:
    """Start the sandbox early, so that it loads its libraries while this process loads its own."""
    from nissl.agents.operations import warming

    warming.start_sandbox(data)


def main() -> None:
    # Most of a short command's time goes into imports, during which the collector finds nothing.
    gc.set_threshold(50_000)
    try:
        app()
    except SystemExit as leaving:
        if "dbos" not in sys.modules:
            raise
        # A thread may be in the middle of a step, and Python would wait for it. The step resumes at the next start.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(leaving.code if isinstance(leaving.code, int) else 1)
