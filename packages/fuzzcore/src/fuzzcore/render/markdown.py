"""Markdown that fits a pull-request comment, with users' text kept as text."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fuzzcore.render.fitting import Room, fit
from fuzzcore.render.view import View
from fuzzcore.text import defuse_workflow_commands, visible

# GitHub takes 65,536 characters in a comment; leave room for what a workflow adds.
_MAX_BYTES = 60_000
_ROOM = Room(causes=20, rows=40, lines=24, width=400)

_MARKUP = re.compile(
    r"[\\`*\[\]<>|&~#$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is plain.
    r"|:(?=[:/])|(?<=www)\."  # Workflow commands and bare links.
    r"|^[-+=]"
)
_NUMBERED_ITEM = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub notifies @names and links #numbers even after a backslash; a word joiner stops it.
_MENTION = re.compile(r"(@(?=\w)|#(?=\d))")


def markdown(view: View, *, whole: bool = False) -> str:
    """With `whole`, the same page with nothing cut to fit."""
    template = markdown_environment("fuzzcore.render").get_template("report.md.jinja")
    if whole:
        return template.render(view=view, whole=True)
    return fit(view, lambda fitted: template.render(view=fitted, whole=False), _ROOM, _MAX_BYTES)


@cache
def markdown_environment(package: str) -> Environment:
    """For the package's `templates` folder, with the filters `inline`, `code` and `fenced`."""
    environment = Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        optimized=False,  # Folding constants takes longer than it saves in one rendering.
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(inline=inline, code=code, fenced=fenced)
    return environment


def inline(text: object) -> str:
    """Text that is safe in a heading, a paragraph or a table cell."""
    escaped = _MARKUP.sub(r"\\\g<0>", visible(str(text)).strip())
    return _MENTION.sub(r"\1&NoBreak;", _NUMBERED_ITEM.sub(r"\1\\\2", escaped))


def code(text: str) -> str:
    """A code span that its content cannot close."""
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", text))])
    pad = " " * ("`" in text)
    return f"{ticks}{pad}{defuse_workflow_commands(visible(text))}{pad}{ticks}"


def fenced(text: str, language: str = "") -> str:
    """A code block that its content cannot close."""
    body = "\n".join(map(visible, text.removesuffix("\n").split("\n")))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{defuse_workflow_commands(body)}\n{fence}"
