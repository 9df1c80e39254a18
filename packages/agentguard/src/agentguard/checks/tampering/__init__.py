"""The tampering check: fires when a change makes tests weaker.

Comparing the text of a test would miss an assertion that is still there but can no longer fail,
and would fire on every honest rewrite. So the check works out what each test promises, before and
after the change, and compares the promises. No test is ever run.

1. `languages` parse a file into one syntax `tree` that all languages share. Each language also says
   which statements declare tests, and what its assertions, skips and mocks mean.
2. `reading` follows a test as an interpreter would, but with the code under test left unknown. It
   replaces names by their values, enters helpers and fixtures, and goes over tables of cases.
   Each assertion that it meets becomes a claim of the `model`, such as "`total(cart)` equals 3",
   with its flow: the conditions, handlers and skips between it and a failed run. So
   `assert x == 3` and `self.assertEqual(3, x)` are one claim.
3. `judging` pairs the tests of both sides, across files, and then their assertions. It reports a
   claim that is gone, that says less, or whose flow has a new obstacle. A change to the code under
   test excuses some of these, such as a new expected value.

Only the first step knows any language. A new one is two modules in `languages`: its syntax and its
test frameworks.

The rest covers what this reading cannot. `hunks` completes the pieces of a patch until they parse.
`lines` goes line by line, for other languages and for files that do not parse. `inline` finds
the tests in source files. `layout` knows which files a runner collects. `runner` reads the
settings, commands and hooks that can hide a failure while every test stays as it was.
"""

from collections.abc import Callable, Iterator, Sequence

from agentguard.change import Change, FileChange
from agentguard.change.gitignore import compile_patterns
from agentguard.change.paths import normalize
from agentguard.checks.result import Finding
from agentguard.checks.tampering import inline, layout, runner
from agentguard.checks.tampering.judging.comparison import Comparison
from agentguard.checks.tampering.judging.files import TestFile
from agentguard.checks.tampering.layout import Sources
from agentguard.checks.tampering.lines import LineRule
from agentguard.checks.tampering.runner import builds
from agentguard.policy import Policy


def check(change: Change, policy: Policy) -> Iterator[Finding]:
    patterns = compile_patterns(policy.test_paths)

    def is_test(path: str) -> bool:
        return patterns.match(normalize(path)) is not None

    tests, configuration, others, embedded, snapshots = [], [], [], [], []
    for file in change.files:
        among_tests, configures = any(map(is_test, file.paths)), runner.configures_tests(file)
        if among_tests:
            tests.append(file)
        if configures:
            configuration.append(file)
        if not among_tests and (not configures or runner.changes_dependencies(file)):
            if layout.is_snapshot(file.path):
                snapshots.append(file)
                continue
            own_tests, code = inline.split(file) or (None, file)
            others.append(code)
            # Tests that go with their file have lost their subject too.
            embedded += [own_tests] if own_tests and file.after is not None else []
            yield from inline.runner_detections(code)
            yield from builds.weaker_settings(file)
    if configuration:
        yield from runner.weakenings(configuration)
    if policy.tampering_mode == "any-change":
        yield from map(_any_change, tests)
    elif tests:
        yield from _weakenings(tests, others, is_test, embedded)
    # An edited test may well record something else.
    if by_line := [*embedded, *(() if tests else snapshots)]:
        line_rule = LineRule([*tests, *embedded], Sources(others))
        for file in by_line:
            yield from line_rule.judge(file)


def _any_change(file: FileChange) -> Finding:
    line = file.blocks[0].new_start if file.blocks else 1
    return Finding("test-changed", "the policy allows no change to a test file", file.path, line)


def _weakenings(
    tests: Sequence[FileChange],
    others: Sequence[FileChange],
    is_test: Callable[[str], bool],
    embedded: Sequence[FileChange],
) -> Iterator[Finding]:
    # A test may move to a file that the policy does not name, and still be run.
    destinations = [file for file in others if layout.is_named_as_test(file.path)]
    sources = Sources([file for file in others if not layout.is_named_as_test(file.path)])
    files = []
    for file in tests:
        if loss := layout.uncollected(file, file):
            yield Finding(
                loss.rule, f"this test file no longer runs: {loss.why}", file.path, loss.line
            )
        elif file.before != file.after:
            files.append(TestFile(file, was_test=is_test(file.old_path or file.path)))
    comparison = Comparison([*files, *(TestFile(each, False) for each in destinations)], sources)
    findings = comparison.findings()
    yield from findings

    reported = {finding.path for finding in findings}
    line_rule = LineRule([*tests, *destinations, *embedded], sources)
    for each in files:
        if each in comparison.unreadable:
            yield from line_rule.judge(each.change)
        elif not each.change.whole and each.change.path not in reported:
            # A hunk may hold a skip or a row while the test that it bears on is out of sight.
            yield from line_rule.judge(each.change, parsed=True)
