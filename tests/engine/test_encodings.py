from io import BufferedReader, BytesIO

import pytest

from engine.text import saved_lines, saved_text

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


@pytest.mark.parametrize("encoding", ENCODINGS[:-1])
@pytest.mark.parametrize("first", ["a", "ab", "abc", "abcd"])
def test_a_stream_is_whole_wherever_its_buffer_ends(encoding, first):
    text = first + " 東京 tide 🌊\n" * 9
    stream = BufferedReader(BytesIO(text.encode(encoding)), 16)
    assert "".join(line for line, _ in saved_lines(stream)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
def test_a_file_too_large_for_the_library_to_compare_is_read_by_its_last_letter(encoding):
    data = ("a: b\n" * 2_100_000 + "é").encode(encoding)
    assert saved_text(data).endswith("b\né")


def test_what_a_file_says_of_an_encoding_is_only_text():
    text = '<meta charset="windows-1252"> Café'
    assert saved_text(text.encode()) == text


def test_a_byte_that_windows_1252_lacks_loses_no_line():
    stream = BufferedReader(BytesIO(b"caf\xc3\xa9\ncaf\xe9 \x81\n\x93so\x94\n"))
    assert list(saved_lines(stream)) == [
        ("café\n", True),
        ("café \x81\n", False),
        ("“so”\n", False),
    ]


def test_damaged_utf16_is_refused_and_not_read_as_something_else():
    stream = BufferedReader(BytesIO("a,b\ncafé".encode("utf-16")[:-1]))
    with pytest.raises(UnicodeError):
        list(saved_lines(stream))
