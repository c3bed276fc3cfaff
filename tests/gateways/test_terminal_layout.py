"""Tables, pages and the character set, as a terminal of a given width gets them."""

import pytest

from tests.support.services import GDELT
from toolrooms.engine.reading.markdown import as_prose
from toolrooms.gateways.telnet.paint import Style, paint
from toolrooms.world.view import Line, PageText, table

VERBS = table(("Verb", "Does"), [("find", "Search the web and the archives for any words at all")])
PAGE = """## Tides
- The moon pulls on the sea, and so does the sun

| Port | Range |
|---|---|
| Brest \\| Iroise | 7.9 m |

```
# no heading
```"""


def screen(lines, width):
    return paint(lines, Style(width)).decode().splitlines()


def test_the_widest_column_wraps_in_place_or_takes_rows_of_its_own():
    assert screen(VERBS, 40) == [
        "Verb  Does",
        "find  Search the web and the archives",
        "      for any words at all",
    ]
    assert screen(VERBS, 32)[1:] == [
        "find",
        "    Search the web and the",
        "    archives for any words at",
        "    all",
    ]


def test_a_table_that_cannot_fit_is_labelled():
    wide = table(("From", "To"), [("Saint Malo and Dinard", "Saint Peter Port, Guernsey")])
    assert screen(wide, 20) == [
        "From: Saint Malo and",
        "  Dinard; To: Saint",
        "  Peter Port,",
        "  Guernsey",
    ]


def test_an_example_that_wraps_does_not_look_like_two():
    text = Line("Try:\n  find senate polls before:2024-11-01")
    assert screen([text], 30) == ["Try:", "  find senate polls", "    before:2024-11-01"]


def test_a_page_is_rendered():
    assert screen([PageText(PAGE)], 30) == [
        "Tides",
        "=====",
        "- The moon pulls on the sea,",
        "  and so does the sun",
        "",
        "Port            Range",
        "Brest | Iroise  7.9 m",
        "",
        "    # no heading",
    ]


def test_a_page_written_in_markdown_flows_and_loses_its_marks():
    long = (
        "The **tide** comes in twice a day, as the [tables](t.md) of [the port](https://p.example)"
    )
    text = f"{long}\n**say**, and a[i](x.y) is 2**3**4.\n- Neaps"
    assert screen([PageText(text)], 200) == [
        "The tide comes in twice a day, as the tables of the port (https://p.example) say, "
        "and a[i](x.y) is 2**3**4.",
        "- Neaps",
    ]


def test_a_table_too_large_to_pad_is_left_as_it_is():
    rows = [f"| {'a' * 2000} |", *["| b |"] * 1000]
    assert screen([PageText("\n".join(rows))], 0) == rows


def test_a_snippet_reads_as_prose():
    snippet = "…it uses. ## Doors | Door | Use | |---|---| | [MCP](#mcp) | -3 |"
    assert as_prose(snippet) == "…it uses. Doors · Door · Use · MCP · -3"
    assert as_prose("ls | wc, or P(A|B) in C# 9") == "ls | wc, or P(A|B) in C# 9"


@pytest.mark.parametrize("width", [80, 50])
async def test_the_librarys_replies_fit(game, width):
    await game.start()
    wire = await game.wire("Ada")
    await wire.type(f"set width {width}")
    lines = ("north", "find time lock engine:corpus:manual", "read 1", "sources", "help")
    for line in (*lines, "readiness", "trace"):
        rows = (await wire.type(line)).splitlines()
        assert len(rows) > 5 and not any(row.startswith(("#", "|", "```")) for row in rows)
        assert all(len(row) <= width or "://" in row for row in rows)


async def test_a_short_command_takes_one_row_of_trace_at_50_columns(game):
    await game.start()
    wire = await game.wire("Ada")
    for line in ("set width 50", "look x", "help look"):
        await wire.type(line)
    rows = [row for row in (await wire.type("trace")).splitlines() if row.strip()]
    assert not any(row.startswith(" ") for row in rows)
    assert sum(row.endswith("(not_found)") for row in rows) == 1


async def test_a_waterfall_fits_50_columns_without_wrapping(game, upstream):
    upstream.on(GDELT, {"articles": []})
    await game.start()
    ada = await game.join("Ada", "library")
    await ada("find tides engine:gdelt")
    bars = [row for row in (await ada("trace last")).text.splitlines() if "█" in row]
    assert "GET api.gdeltproject.org" in bars[-1] and max(map(len, bars)) <= 50


async def test_more_splits_no_word(game):
    await game.start()
    bob, wire = await game.join("Bob", "newsroom"), await game.wire("Ada")
    await wire.type("west")
    whole = (await bob("wiki Skerrow Barrage")).data["text"]
    cut = next(n for n in range(200, 300) if whole[n - 3 : n + 3].isalpha())
    line = f"wiki Skerrow Barrage max_chars:{cut}"
    data = (await bob(line)).data
    end = data["next_offset"]
    assert (data["text"], whole[end - 1].isspace(), end < cut) == (whole[:end], True, True)
    word = whole[end:].split()[0]
    await wire.type(line)
    assert f"\r\n\r\n{word}" in await wire.type("more")


async def test_utf8_is_agreed_whichever_side_asks(game):
    await game.start()
    wire = await game.wire()
    await wire.until(b"\xff\xfb\x2a")
    wire.send(b"\xff\xfd\x2a")
    await wire.until(b"\xff\xfa\x2a\x01 UTF-8\xff\xf0")
    wire.send(b"\xff\xfa\x2a\x02UTF-8\xff\xf0\xff\xfb\x2a")
    await wire.until(b"\xff\xfd\x2a")
    wire.send(b"\xff\xfa\x2a\x01;ISO-8859-1;utf-8\xff\xf0")
    await wire.until(b"\xff\xfa\x2a\x02utf-8\xff\xf0")
    wire.send(b"\xff\xfa\x2a\x01;KOI8-R\xff\xf0")
    await wire.until(b"\xff\xfa\x2a\x03\xff\xf0")
    await wire.type("create Ada correct-horse")
    assert await wire.type("say naïve 潮") == 'You say, "naïve 潮"'
