"""JUnit XML: a test case for each check and for each cause."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fuzzcore.render.fitting import Room, fit
from fuzzcore.render.view import Cause, View
from fuzzcore.text import defuse_workflow_commands

_MAX_BYTES = 5_000_000
_ROOM = Room(causes=1000, rows=1000, lines=60, width=1000)


class _Test(NamedTuple):
    group: str
    name: str
    status: str
    message: str
    details: str = ""


def junit(view: View) -> str:
    return fit(view, _draw, _ROOM, _MAX_BYTES)


def _draw(view: View) -> str:
    cases = list(_cases(view))
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(case.status == "fail" for case in cases)),
        "errors": "0",
    }
    skipped = str(sum(case.status == "skip" for case in cases))
    root = Element("testsuites", counts, name=view.tool)
    suite = SubElement(root, "testsuite", counts, name=view.title, skipped=skipped, time="0")
    for case in cases:
        suite.append(_element(view.tool, case, view.brief))
    facts = [f"{label}: {value}" for label, value in view.facts]
    facts = ["; ".join(facts)] if view.brief else facts
    SubElement(suite, "system-out").text = "\n".join([view.verdict, *facts, *view.notices])
    indent(root)
    for element in suite.iterfind("testcase") if view.brief else ():
        element.text = element[0].tail = None
    xml = defuse_workflow_commands(tostring(root, encoding="unicode"), "&#{};")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def _cases(view: View) -> Iterator[_Test]:
    """The file has a failure exactly when the run fails, since CI servers judge by that alone."""
    cases = [_Test("checks", check.name, check.status, check.message) for check in view.checks]
    details = _examples if view.brief else _details
    cases += [
        _Test(cause.group, cause.title, cause.status, cause.summary or cause.title, details(cause))
        for cause in view.causes
    ]
    if not cases or (view.status == "fail" and all(case.status != "fail" for case in cases)):
        yield _Test("checks", "verdict", view.status, view.verdict)
    for case in cases:
        tolerated = case.status == "fail" and view.status != "fail"
        yield case._replace(status="warn") if tolerated else case


def _details(cause: Cause) -> str:
    lines = [f"failures with this cause: {cause.count}"]
    lines += [line.sign + line.text for line in cause.example]
    lines += [f"{label}: {value}" for label, value in cause.facts]
    return "\n".join([*lines, cause.command]).rstrip()


def _examples(cause: Cause) -> str:
    example = "\n".join(line.sign.strip() + line.text for line in cause.example)
    facts = (f"{label}: {value}" for label, value in cause.facts)
    return "\n".join(["  ·  ".join([example, *cause.others]), *facts])


def _element(tool: str, case: _Test, brief: bool) -> Element:
    element = Element("testcase", classname=f"{tool}.{case.group}", name=case.name, time="0")
    text = f"{case.message}\n{case.details}".rstrip()
    if case.status == "fail":
        failure = SubElement(element, "failure", message=case.message, type=case.group)
        failure.text = case.details if brief else text
    elif case.status == "skip":
        SubElement(element, "skipped", message=case.message)
    else:
        prefix = "warning: " if case.status == "warn" else ""
        SubElement(element, "system-out").text = prefix + text
    return element
