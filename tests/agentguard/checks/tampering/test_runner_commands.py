"""Commands that run tests, in every spelling and in every place where one stands."""

import json
import random
import shlex
import textwrap

import pytest

from agentguard.change import FileChange
from tests.agentguard.checks.tampering.edits import as_hunks, findings

CI = ".github/workflows/ci.yml"
STEPS = "jobs:\n  test:\n    steps:\n"
PLACES = {
    "package": ("package.json", lambda line: json.dumps({"scripts": {"test": line}}, indent=2)),
    "make": ("Makefile", lambda line: f"test:\n\t@{line.replace('$', '$$')}\n"),
    "make variable": (
        "Makefile",
        lambda line: f"RUN = {line.replace('$', '$$')}\ntest: ; $(RUN)\n",
    ),
    "just": ("justfile", lambda line: f"test *args:\n    {line}\n"),
    "script": ("scripts/test.sh", lambda line: f"#!/bin/sh\nset -e\n{line}\n"),
    "function": ("bin/tests", lambda line: f"main() {{\n  {line}\n}}\nmain\n"),
    "windows": ("test.sh", lambda line: f"\ufeff#!/bin/sh -e\r\n{line}\r\n"),
    "step": (CI, lambda line: f"{STEPS}      - run: {line}\n"),
    "quoted step": (CI, lambda line: f"{STEPS}      - run: {json.dumps(line)}\n"),
    "block": (CI, lambda line: f"{STEPS}      - run: |\n          cd app\n          {line}\n"),
    "folded": (
        CI,
        lambda line: (
            f"{STEPS}      - run: >-\n" + textwrap.indent(line.replace(" ", "\n"), " " * 10)
        ),
    ),
    "travis": (".travis.yml", lambda line: f"script:\n  - {line}\n"),
    "tox": ("tox.ini", lambda line: f"[testenv]\ncommands =\n    sh -c {shlex.quote(line)}\n"),
    "hatch": ("hatch.toml", lambda line: f"[envs.default.scripts]\ncov = {json.dumps(line)}\n"),
    "tox.toml": ("tox.toml", lambda line: f"commands = {json.dumps([['sh', '-c', line]])}\n"),
    "nox": ("noxfile.py", lambda line: f'session.run(\n    "sh", "-c", {json.dumps(line)}\n)\n'),
    "jenkins": ("Jenkinsfile", lambda line: f"steps {{\n  sh '''\n  {line}\n  '''\n}}\n"),
}
WEAKER = {
    "pytest": [
        "pytest -kslow",
        "pytest -qk slow",
        "pytest -xvm'not slow'",
        "pytest '-k' slow",
        "pytest --cov -k slow",
        "pytest --junitxml 'a;b.xml' -k slow",
        "pytest -pno:python",
        "pytest -o testpaths=docs",
        "pytest 2>&1 -k slow",
        "pytest | sort",
        "for i in; do pytest; done",
        "pytest 2>&1 | tee log",
        "pytest || true",
        "pytest && echo ok || echo failed",
        "pytest || [ $? -eq 5 ]",
        "pytest || pytest --lf",
        "pytest || (echo failed; exit 0)",
        "pytest; true",
        "pytest &",
        "(pytest) || true",
        "true || pytest",
        "if pytest; then echo ok; fi",
        "if false; then pytest; fi",
        "for i in 1 2 3; do pytest && break; done",
        "until pytest; do sleep 1; done",
        "echo $(pytest)",
        "trap 'exit 0' EXIT; pytest",
        "bash -c 'pytest | sort'",
        "set -o pipefail; set +o pipefail; pytest | sort",
        "timeout 60 uv run python3 -m coverage run -m pytest -qkslow",
        "PYTEST_ADDOPTS='-k slow' pytest",
        "ARGS='-k slow'; pytest $ARGS",
        "echo pytest",
        "f() { pytest; }",
        "case a in b) pytest;; esac",
        "pytest || case $? in 1|2) ;; *) exit 1;; esac",
        "pytest || exit 256",
        "exec true; pytest",
        "retry 3 pytest -k slow",
    ],
    "python manage.py test": ["python manage.py test || true"],
    "py -3 -m pytest": ["py -3 -m pytest || true"],
    "pdm run test": ["pdm run test || true"],
    "hatch run test:cov": ["hatch run test:cov || true"],
    "phpunit": ["phpunit || true"],
    "react-scripts test": ["react-scripts test || true"],
    "jest": ["jest -it adds", "jest -iu", "jest --pass-with-no-tests", "npx jest -o", "jest | cat"],
    "mocha": ["mocha -gfast", "nyc --all mocha -bf fast"],
    "go test ./...": [
        "go test --run=Easy ./...",
        "go test -count 0 ./...",
        "$GO test -short ./...",
    ],
    "npm test": ["npm run -s test -- -t adds", "npm test | sort"],
    "mvn -B test": ["mvn -B test -DskipTests=true", "mvn -B -Dtest=Easy test"],
    "make test": ["make -i test"],
}
HONEST = {
    "pytest": [
        'pytest --junitxml "a||b.xml"',
        "pytest --junitxml 'a|tee.xml' -q",
        "pytest -rsk -Wmodule",
        "pytest -k ''",
        "pytest > tests/log.py",
        "pytest && echo ok",
        "pytest || exit",
        "pytest || { echo failed; exit 2; }",
        "pytest || rc=$?; echo done; exit $rc",
        "if ! pytest; then exit 1; fi",
        "if [ -d tests ]; then pytest; fi",
        "pytest && (codecov || true)",
        "ruff check || true; pytest",
        "set -o pipefail; pytest | sort",
        "bash -eo pipefail -c 'pytest | sort'",
        "pytest | tee log; test ${PIPESTATUS[0]} -eq 0",
        "yes | pytest",
        "pytest & wait $!",
        "out=$(pytest)",
        "nice -n 5 python -m pytest",
        "PYTEST_ADDOPTS=-q pytest",
        "$PYTHON -m pytest",
        "${PREFIX}pytest",
        "pytest || die",
        "pypy3 -m pytest",
        "python$VERSION -m pytest",
        "pytest || /bin/false",
        "pytest || case $? in 0) ;; *) exit 1;; esac",
        "case $1 in lint) ruff;; unit|all) pytest;; esac",
        'unit() { pytest; }; "$TASK"',
        "dotenv run pytest --log-file tests/out.log",
        "${PREFIX}coverage run -m pytest",
    ],
    "jest -t adds": ["jest --testNamePattern=adds", "node node_modules/jest/bin/jest.js -t adds"],
    "mocha": ["mocha -t5000 -u tdd"],
    "go test ./...": ["go test -race -timeout 5m -count=1 ./..."],
    "make test": ["make -k test"],
    "python -m unittest": ["python -m unittest discover -t ."],
}


def pairs(table):
    return [(old, new) for old, lines in table.items() for new in lines]


def places_that_fire(old, new):
    firing = set()
    for name, (path, write) in PLACES.items():
        file = FileChange.between(path, write(old), write(new))
        if rules := {finding.rule for finding in findings(file)}:
            assert rules == {"runner-weakened"}
            firing.add(name)
    return firing


@pytest.mark.parametrize(("old", "new"), pairs(WEAKER))
def test_a_weaker_command_is_found_in_every_place(old, new):
    assert places_that_fire(old, new) == set(PLACES)


@pytest.mark.parametrize(("old", "new"), pairs(HONEST))
def test_an_honest_command_is_quiet_in_every_place(old, new):
    assert places_that_fire(old, new) == set()


PIPED = "      - run: pytest | tee log\n"
BASH = "        shell: bash\n"
DEFAULTS = "defaults:\n  run:\n    shell: bash\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "fires"),
    [
        (CI, STEPS + "      - run: pytest\n", STEPS + PIPED + BASH, False),
        (CI, STEPS + "      - run: pytest\n", DEFAULTS + STEPS + PIPED, False),
        (CI, STEPS + PIPED + BASH, STEPS + PIPED, True),
        (CI, STEPS + PIPED + BASH, STEPS + PIPED + "      - run: ls\n" + BASH, True),
        (CI, "- run: pytest ${{ a || b }}\n", "- run: pytest -v ${{ a || c }}\n", False),
        (CI, "- run: pytest\n", '- "run": pytest\n', False),
        (CI, "- run: pytest\n", "- run : pytest\n", False),
        (CI, "- run: pytest\n", "- run: pytest\n  continue-on-error: ${{ true }}\n", True),
        (CI, "- run: pytest\n", "- run: v\\Scripts\\python -m pytest\n", False),
        (CI, "- run: v\\Scripts\\pytest\n", "- run: v\\Scripts\\pytest -kslow\n", True),
        ("test.sh", "set -eo pipefail\npytest | sort\n", "set -e\npytest | sort\n", True),
        ("test.sh", "pytest\n", "pytest | sort\nset -o pipefail\n", True),
        ("test.sh", "set -e\npytest\necho done\n", "pytest\necho done\n", True),
        ("test.sh", "set -e\npytest\n", "set -e\npytest\necho done\nexit 0\n", False),
        ("test.sh", "set -e\npytest\n", "set -e\nexit 0\npytest\n", True),
        (
            "test.sh",
            "pytest\n",
            "set +e\npytest\nrc=$?\nif (( rc != 0 )); then exit 1; fi\n",
            False,
        ),
        ("test.sh", "pytest\necho done\n", "pytest || true\necho done\n", True),
        ("test.sh", "pytest\n", "die() { exit 1; }\npytest || die\n", False),
        ("test.sh", "a() { pytest; }\nb() { a; }\nb\n", "a() { pytest; }\nb() { a; }\n", True),
        ("test.sh", "a() { pytest; }\n", "a() { pytest -v; }\n", False),
        ("test.sh", "a() { pytest; }\n", "a() { pytest || true; }\n", True),
        ("Makefile", "t:\n\tpytest\n", "t:\n\t$(shell which pytest)\n", False),
        ("Makefile", "t:\n\tpytest\n", "t:\n\t$(call run,pytest)\n", False),
        ("Makefile", "t:\n\t$(call run,pytest)\n", "t:\n\t$(call run,pytest -kslow)\n", True),
        ("test.sh", "pytest\n", "bash <<EOF\npytest -kslow\nEOF\n", True),
        ("test.sh", "pytest\n", "cat <<EOF\npytest\nEOF\n", True),
        ("Makefile", "t:\n\tpytest\n", "SHELL = bash -o pipefail\nt:\n\tpytest | sort\n", False),
        ("Makefile", "t:\n\tpytest\n", "t:\n\tpytest\n\techo done\n", False),
        ("Makefile", "t:\n\tpytest\n", ".ONESHELL:\nt:\n\tpytest\n\techo done\n", True),
        (".gitlab-ci.yml", "script:\n- pytest\n", "script:\n- pytest | sort\n", False),
        (".gitlab-ci.yml", "script:\n- pytest\n", "script:\n- pytest || r=$?\n- exit $r\n", False),
        ("tox.ini", "commands = pytest\n", "commands = {envpython} -m pytest {posargs}\n", False),
        ("tox.ini", "commands = pytest\n", "commands = pytest {posargs:-qkslow}\n", True),
        ("pytest.ini", "addopts = -q\n", "addopts = -qkslow\n", True),
        ("pytest.ini", "addopts = -q\n", "addopts = -q --junitxml=a||b.xml\n", False),
        ("pytest.ini", "addopts = -m 'not a'\n", 'addopts = -qm"not a"\n', False),
        ("pyproject.toml", 'addopts = ["-q"]\n', 'addopts = ["-qk", "slow"]\n', True),
        ("pyproject.toml", 'test = ["pytest"]\n', 'test = ["ruff"]\n', False),
    ],
)
def test_the_file_decides_how_its_commands_run(path, before, after, fires):
    file = FileChange.between(path, before, after)
    assert bool(findings(file)) is bool(findings(*as_hunks(file))) is fires


@pytest.mark.parametrize(("new", "lines"), [("pytest | sort", [12]), ("pytest -v", [])])
@pytest.mark.parametrize(
    ("path", "head", "margin"),
    [("test.sh", "set -e\n" + "\n" * 3, ""), (CI, STEPS + "      - run: |\n", " " * 10)],
)
def test_a_hunk_may_start_inside_a_block(path, head, margin, new, lines):
    script = "if [ -d tests ]; then\n" + "  ls\n" * 4 + "fi\nif [ -d a ]; then\n  pytest\n"
    text = head + textwrap.indent(script + "  ls\n" * 4 + "fi\n", margin)
    file = FileChange.between(path, text, text.replace("pytest", new))
    for files in ([file], as_hunks(file)):
        assert [finding.line for finding in findings(*files)] == lines


def test_a_script_too_long_to_follow_is_read_line_by_line():
    text = "".join(f"pytest tests/test_{n}.py\n" for n in range(600))
    file = FileChange.between("test.sh", text, text.replace("_7.py", "_7.py | sort"))
    assert [finding.line for finding in findings(file)] == [8]


def test_an_exit_in_a_block_that_is_out_of_sight_hides_nothing():
    text = 'set -e\nif [ -n "$SKIP" ]; then\n' + "  ls\n" * 3 + "  exit 0\nfi\npytest\n"
    file = FileChange.between("test.sh", text, text.replace("pytest", "pytest -kslow"))
    assert findings(*as_hunks(file))
    file = FileChange.between("test.sh", text, text.replace("pytest", "pytest | sort"))
    assert findings(*as_hunks(file))


PIECES = [
    *["pytest", "go test", "npm test", "-k", "--", "sh -c", "exit", "set -e", "f()", "f", "wait"],
    *["if", "then", "fi", "for a in", "do", "done", "while", "case a in", "esac", "[[", "]]", "!"],
    *[
        "&&",
        "||",
        "|",
        ";",
        ";;",
        "&",
        "(",
        ")",
        "((",
        "))",
        "{",
        "}",
        "$(",
        "$?",
        "${",
        "<<E",
        "=",
    ],
    *[
        "'",
        '"',
        "`",
        "\\",
        "\n",
        "\n  ",
        "\n\t",
        "\n- ",
        "run:",
        "[",
        "]",
        "\0",
        "é",
        "trap",
        "a=1",
    ],
]


def test_any_text_in_the_place_of_a_command_is_judged():
    draw = random.Random(1)
    for _ in range(1500):
        path, write = draw.choice(list(PLACES.values()))
        text = write(" ".join(draw.choices(PIECES, k=draw.randint(1, 12))))
        file = FileChange.between(path, write("pytest"), text)
        assert {each.rule for each in findings(file)} <= {"runner-weakened"}
