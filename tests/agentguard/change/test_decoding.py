"""No encoding, and no stray byte, hides a secret or moves a line."""

import random

from hypothesis import given
from hypothesis import strategies as st

from agentguard.change.decoding import decode, decode_file
from tests.agentguard.repos import check, ci, token

WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


def secret_lines(report):
    return sorted((each["path"], each["line"]) for each in check(report, "secret-scan")["findings"])


def each_way_in(repo, contents):
    """The findings in the work tree, in the index, in a commit and in a binary patch."""
    repo.commit({"keep": "x\n"})
    repo.write(contents)
    yield secret_lines(ci())
    repo.git("add", "--all")
    yield secret_lines(ci("--staged"))
    repo.commit()
    yield secret_lines(ci("--base", "HEAD~"))
    yield secret_lines(ci("--diff", "-", stdin=repo.git("format-patch", "-1", "--stdout")))


def test_a_token_is_found_on_its_line_in_any_encoding(repo):
    text = f"# Zoë\r\n\r\nkey = {token()}\r\n"
    contents = {name: text.encode(name) for name in [*WIDE, "utf-8-sig", "cp1252", "mac_roman"]}
    contents["shift_jis"] = f"# 表\n\nkey = {token()}\n".encode("shift_jis")
    for findings in each_way_in(repo, contents):
        assert findings == sorted((name, 3) for name in contents)


def test_a_token_is_found_once_in_a_file_that_no_one_encoding_reads(repo):
    line, plain = f"key = {token()}\n", "nothing to see\n" * 4
    noise = random.Random(0).randbytes(3000)
    contents = {}
    for name in WIDE:
        contents |= {
            f"stray-first-{name}": b"\xe9" + line.encode(name),
            f"stray-within-{name}": plain.encode(name) + b"x" + line.encode(name),
            f"stray-last-{name}": line.encode(name) + b"\n",
            f"then-ascii-{name}": plain.encode(name) + line.encode(),
            f"then-more-ascii-{name}": plain.encode(name) + line.encode() + b"\n",
            f"after-long-ascii-{name}": plain.encode() * 200 + line.encode(name),
            f"chinese-{name}": f"我的包裹在哪里\n{line}".encode(name),
            f"within-japanese-{name}": f"トークンは{token()}です".encode(name),
            f"within-chinese-{name}": f"这是我的令牌{token()}请保密".encode(name),
            f"in-a-program-{name}": b"\0" + noise + f"KEY\0{token()}\0".encode(name) + noise,
        }
    for findings in each_way_in(repo, contents):
        assert [path for path, _ in findings] == sorted(contents)


def test_other_alphabets_and_old_secrets_raise_no_alarm(repo):
    old = b"x" + f"key = {token()}\n".encode("utf-16-le")
    repo.commit({"old": old})
    russian = 'password = "ВведитеПарольЕщёРазПожалуйста"\n'
    repo.write({name: russian.encode(name) for name in WIDE} | {"old": old + b"more"})
    assert secret_lines(ci()) == []


@given(st.binary())
def test_lines_stay_where_git_counts_them(data):
    assert decode(data).split("\n") == [decode(line) for line in data.split(b"\n")]
    assert b"\0" in data or decode_file(data) == decode(data)
    decode_file(data).encode()  # No lone surrogate, which a report could not store.


def test_a_stray_byte_leaves_the_rest_as_it_is():
    assert decode("Zoë €".encode() + b" caf\xe9") == "Zoë € café"
