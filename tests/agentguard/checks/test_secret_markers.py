from dataclasses import replace

import pytest

from agentguard.change import Change, FileChange
from agentguard.checks.secrets.scan import check
from agentguard.policy.file import dump_policy, parse_policy
from fuzzcore.errors import UserError

POLICY = parse_policy("secret_content_patterns: [{id: shop-key, contains: SHOP-KEY-}]")


def found(before, after, policy=POLICY):
    change = Change((FileChange.between("notes.txt", before, after),))
    return [(finding.rule, finding.line) for finding in check(change, policy)]


def test_only_an_added_marker_is_a_finding():
    assert found("one\n", "one\nuse SHOP-KEY-1\n") == [("shop-key", 2)]
    assert found("SHOP-KEY-1\n", "SHOP-KEY-1\nmore\n") == []
    assert found("SHOP-KEY-1\n", "gone\n") == []


def test_the_policy_may_name_its_own_markers():
    assert found(None, "SHOP-KEY-\n", replace(POLICY, own_path="notes.txt")) == []


def test_markers_survive_in_a_stored_policy():
    assert parse_policy(dump_policy(POLICY)) == POLICY


def test_a_marker_that_every_line_holds_is_refused():
    with pytest.raises(UserError, match=r"secret_content_patterns\[0\].contains"):
        parse_policy("secret_content_patterns: [{id: a, contains: ''}]")
