from io import BytesIO
from pathlib import Path

import pytest

from tests.support import corpora
from tests.support.process import toolrooms
from toolrooms.engine.text import encoding_of, saved_lines, saved_text

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text", ["title: Café\r\n", "KEY=x$#%^&*(){}[]|<>~~~;;;\n", "price: £5 – “so” €3 ½\n" * 300]
)
def test_a_saved_file_reads_the_same_in_any_encoding(text, encoding):
    data = text.encode(encoding)
    assert saved_text(data) == text


@pytest.mark.parametrize(
    "text", ["", "é", "ÀÉÎÕÜ ÿþ ×÷", "東京 🌊 Zażółć", "$#%^&*", "┌──┐\n└──┘\n", "A4×3\n"]
)
def test_utf8_is_never_taken_for_something_else(text):
    assert saved_text(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
def test_a_whole_file_is_judged_by_all_of_it(encoding):
    data = ("a: b\n" * 100_000 + "title: Café crème à la française").encode(encoding)
    assert saved_text(data).endswith("à la française")


def test_what_a_file_says_of_an_encoding_is_only_text():
    text = '<meta charset="windows-1252"> Café'
    assert saved_text(text.encode()) == text


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1251", "Повысит ли банк ключевую ставку на этой неделе"),
        ("shift_jis", "日本銀行は今週の会合で金利を引き上げますか"),
        ("gbk", "中国人民银行本周是否会再次提高存款准备金率"),
    ],
)
async def test_a_world_file_in_another_code_page(encoding, title):
    Path("w.yaml").write_text(f"start: a\nrooms:\n  a:\n    title: {title}\n", encoding)
    assert title in (await toolrooms("run", "--world", "w.yaml", "look")).out


def test_a_stream_that_begins_in_ascii_is_utf8_unless_told():
    plain = corpora.jsonl({"id": f"d{n}", "text": "plain words " * 9} for n in range(2000))
    text = plain + corpora.jsonl([{"id": "last", "text": "Café"}])
    Path("a.jsonl").write_text(text, "utf-8")
    Path("b.jsonl").write_text(text, "cp1252")
    assert corpora.run("build", "a", "a.jsonl").status == 0
    refused = corpora.run("build", "b", "b.jsonl")
    assert refused.status and "line 2001" in refused.err and "--encoding" in refused.err
    assert corpora.run("build", "b", "b.jsonl", "--encoding", "cp1252").status == 0
    assert all("Café" in corpora.run("get", name, "last").out for name in "ab")
    assert "no text encoding" in corpora.run("build", "c", "b.jsonl", "--encoding", "zip").err


def test_damaged_utf16_is_refused_and_not_read_as_something_else():
    data = "a,b\ncafé".encode("utf-16")[:-1]
    with pytest.raises(UnicodeError):
        list(saved_lines(BytesIO(data), encoding_of(data)))
