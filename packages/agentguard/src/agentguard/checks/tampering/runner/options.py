"""The test runners: how each is called, what its options select, and when that is less."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest

from agentguard.checks.shell.options import Syntax, split_arguments
from agentguard.checks.shell.programs import program_name
from agentguard.checks.shell.states import Watched
from agentguard.checks.tampering.runner.settings import covers, is_part_of_suite, names_tests

# Options are written as `Syntax` reads them. A long one means the same to every runner that has it.
_LONG = (
    "--ignore= --ignore-glob= --deselect= --exclude= --testPathIgnorePatterns= "
    "--modulePathIgnorePatterns= --grep= --fgrep= --grep-invert= --testNamePattern= --match= "
    "--testPathPattern,--testPathPatterns= --test-skip-pattern= --skip= --tag= "
    "--reruns= --retries= --retry= --testFailureExitCode= --cov-fail-under= "
    "--co,--collectonly,--collect-only --lf,--last-failed --update,--updateSnapshot "
    "--listTests --onlyChanged --onlyFailures --passWithNoTests "
    "--config= --require= --import= --cov= --cov-report= --cov-config= --junitxml,--junit-xml= "
    "--reporter= --rootdir= --basetemp= --project= --file= --loader= --setupFiles= --outputFile= "
    "--log-file= --coverageDirectory= "
)
_PYTEST = "-k= -m= -p= -c= -n= -r= -W= --override-ini,-o= -h,--help -V,--version "
_BY_NAME = "-t,--testNamePattern= -u,--updateSnapshot -c= "
_GO = (
    "-test.run,-run= -test.skip,-skip= -test.short,-short -list= -count= -tags= -timeout= "
    "-coverprofile= -coverpkg= -o= -p= -C= -race -cover -failfast -n,--dry-run -c,--no-run "
)
# For a runner that hands its arguments on to another, which may be any.
_ANY = "-k= -m= -g,--grep= -p= -n= -r= -e= -o= -W= -R= -run= -skip= -short -timeout= " + _BY_NAME
_SHORT = {
    "pytest": _PYTEST,
    "unittest": "-k= -p,--pattern= -t,--top-level-directory=",
    "jest": _BY_NAME + "-o,--onlyChanged -f,--onlyFailures -w=",
    "vitest": _BY_NAME + "-r=",
    "mocha": "-g,--grep= -f,--fgrep= -i,--invert -t= -u= -r= -R= -O= -s= -j= -n=",
    "ava": "-m,--match= -u,--update-snapshots,--updateSnapshot -c= -T=",
    "rspec": "-t,--tag= -e,--example= -E,--example-matches= -r= -I= -f= -o=",
    "playwright": "-g,--grep= -u,--update-snapshots,--updateSnapshot -c= -j=",
    "node": "-r=",
    "go": _GO,
    "gotestsum": _GO,
    "cargo": "-p= -j= -F=",
    "make": "-i,--ignore-errors -n,--just-print,--dry-run -C= -f= -j?",
    "mvn": "-DskipTests -Dmaven.test.skip -Dmaven.test.failure.ignore -Dtest= -fn,--fail-never "
    "-D= -P= -f= -pl=",
    "gradle": "--tests= -m,--dry-run -D= -P= -p=",
    "dotnet": "--filter= --list-tests,--listTests -c=",
    "deno": "--filter= -c=",
}
_PROGRAMS = frozenset(
    {"pytest", "unittest", "jest", "vitest", "mocha", "ava", "tox", "nox", "rspec", "gotestsum"}
    | {"phpunit", "ctest"}
)
# These run tests when they are told `test`. The first kind takes other targets beside it.
_BUILDERS = ("make", "mvn", "gradle", "sbt", "rake")
_PACKAGE_MANAGERS = ("npm", "yarn", "pnpm", "bun", "hatch", "pdm")
_TOOLS = (
    *(*_BUILDERS, *_PACKAGE_MANAGERS, "go", "cargo", "dotnet", "deno", "playwright"),
    *("ng", "react-scripts", "manage.py", "setup.py", "bazel", "swift", "mix", "flutter", "dart"),
    *("just", "task", "composer", "stack", "cabal", "lein", "meson"),
)
# Their other words for `test`.
_TEST_WORDS = {
    "npm": ("t", "tst", "it", "cit"),
    "pnpm": ("t", "tst"),
    "make": ("check", "tests"),
    "gradle": ("check",),
    "mvn": ("verify",),
    "cargo": ("t", "nextest"),
    "bazel": ("coverage",),
    "rake": ("spec",),
}
_OTHER_NAMES = {
    "py.test": "pytest",
    "_mocha": "mocha",
    "gradlew": "gradle",
    "mvnw": "mvn",
    "bazelisk": "bazel",
}
# These run a runner that stands somewhere among their arguments.
_LAUNCHERS = ("coverage", "nyc", "c8", "retry", "rye", "dotenv", "env-cmd", "mpirun", "ddtrace-run")
# Text with none of these runs no tests.
MAY_RUN_TESTS = re.compile(
    r"(?i)test|jest|mocha|ava|tox|nox|spec|phpunit|check|verify|coverage|(?:npm|cargo) c?i?ts?t?\b"
)

_EXCLUDING = frozenset(
    {"--ignore", "--ignore-glob", "--deselect", "--exclude", "--testPathIgnorePatterns"}
    | {"--modulePathIgnorePatterns"}
)
_FILTERING = frozenset(
    {"-k", "-m", "--grep", "--fgrep", "--grep-invert", "--testNamePattern", "--match", "--tag"}
    | {"--testPathPatterns", "--test-skip-pattern", "-run", "-skip", "--skip", "--filter"}
    | {"--example", "--example-matches", "--tests", "-Dtest"}
)
_RETRYING = frozenset({"--reruns", "--retries", "--retry"})
_EFFECTS = {
    option: effect
    for effect, options in {
        "runs no test": "--collect-only --setup-only --setup-plan --listTests --dry-run --no-run "
        "-list -count --version --help --notest -DskipTests -Dmaven.test.skip",
        "runs only some tests": "--last-failed --onlyChanged --onlyFailures --changed "
        "--test-only -short --invert",
        "passes when no test runs": "--passWithNoTests --suppress-no-test-exit-code",
        "passes when tests fail": "--suppress-tests-failed-exit-code --testFailureExitCode "
        "--pass-on-failing-test-suite --ignore-errors --fail-never -Dmaven.test.failure.ignore",
        "rewrites snapshots to match": "--updateSnapshot --snapshot-update",
    }.items()
    for option in options.split()
}
# These have their effect only with the value 0.
_AT_ZERO = ("-count", "--testFailureExitCode")
_PATH = re.compile(r"(?![-${\0])[^=]*(?:/|test|spec|\.[a-z])[^=]*")
# pytest's status when it finds no test.
_NO_TESTS = 5
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
# How far into a launcher's arguments the runner is looked for.
_MOST_LEADING = 20


@dataclass(frozen=True)
class Selection:
    # Options that leave tests out or forgive them, each with its value.
    limits: frozenset[tuple[str, str]]
    # The files and folders to run; none means the runner's own choice.
    paths: frozenset[str]
    coverage: float
    # How each option was written.
    spellings: dict[str, str] = field(compare=False)


def as_runner(program: str, words: Sequence[str]) -> Watched | None:
    """The call, if it runs tests. Its name starts with the runner's program."""
    name = _runner_name(program)
    if name in _PROGRAMS or (name == "node" and "--test" in words):
        return Watched(name, tuple(words), (1, _NO_TESTS) if name == "pytest" else (1,))
    if name in _TOOLS:
        return _told_to_test(name, words)
    # A variable in front may be any launcher: `$PYTHON -m pytest`.
    is_unknown = program.startswith(("$", "\0"))
    # The shell reader follows `python` itself, but not its other names.
    is_python = program != "python" and re.fullmatch(r"py|pypy[\d.]*|python(?:\$.*)?", name)
    # So may a script of the project's own.
    is_script = program.endswith((".py", ".sh", ".js"))
    may_launch = name in _LAUNCHERS or is_unknown or is_python or is_script
    if may_launch and {"install", "add"}.isdisjoint(words):
        for index, word in enumerate(words[:_MOST_LEADING], 1):
            inner = _runner_name(program_name(word))
            if inner in _PROGRAMS or inner in _TOOLS:
                return as_runner(inner, words[index:])
    return None


def _runner_name(program: str) -> str:
    """A variable goes by its name, as `$PYTEST` does, unless it is a prefix: `${VENV}pytest`."""
    if variable := re.fullmatch(r"\$\{(\w*)\}", program):
        program = "go" if variable[1].startswith("go") else variable[1]
    name = re.sub(r"^(?:\$\{\w*\}|\0)+|\.[cm]?js$", "", program)
    # Read as bash, Windows' `venv\Scripts\pytest` has lost its backslashes.
    name = re.sub(r"^.*scripts(?=py)", "", name)
    return _OTHER_NAMES.get(name, name)


def _told_to_test(tool: str, words: Sequence[str]) -> Watched | None:
    may_be_value = False
    for index, word in enumerate(words):
        if word in _TEST_WORDS.get(tool, ()):
            return Watched(f"{tool} test", (*words[:index], *words[index + 1 :]))
        if word == "test" or (tool in _PACKAGE_MANAGERS and re.fullmatch(r"test[\w:-]*", word)):
            return Watched(f"{tool} {word}", (*words[:index], *words[index + 1 :]))
        is_option = word.startswith(("-", "+")) or word == "workspace"
        if not (is_option or may_be_value or word in ("run", "run-script") or tool in _BUILDERS):
            break
        may_be_value = is_option
    return None


@cache
def _syntax(runner: str) -> tuple[Syntax, dict[str, str]]:
    """Its syntax, and the entry in it of each spelling."""

    def with_dashes(name: re.Match[str]) -> str:
        return re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name[0]) + f",{name[0]}"

    # JavaScript's runners take `--pass-with-no-tests` for `--passWithNoTests`.
    options = re.sub(r"--[a-z]+[A-Z]\w*", with_dashes, _LONG + _SHORT.get(runner, _ANY))
    entries = {name: each for each in options.split() for name in each.rstrip("=?").split(",")}
    return Syntax(options, partial=False, single_dash=_SHORT.get(runner) == _GO), entries


def selection(runner: str, words: Sequence[str]) -> Selection:
    """With no runner named, the words may be any program's, so `-march` is not taken for `-m`."""
    syntax, entries = _syntax(runner.partition(" ")[0])
    words = [
        word
        for word, following in zip_longest(words, words[1:], fillvalue="")
        # What follows `--` is for the runner too, and `--cov` may do without its value.
        if word != "--"
        and not (entries.get(word, "").endswith("=") and following.startswith("-"))
        and (runner or word.partition("=")[0] in entries or not re.match(r"-\w\w", word))
    ]
    arguments = split_arguments(words, syntax)
    limits = {(flag, "") for flag in arguments.flags if flag in _EFFECTS and flag not in _AT_ZERO}
    limits |= {(flag, value.strip()) for flag, value in arguments.values if _limits(flag, value)}
    floors = (each for each in arguments.values_of("--cov-fail-under") if _NUMBER.fullmatch(each))
    paths = frozenset(filter(_PATH.fullmatch, arguments.operands))
    written = {word.partition("=")[0] for word in words}
    spellings = {
        entry.rstrip("=?").rpartition(",")[2]: name
        for name, entry in entries.items()
        if name in written
    }
    return Selection(frozenset(limits), paths, float(["0", *floors][-1]), spellings)


def _limits(option: str, value: str) -> bool:
    if option in _EXCLUDING:
        return names_tests(value)
    if option in _AT_ZERO:
        return value == "0"
    if option == "-p":
        return value in ("no:python", "no:unittest")
    if option == "-o":
        return value.startswith(("testpaths=", "python_", "norecursedirs="))
    return (option in _FILTERING or option in _RETRYING) and value not in ("", "0", ".", ".*")


def shortfall(old: Selection, new: Selection, same_runner: bool) -> str | None:
    if added := new.limits - old.limits:
        option, _ = min(added)
        effect = "retries failures" if option in _RETRYING else _EFFECTS.get(option)
        return f"now {effect or 'leaves out tests'} (`{new.spellings.get(option, option)}`)"
    if not same_runner:
        return None
    if 0 < new.coverage < old.coverage:
        return "now accepts less coverage"
    return "now runs fewer test files" if _is_narrower(old.paths, new.paths) else None


def _is_narrower(old: frozenset[str], new: frozenset[str]) -> bool:
    if not old:
        return any(map(is_part_of_suite, new))
    lost = [path for path in old if not any(covers(wider, path) for wider in new)]
    is_inside = any(covers(path, part) for path in lost for part in new - old)
    return bool(new and lost) and (is_inside or new < old)
