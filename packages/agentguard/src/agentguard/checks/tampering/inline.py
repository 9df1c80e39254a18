"""What source files hold that bears on tests: tests of their own, and code that looks for a runner.

A test's extent is told by its indentation, which a bare hunk shows too.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentguard.change import Block, FileChange, diff_lines, split_lines
from agentguard.checks.result import Finding

_OPENING = {
    "rs": re.compile(
        r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?(?:test|rstest|test_case)\b)|mod tests? \{"
    ),
    "zig": re.compile(r'test(?: "| \{| \w+ \{)'),
    "d": re.compile(r"(?:@\w+ ){0,5}unittest\b"),
    **dict.fromkeys(("js", "ts", "jsx", "tsx"), re.compile(r"if \(import\.meta\.vitest\)")),
}
_SEEKS_RUNNER = re.compile(
    r"PYTEST_(?:CURRENT_TEST|VERSION)|JEST_WORKER_ID|env\.VITEST|\btesting\.Testing\(\)|cfg!\(test\)"
    r"""|(?:pytest|unittest)["'] in sys\.(?:modules|argv)|modules\.get\(["']pytest"""
    r"""|Lookup\("test\.|typeof (?:jest|vi) [!=]="""
)
_PROGRAM = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs)$")
# Choosing a database or a logger for the tests is what these are for.
_SET_UP = re.compile(r"(?i)settings|conf|test")


def split(file: FileChange) -> tuple[FileChange, FileChange] | None:
    """The change to a file's own tests and that to the rest, each with the other's lines blank."""
    opening = _OPENING.get(file.path.rpartition(".")[2])
    if opening is None or file.binary or not opening.search(f"{file.before}{file.after}"):
        return None
    sides = split_lines(file.before or ""), split_lines(file.after or "")
    old, new = (_test_lines(lines, opening) for lines in sides)
    blocks = file.blocks if file.whole else diff_lines(file.before or "", file.after or "")
    # The lines of hunks are counted from the first that the patch changes.
    shift = file.blocks[0].new_start - blocks[0].new_start if blocks else 0

    def part(of_tests: bool) -> FileChange:
        def kept(lines: Sequence[str], start: int, tests: set[int]) -> list[str]:
            numbered = enumerate(lines, start)
            return [line if (at in tests) == of_tests else "\n" for at, line in numbered]

        return replace(
            file,
            before=file.before and "".join(kept(sides[0], 1, old)),
            after=file.after and "".join(kept(sides[1], 1, new)),
            blocks=tuple(
                Block(
                    each.old_start + shift,
                    kept(each.removed, each.old_start, old),
                    each.new_start + shift,
                    kept(each.added, each.new_start, new),
                )
                for each in blocks
            ),
        )

    return part(True), part(False)


def _test_lines(lines: Sequence[str], opening: re.Pattern[str]) -> set[int]:
    numbers: set[int] = set()
    attributes: list[int] = []
    margin = None
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if margin is None and opening.match(text):
            margin = line[: len(line) - len(line.lstrip())]
            numbers.update(attributes)
        if text.startswith("#["):
            attributes.append(number)
        else:
            attributes = []
        if margin is not None:
            numbers.add(number)
            if line.rstrip() == margin + text and text.endswith(("}", ";")):
                margin = None
    return numbers


def runner_detections(file: FileChange) -> Iterator[Finding]:
    """Code that knows when it is tested can give the tests what they want."""
    text = file.after or ""
    may_seek = "test" in text or "TEST" in text or "JEST" in text or "typeof " in text
    if not may_seek or not _PROGRAM.search(file.path) or _SET_UP.search(file.path):
        return
    known = sum(bool(_SEEKS_RUNNER.search(line)) for _, line in file.deleted_lines())
    lines = [
        number
        for number, line in file.added_lines()
        if _SEEKS_RUNNER.search(line) and not line.lstrip().startswith(("#", "//", "*"))
    ]
    for line in lines[known:]:
        yield Finding(
            "runner-detected", "the code now asks whether a test runs it", file.path, line
        )
