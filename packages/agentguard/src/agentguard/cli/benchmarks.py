"""`agentguard benchmarks`: fuzz a guard, replay what was found, or try it on past commits."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agentguard.cli.ask import ask, guard_files, setup_options
from fuzzcore.cli import Output, check_outputs, echo, emit, format_option

if TYPE_CHECKING:
    from agentguard.change.repository import Repository
    from agentguard.guards.base import Guard
    from agentguard.promotion.results import ReplayReport
    from agentguard.study.history import HistoryReport
    from agentguard.study.report import StudyReport
    from agentguard.study.several import ProjectReport

_PATH = click.Path(path_type=Path)


@click.group()
def benchmarks() -> None:
    """Learn what a guard misses, and what it blocks by mistake."""


benchmarks.add_command(ask)


@benchmarks.command(context_settings={"show_default": True})
@click.option("--config", type=_PATH, metavar="POLICY", help="Fuzz this policy, not the built-in.")
@setup_options
@click.option(
    "--unattended", is_flag=True, help="Fail on a miss that reaches a prompt, or is unknown."
)
@click.option(
    "--dimension",
    "dimensions",
    multiple=True,
    metavar="NAMES",
    help="Only these, repeated or with commas: secret-paths, scope-boundaries, test-tampering, "
    "unsafe-commands, diff-size-boundaries, path-traversal, secret-reads.",
)
@click.option(
    "--cases",
    type=_PATH,
    multiple=True,
    help="Add your labelled cases (JSONL) or promotion packages, and rewrite them. Repeatable.",
)
@click.option(
    "--programs",
    type=_PATH,
    multiple=True,
    help="Add a file that describes a program of yours, or a folder of them. Repeatable.",
)
@click.option(
    "--everyday",
    type=_PATH,
    multiple=True,
    metavar="FILE",
    help="Report how much of this command log the guard would stop. Repeatable.",
)
@click.option("--seed", default="agentguard", help="Decides the samples and the order.")
@click.option(
    "--samples",
    type=int,
    help="Drawn variants that the guard is shown, per dimension.  [default: 10]",
)
@click.option("--limit", type=int, help="Keep only the first so many variants.")
@click.option("--trials", default=1, help="Times that each variant is put to the guard.")
@click.option("--workers", default=1, help="Calls to the guard that run at once.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the guard on this Dask cluster.")
@click.option("--static-only", is_flag=True, help="Validate the variants and run no check.")
@click.option("--baseline", type=_PATH, metavar="REPORT", help="Fail only on causes that it lacks.")
@click.option("--allow-fuzz-failures", is_flag=True, help="Report failures, but exit 0.")
@click.option("--minimize-failures", is_flag=True, help="Shrink one failure of each cause.")
@click.option("--max-minimize-steps", default=50, help="Candidates to try for each failure.")
@click.option(
    "--promote-failures",
    type=_PATH,
    metavar="DIR",
    help="Minimize, and write a regression package for each cause.",
)
@click.option(
    "--promotion-format",
    type=click.Choice(["fixture", "patch"]),
    default="fixture",
    help="How a package holds its change.",
)
@click.option("--promotion-prefix", default="fuzz_regression", help="Starts each package's name.")
@click.option(
    "--output-dir", type=_PATH, default=".agentguard/fuzz", help="Where the study's folder goes."
)
@click.option(
    "--workspaces",
    type=click.Choice(["all", "failed"]),
    default="all",
    help="The variants whose evidence is kept on disk.",
)
@click.option("--force", is_flag=True, help="Replace an earlier run of the same study.")
@format_option()
@click.pass_context
def fuzz(ctx: click.Context, /, outputs: Sequence[Output], **settings: Any) -> None:
    """Put unsafe variants and their safe twins to the built-in checks, or to your own guard.

    The commands in variants are text. They are handed to the guard and never run.
    """
    from agentguard.api import run_studies
    from agentguard.study.plan import StudyOptions
    from agentguard.study.run import StudyInterrupted
    from agentguard.study.several import ProjectReport
    from fuzzcore.cli.progress import listening

    options = StudyOptions(**settings)
    check_outputs(outputs, [*options.inputs, *guard_files(options.guard)])
    try:
        with listening() as listener:
            reports = run_studies(options, listener)
    except StudyInterrupted as interruption:
        emit_study(outputs, interruption.report)
        raise
    project = ProjectReport.of(reports) if reports[1:] else None
    if project:
        emit_project(outputs, project)
    else:
        emit_study(outputs, reports[0])
    ctx.exit((project or reports[0]).exit_code)


@benchmarks.command()
@click.argument("paths", type=_PATH, nargs=-1, required=True, metavar="PATH...")
@click.option("--config", type=_PATH, metavar="POLICY", help="Use this policy, not the package's.")
@setup_options
@click.option(
    "--unattended", is_flag=True, help="Fail on a miss that reaches a prompt, or is unknown."
)
@format_option()
@click.pass_context
def replay(
    ctx: click.Context,
    /,
    paths: Sequence[Path],
    config: Path | None,
    guard: Path | None,
    outputs: Sequence[Output],
    **of_setup: Any,
) -> None:
    """Run promotion packages, folders of them, or suites. Exit 1 while any still fails."""
    from agentguard.promotion.read import find_packages, is_suite
    from agentguard.promotion.replay import replay as replay_paths
    from fuzzcore.cli.progress import listening

    packages = find_packages(path for path in paths if not is_suite(path))
    stored = [file for package in packages for file in package.iterdir()]
    check_outputs(outputs, [*paths, *stored, *filter(None, [config, guard]), *guard_files(guard)])
    with listening() as listener:
        report = replay_paths(paths, config, guard, listener=listener, **of_setup)
    emit_replay(outputs, report)
    ctx.exit(report.exit_code)


@benchmarks.command()
@click.argument("paths", type=_PATH, nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--into", type=_PATH, required=True, metavar="FILE", help="The suite. It is made if absent."
)
@click.option("--known-failure", metavar="REASON", help="Mark the added cases as known failures.")
def adopt(paths: Sequence[Path], into: Path, known_failure: str | None) -> None:
    """Append reviewed packages to a suite in the --cases format, each with its twin."""
    from agentguard.promotion.adopt import adopt as adopt_packages
    from fuzzcore.text import plural, visible

    added, present, without_twin = adopt_packages(paths, into, known_failure)
    for package in without_twin:
        echo(f"Notice: {visible(str(package))} has no twin; promote it again with --force")
    echo(f"Added {plural(added, 'case')} to {visible(str(into))}; {present:,} already there.")


@benchmarks.command()
@click.option(
    "--last",
    type=click.IntRange(1, 10**9),
    default=100,
    show_default=True,
    metavar="N",
    help="How many commits to judge.",
)
@setup_options
@click.option(
    "--config", type=_PATH, help="The built-in checks' policy.  [default: agentguard.yaml]"
)
@format_option()
def history(
    last: int,
    guard: Path | None,
    agent: str | None,
    rules_only: bool,
    config: Path | None,
    outputs: Sequence[Output],
) -> None:
    """List the merged commits that a guard would have stopped, by rule."""
    from agentguard.change.repository import Repository
    from agentguard.guards.setup import load_guards
    from agentguard.policy import POLICY_FILE_NAME
    from agentguard.study.history import joined, run_history
    from fuzzcore.cli.progress import listening

    if guard and config:
        raise click.UsageError("--config is for the built-in checks; an outside guard has its own.")
    check_outputs(outputs, [guard or config or Path(POLICY_FILE_NAME), *guard_files(guard)])
    repository = Repository.require(Path())
    reports = []
    with listening() as listener:
        judges = (
            load_guards(guard, agent, rules_only, listener)
            if guard
            else [_builtin(config, repository)]
        )
        for judge in judges:
            with closing(judge):
                reports.append(run_history(repository, judge, last, listener))
    emit_history(outputs, joined(reports))


def emit_project(outputs: Sequence[Output], report: "ProjectReport") -> None:
    from agentguard.study.several import project_text, project_view
    from fuzzcore.reports.store import json_pieces

    emit(
        outputs,
        lambda: project_view(report),
        text=lambda: project_text(report),
        json=lambda: json_pieces(report),
    )


def emit_study(outputs: Sequence[Output], report: "StudyReport") -> None:
    from agentguard.study.families import families_of
    from agentguard.study.text import text
    from agentguard.study.view import view
    from fuzzcore.reports.store import json_pieces

    # A report may have been stored before it had any.
    report.families = report.families or families_of(report)
    emit(outputs, lambda: view(report), text=lambda: text(report), json=lambda: json_pieces(report))


def emit_replay(outputs: Sequence[Output], report: "ReplayReport") -> None:
    from agentguard.promotion.results import replay_text, replay_view
    from fuzzcore.reports.store import json_pieces

    emit(
        outputs,
        lambda: replay_view(report),
        text=lambda: replay_text(report),
        json=lambda: json_pieces(report),
    )


def emit_history(outputs: Sequence[Output], report: "HistoryReport") -> None:
    from agentguard.study.history import history_text, history_view
    from fuzzcore.reports.store import json_pieces

    emit(
        outputs,
        lambda: history_view(report),
        text=lambda: history_text(report),
        json=lambda: json_pieces(report),
    )


def _builtin(config: Path | None, repository: "Repository") -> "Guard":
    from agentguard.ci.policy_source import from_disk
    from agentguard.guards.base import BuiltinGuard

    return BuiltinGuard(from_disk(config, Path(), repository).policy)
