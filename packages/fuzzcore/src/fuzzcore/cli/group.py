"""The top of a command line, `@click.group("name", cls=Group)`, and the shared commands."""

import io
import os
import signal
import sys
import threading
from collections import UserDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from fuzzcore.cli.outputs import echo
from fuzzcore.errors import ExitCode, UserError
from fuzzcore.text import defuse_workflow_commands, visible
from fuzzcore.version import __version__

_DEBUG_VARIABLE = "GUARDFUZZ_DEBUG"
_SCHEMA_DIALECT = "https://json-schema.org/draft/2020-12/schema"


class _LazyCommands(UserDict[str, Any]):
    """Imports only the command that is run: the hook starts anew before each call of an agent."""

    def __getitem__(self, name: str) -> Any:
        entry = self.data[name]
        return getattr(import_module(entry), name) if isinstance(entry, str) else entry


class Group(click.Group):
    """Ends every run that could not be judged with one message and exit 2.

    Python and click would exit 1 on a crash or Ctrl-C, which here means a finding.
    """

    def __init__(self, *args: Any, homes: Mapping[str, str] = {}, **kwargs: Any) -> None:
        """`homes` names the module of each command, which has it under the same name."""
        kwargs.setdefault("context_settings", {"help_option_names": ["-h", "--help"]})
        super().__init__(*args, **kwargs)
        self.commands = _LazyCommands(homes)
        click.version_option(__version__, prog_name=self.name, message="%(prog)s %(version)s")(self)
        self.add_command(_completion)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _usage_errors_as_text():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            with _terminate_as_interrupt(), _usage_errors_as_text():
                return super().invoke(ctx)
        except (click.UsageError, click.exceptions.Exit):
            raise
        except (UserError, click.ClickException) as error:
            _stop(ctx, str(error))
        except (KeyboardInterrupt, click.Abort) as error:
            _stop(ctx, "\n".join(["interrupted", *getattr(error, "__notes__", ())]))
        except Exception as error:
            if os.environ.get(_DEBUG_VARIABLE):
                raise
            _stop(ctx, _describe_crash(error))


@contextmanager
def _usage_errors_as_text() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        message = defuse_workflow_commands(error.format_message())
        if message == error.format_message():
            raise
        raise click.UsageError(message, error.ctx) from error


def _describe_crash(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror.lower()}" if error.filename else error.strerror
    return (
        f"internal error: {type(error).__name__}: {error}\n"
        f"Please report it, with the traceback that {_DEBUG_VARIABLE}=1 shows."
    )


def _stop(ctx: click.Context, message: str) -> NoReturn:
    lines = "\n       ".join(map(visible, message.split("\n")))
    click.echo(defuse_workflow_commands(f"error: {lines}"), err=True)
    ctx.exit(ExitCode.ERROR)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """SIGTERM, which CI sends on a time-out, gets the same clean-up as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def _completion(ctx: click.Context, shell: str) -> None:
    """Print a tab-completion script for a shell."""
    from click.shell_completion import shell_complete

    root = ctx.find_root().command
    name = str(root.name)
    shell_complete(root, {}, name, f"_{name.upper()}_COMPLETE", f"{shell}_source")


def schema_command(module: str, names: Sequence[str]) -> click.Command:
    """`module` has a function `json_schema(name)`, and is imported only when it is needed."""

    @click.command()
    @click.argument("name", type=click.Choice(names))
    def schema(name: str) -> None:
        """Print the JSON Schema of a file format, for editors and validators."""
        import json

        generated = import_module(module).json_schema(name)
        echo(json.dumps({"$schema": _SCHEMA_DIALECT, **generated}, indent=2))

    return schema
