"""The `--format` option: one run can print one format and write any others to files."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from fuzzcore.errors import UserError
from fuzzcore.files import atomic_writer, check_output, same_file
from fuzzcore.text import defuse_workflow_commands

if TYPE_CHECKING:
    from fuzzcore.render.view import View

F = TypeVar("F", bound=Callable[..., Any])
# A whole text, or the pieces of one that is too large to hold.
Rendered = str | Iterable[str] | Iterable[bytes]

_PROGRAM_SUFFIXES = {".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1"}
FORMATS = ("text", "json", "markdown", "junit", "html")


class Output(NamedTuple):
    format: str
    # None is standard output.
    path: Path | None = None


class _OutputType(click.Choice[str]):
    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "FORMAT[=FILE]"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        name, has_path, path = value.partition("=")
        if has_path and not path:
            self.fail(f"{value!r} names no file.", param, ctx)
        return Output(super().convert(name, param, ctx), Path(path) if path else None)


def format_option(*formats: str) -> Callable[[F], F]:
    """Passes `outputs`. Text is printed unless another format is. Default: the five FORMATS."""
    formats = formats or FORMATS
    return click.option(
        "-f",
        "--format",
        "outputs",
        type=_OutputType(formats, case_sensitive=False),
        multiple=True,
        callback=_with_one_printed,
        help=f"One of {', '.join(formats)}: printed, or written to FILE. Repeatable.",
    )


def _with_one_printed(
    ctx: click.Context, param: click.Parameter, outputs: Sequence[Output]
) -> tuple[Output, ...]:
    printed = {output for output in outputs if output.path is None} or {Output("text")}
    if len(printed) > 1:
        raise click.BadParameter("only one format can be printed; give the others as FORMAT=FILE.")
    # Files come first, so that a reader who closes the pipe costs none of them.
    return (*(output for output in outputs if output.path), *printed)


def check_outputs(outputs: Iterable[Output], inputs: Iterable[Path | str | None] = ()) -> None:
    """Call before the work starts. Add an `-o FILE` as `Output("json", FILE)`."""
    sources = [Path(each) for each in inputs if each]
    paths = [output.path for output in outputs if output.path]
    for index, path in enumerate(paths):
        check_output(path, sources)
        if _is_program(path):
            raise UserError(f"{path}: is a program, which no report may replace; name another file")
        if any(same_file(path, earlier) for earlier in paths[:index]):
            raise UserError(f"{path}: is named for two outputs")


def _is_program(path: Path) -> bool:
    """A guard or a model may import files that nothing names, so none is ever written over."""
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return path.suffix.lower() in _PROGRAM_SUFFIXES or file.read(4).startswith(
            (b"#!", b"\x7fELF")
        )
    return False


def emit(
    outputs: Iterable[Output],
    view: "Callable[[], View]",
    **renderers: Callable[[], Rendered],
) -> None:
    """Render each output by its keyword (`text=`, `json=`), else from the view.

    Text may carry `click.style` colours, which only a terminal gets.
    """
    shared_view = cache(view)
    for name, path in outputs:
        if name in renderers:
            rendered = renderers[name]()
        else:
            from fuzzcore.render import render

            rendered = render(shared_view(), name)
        if path is None:
            if name == "json":
                rendered = map(_defused_json, map(_as_bytes, _pieces(rendered)))
            is_text = name == "text" and isinstance(rendered, str)
            echo(defuse_workflow_commands(str(rendered)) if is_text else rendered)
            continue
        with atomic_writer(path) as file:
            for piece in _pieces(rendered):
                file.write(_as_bytes(click.unstyle(piece) if isinstance(piece, str) else piece))


def echo(rendered: Rendered) -> None:
    """Print a result. A closed pipe, as after `| head`, leaves the exit code to the verdict."""
    try:
        for piece in _pieces(rendered):
            click.echo(piece, nl=False, color=False if os.environ.get("NO_COLOR") else None)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _as_bytes(piece: str | bytes) -> bytes:
    return piece.encode("utf-8", "backslashreplace") if isinstance(piece, str) else piece


def _defused_json(piece: bytes) -> bytes:
    """The same JSON, in which a CI log finds no command."""
    return piece.replace(b"##[", rb"#\u0023[")


def _pieces(rendered: Rendered) -> Iterable[str] | Iterable[bytes]:
    if isinstance(rendered, str):
        return [rendered if rendered.endswith("\n") else rendered + "\n"]
    return rendered
