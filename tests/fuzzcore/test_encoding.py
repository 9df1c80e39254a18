"""Samples that the rule for accepting the library's answer must keep right."""

import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzcore.encoding import UTF_8, WINDOWS_1252, find_encoding
from fuzzcore.errors import UserError
from fuzzcore.files import open_text, read_text

UNICODE = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
]
WESTERN = [
    "Ma sœur a reçu la facture à Noël.",
    "Das Paket ist „zu groß“ für die Tür, und die Gebühr ist höher.",
    "Größe ÄÖÜß",
    "¿Dónde está mi pedido? ¡Envío al nº 5!",
    "Informações sobre o cartão.",
    "Päivämäärä on väärä.",
    "Ég þarf nýtt lykilorð.",
    "One café please.",
    "It says “declined” – why? I can’t log in…",
    "Acme™ © 2020 • 5\xa0kg, £20, 30°C",
    "A Škoda",
    "Hyvää päivää",
    "Perché non è arrivato? La carta è bloccata, il PIN è scaduto e la città è sbagliata.",
]
OTHERS = [
    ("Привет", "cp1251"),
    ("Где моя посылка?", "koi8_r"),
    ("Πού είναι το δέμα μου;", "cp1253"),
    ("荷物はどこですか。", "shift_jis"),
    ("我的包裹在哪里？", "gbk"),
    ("제 소포는 어디에 있나요?", "euc_kr"),
    ("Děkuji, ať se daří.", "cp1250"),
    ("Opłata została pobrana dwa razy, proszę o zwrot.", "cp1250"),
    ("Částka byla stržena dvakrát.", "cp1250"),
    ("Hesabıma giriş yapamıyorum.", "cp1254"),
    ("One café please.", "mac_roman"),
    ("Die Gebühr wurde doppelt abgebucht.", "cp850"),
]
PLAIN = "The invoice lists a second seat,billing\n"


def files_with(line):
    """A short file, a long one, and one whose only such line comes late."""
    row = f'"{line}",billing\n'
    return ["text,label\n" + rows for rows in (row, row * 100, PLAIN * 300 + row)]


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "file").write_bytes(data)
        with open_text(tmp_path / "file", [data]) as file:
            return file.read()

    return read


@pytest.mark.parametrize("encoding", UNICODE)
def test_unicode_is_read_with_a_mark_or_without(read, encoding):
    for line in ["plain", "Zoë 😀😊", "Привет", "上海的包裹", "# coding: koi8-r é"]:
        for text in files_with(line):
            assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("line", WESTERN)
def test_windows_1252_is_read(read, line):
    for text in files_with(line):
        assert read(text.encode("cp1252")) == text


def test_many_rows_in_a_page_like_windows_1252_are_refused(read):
    rows = (f"Molim povrat na račun, hoću odmah (order {number})\n" for number in range(300))
    with pytest.raises(UserError, match="is neither all UTF-8"):
        read("".join(rows).encode("cp1250"))


@pytest.mark.parametrize(("line", "encoding"), OTHERS)
def test_another_code_page_is_refused_at_its_line(read, line, encoding):
    for text, number in zip(files_with(line), (2, 2, 302), strict=True):
        with pytest.raises(UserError, match=f"file:{number}: is neither all UTF-8"):
            read(text.encode(encoding))


@pytest.mark.parametrize("line", ["Où est mon colis ?", "Não", "can’t", "我的包裹"])
def test_utf_8_with_a_stray_byte_is_refused(read, line):
    for text in files_with(line):
        with pytest.raises(UserError, match="is neither all UTF-8"):
            read(text.encode() + b"caf\xe9\n")


def test_a_policy_with_comments_in_another_code_page_still_loads(tmp_path):
    (tmp_path / "file").write_bytes("# Запрещённые команды\nkey: value".encode("cp1251"))
    assert read_text(tmp_path / "file", 99).endswith("\nkey: value")


def test_two_exports_joined_are_refused(read):
    with pytest.raises(UserError, match="is neither all UTF-8"):
        read("Un café.\n".encode("cp1252") * 50_000 + "Un café.\n".encode() * 50_000)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("text", ["rm -rf café\0\n", "text\nZoë\0\nnext\n", "text\nZoë\0\nnexts\n"])
def test_a_stray_zero_does_not_make_utf_16(read, text, encoding):
    assert read(text.encode(encoding)) == text


@settings(max_examples=100)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.integers(1, 9))
def test_utf_8_is_never_taken_for_anything_else_wherever_it_is_cut(text, size):
    data = text.encode()
    assert find_encoding(data[at : at + size] for at in range(0, len(data), size)) == UTF_8


@settings(max_examples=100)
@given(st.binary())
def test_any_bytes_give_text_or_a_message(read, data):
    with suppress(UserError):
        read(data).encode()


def test_memory_does_not_grow_with_the_file():
    chunk = (PLAIN * 6 + "Un café.\n").encode("cp1252") * 250
    find_encoding([chunk])
    tracemalloc.start()
    try:
        assert find_encoding(chunk for _ in range(60)) == WINDOWS_1252
        assert tracemalloc.get_traced_memory()[1] < 10 * len(chunk)
    finally:
        tracemalloc.stop()
