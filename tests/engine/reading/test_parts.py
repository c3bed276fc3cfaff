"""A page comes in parts that end at a boundary, and that together are the page."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolrooms.engine.reading.parts import part_end

HEADER = "| Port | Tons |\n|---|---|\n"
ROWS = [f"| Port {n} | {n},500 |" for n in range(30)]
CODE = "```python\n" + "".join(f"total += {n}00\n" for n in range(6)) + "```"


def parts(text, size):
    start = 0
    while start < len(text):
        end = part_end(text, start, start + size)
        assert start < end <= start + size
        yield text[start:end]
        start = end


@given(st.lists(st.sampled_from([*"a1 .\n#|字", "```", "\n|---|\n"])), st.integers(1, 40))
def test_the_parts_are_the_page(pieces, size):
    assert "".join(parts("".join(pieces), size)) == "".join(pieces)


@pytest.mark.parametrize("figure", ["48 million", "$ 1,250.75", "1 000 000", "4 May", "3.5 %"])
def test_no_size_of_part_splits_a_figure(figure):
    text = f"The new harbour wall will cost {figure} or so, said the board at its meeting."
    for size in range(20, len(text)):
        assert any(figure in part for part in parts(text, size)), size


def test_text_without_spaces_is_not_cut_inside_a_figure():
    text = "港口的新防波堤将耗资4800万元并于明年完工"
    assert all(any("4800" in part for part in parts(text, size)) for size in range(8, 20))


def test_code_that_fits_a_part_is_not_split_and_a_heading_stays_with_its_text():
    text = f"{'Some words. ' * 9}\n\n## Sums\n\n{CODE}\n\nThe end."
    for size in range(len(CODE) + 10, len(text)):
        assert any(f"## Sums\n\n{CODE}" in part for part in parts(text, size)), size


async def read_all(desk, upstream, text, size):
    ada = await desk()
    upstream.on("a", text)
    replies = [await ada(f"web fetch {upstream.base}/a max_chars:{size}")]
    while replies[-1].data["next_offset"]:
        replies.append(await ada("more"))
    assert len(replies) > 2 and "".join(reply.data["text"] for reply in replies) == text
    return replies


async def test_each_part_of_a_table_has_whole_rows_under_its_headings(desk, upstream):
    for reply in await read_all(desk, upstream, HEADER + "\n".join(ROWS), 150):
        whole = reply.data["lead_in"] + reply.data["text"]
        assert whole.startswith(HEADER) and whole.strip() in reply.text
        assert set(whole.removeprefix(HEADER).splitlines()) <= set(ROWS)


async def test_each_part_of_long_code_has_whole_lines_between_fences(desk, upstream):
    for reply in await read_all(desk, upstream, CODE, 40):
        code = reply.text.partition("```python\n")[2].partition("```")
        assert code[1] and set(code[0].splitlines()) <= set(CODE.splitlines())
