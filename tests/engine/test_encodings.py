import pytest

from engine.text import saved_encoding, stream_encoding

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "text", ["title: Café\r\n", "KEY=x$#%^&*(){}[]|<>~~~;;;\n", "price: £5 – “so” €3 ½\n" * 300]
)
def test_a_saved_file_reads_the_same_in_any_encoding(text, encoding):
    data = text.encode(encoding)
    assert data.decode(saved_encoding(data)) == text


@pytest.mark.parametrize("text", ["", "ÀÉÎÕÜ ÿþ ×÷", "東京 🌊 Zażółć", "$#%^&*", "┌──┐\n└──┘\n"])
def test_utf8_is_never_taken_for_something_else(text):
    assert text.encode().decode(saved_encoding(text.encode())) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_a_stream_may_be_sampled_inside_a_character(encoding):
    text = "a line about the tide 🌊 at 東京\n" * 9
    data = text.encode(encoding)
    assert {data.decode(stream_encoding(data[:cut])) for cut in range(100, 170)} == {text}
