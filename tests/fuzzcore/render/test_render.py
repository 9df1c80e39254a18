import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from fuzzcore.render import render
from fuzzcore.render.markdown import inline
from fuzzcore.render.view import Cause, Check, DiffLine, Span, View, patch_lines
from fuzzcore.text import visible
from tests.fuzzcore.render.views import AWKWARD_TEXTS, view_full_of

GITHUB_MARKDOWN = MarkdownIt("gfm-like")


class Page(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def page_of(view, format_name):
    rendered = render(view, format_name)
    return Page(GITHUB_MARKDOWN.render(rendered) if format_name == "markdown" else rendered)


@pytest.mark.parametrize("format_name", ["markdown", "junit", "html"])
@pytest.mark.parametrize("text", AWKWARD_TEXTS, ids=range(len(AWKWARD_TEXTS)))
def test_users_text_stays_text(text, format_name):
    page = page_of(view_full_of(text), format_name)
    assert page.tags == page_of(view_full_of("plain"), format_name).tags
    assert visible(text).strip() in page.text
    rendered = render(view_full_of(text), format_name)
    assert not re.search(r"(?m)^\s*::|##\[|[\x00-\x09\x0b-\x1f]", rendered)


@given(st.text("ab1 \n\\`*_[]()<>|&~#$:/.-+=!@w") | st.text())
def test_inline_markdown_reads_back_unchanged(text):
    page = Page(GITHUB_MARKDOWN.render(inline(text)))
    assert page.tags in ([], [("p", [])])
    assert page.text.replace("\u2060", "").strip() == visible(text).replace("\u2060", "").strip()


def test_markdown_notifies_nobody():
    assert inline("@octocat #12") == r"@&NoBreak;octocat \#&NoBreak;12"


@pytest.mark.parametrize(
    ("format_name", "limit"), [("markdown", 65_536), ("html", 5_000_000), ("junit", 5_000_000)]
)
def test_a_huge_run_fits_and_says_what_was_cut(format_name, limit):
    view = view_full_of("<é>" * 600, copies=2)
    rendered = render(replace(view, causes=view.causes * 500), format_name)
    assert len(rendered.encode()) < limit
    assert re.search(r"Left out for size: [\d,]+ causes", rendered)


def test_long_context_does_not_hide_the_edit():
    line = DiffLine("+", [Span("a" * 9000), Span("EDIT", marked=True), Span("b" * 9000)])
    view = View("tool", "t", "fail", "v", causes=[Cause("c", "g", 1, "fail", example=[line])])
    assert "aaaEDITbbb" in render(view, "markdown")
    assert "aaa<mark>EDIT</mark>bbb" in render(view, "html")


@pytest.mark.parametrize("status", ["pass", "warn", "fail"])
@pytest.mark.parametrize("check_status", [None, "pass", "warn", "fail"])
def test_junit_fails_exactly_when_the_run_does(status, check_status):
    view = View("tool", "t", status, "v")
    if check_status:
        view = replace(view, checks=[Check("c", check_status, "m")])
    suite = ElementTree.fromstring(render(view, "junit")).find("testsuite")
    failures = suite.findall("testcase/failure")
    assert bool(failures) == (status == "fail")
    assert int(suite.get("failures")) == len(failures)
    assert int(suite.get("tests")) == len(suite.findall("testcase")) > 0


def test_patch_headers_are_not_taken_for_changed_lines():
    lines = patch_lines("--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- old\n+new\n")
    assert [line.sign for line in lines] == [" ", " ", " ", "-", "+"]
    assert lines[3].text == "-- old"
