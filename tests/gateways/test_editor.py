from hypothesis import given
from hypothesis import strategies as st

from toolrooms.gateways.telnet.editor import LineEditor
from toolrooms.gateways.telnet.paint import wrap

plain = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=20)


def in_pieces(data, cuts, limit=100):
    editor, edges = LineEditor(limit), [0, *sorted(cuts), len(data)]
    return [
        line for n in range(len(edges) - 1) for line in editor.feed(data[edges[n] : edges[n + 1]])
    ]


@given(st.binary(max_size=80), st.lists(st.integers(0, 80)))
def test_packet_boundaries_change_nothing(data, cuts):
    assert in_pieces(data, cuts, 12) == LineEditor(12).feed(data)


@given(
    st.lists(st.tuples(plain, st.sampled_from(["\n", "\r\n", "\r\0", "\r"]))),
    st.lists(st.integers(0, 200)),
)
def test_any_line_ending_gives_the_lines_typed(typed, cuts):
    data = "".join(text + ending for text, ending in typed).encode()
    assert in_pieces(data, cuts) == [text for text, _ in typed]


@given(plain, plain, st.sampled_from("\x08\x7f"))
def test_backspace_erases_whole_characters(kept, erased, key):
    assert LineEditor().feed(f"{kept}{erased}{key * len(erased)}\n".encode()) == [kept]


def test_a_line_over_the_limit_is_refused_once():
    assert LineEditor(4).feed(b"four\n" + b"x" * 99 + b"\nok\n") == ["four", None, "ok"]


@given(st.text("ab 潮", max_size=200), st.integers(20, 60))
def test_wrapping_fits_and_loses_nothing(text, width):
    rows = wrap(text, width)
    assert all(len(row) + row.count("潮") <= width for row in rows)
    assert "".join(rows).replace(" ", "") == text.replace(" ", "")
