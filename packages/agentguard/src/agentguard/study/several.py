"""The studies of a project that several agents work in, as one report."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from agentguard.study.report import StudyReport
from agentguard.study.text import text
from agentguard.study.verdict import edited, verified
from agentguard.study.view import verdict, view
from fuzzcore.render.view import View
from fuzzcore.reports.records import Verdict, worst_status
from fuzzcore.reports.store import Format


class ProjectReport(Verdict):
    """One study for each agent that has settings in a project."""

    schema_name: Literal["agentguard.project"] = Field("agentguard.project", alias="schema")
    schema_version: Literal[1] = 1
    studies: list[StudyReport]

    @classmethod
    def of(cls, studies: list[StudyReport]) -> "ProjectReport":
        status = worst_status(study.status for study in studies)
        return cls(status=status, exit_code=max(s.exit_code for s in studies), studies=studies)


def _verified(report: ProjectReport) -> ProjectReport:
    if not report.studies:
        raise edited("studies", "there are none")
    derived = ProjectReport.of(list(map(verified, report.studies)))
    if (report.status, report.exit_code) != (derived.status, derived.exit_code):
        raise edited("status", f"they give {derived.status}, exit {derived.exit_code}")
    return report


PROJECT_REPORT = Format(
    ProjectReport, "a report of `benchmarks fuzz` on several agents", verify=_verified
)


def project_text(report: ProjectReport) -> str:
    pages = [f"== {study.guard.name} ==\n{text(study)}" for study in report.studies]
    return "\n\n".join([*pages, "\n".join(_verdicts(report))])


def project_view(report: ProjectReport) -> View:
    views = [(study.guard.name, view(study)) for study in report.studies]
    return View(
        tool="agentguard",
        title="Fuzz studies of " + ", ".join(name for name, _ in views),
        status=report.status,
        verdict=" ".join(_verdicts(report)),
        facts=[(f"{name}: {label}", value) for name, v in views for label, value in v.facts],
        notices=[f"{name}: {notice}" for name, v in views for notice in v.notices],
        causes=[replace(c, title=f"{name}: {c.title}") for name, v in views for c in v.causes],
        checks=[replace(c, name=f"{name}: {c.name}") for name, v in views for c in v.checks],
        tables=[replace(t, title=f"{name}: {t.title}") for name, v in views for t in v.tables],
        brief=any(v.brief for _, v in views),
        appendix=[replace(t, title=f"{name}: {t.title}") for name, v in views for t in v.appendix],
    )


def _verdicts(report: ProjectReport) -> list[str]:
    return [f"{s.guard.name}: {s.status}. {verdict(s)}" for s in report.studies]
