from hypothesis import given
from hypothesis import strategies as st
from wcwidth import wcswidth

from toolrooms.gateways.telnet.wrapping import wrap


def test_words_addresses_indents_and_wide_characters():
    address = "https://example.org/a/very/long/address"
    assert wrap(f"  see {address} for tides", 12) == ["  see", f"  {address}", "  for tides"]
    assert wrap("潮汐是海水的涨落 ok", 7) == ["潮汐是", "海水的", "涨落 ok"]
    assert wrap("cafe\u0301s", 4) == ["cafe\u0301", "s"]


@given(st.text("ab  潮e\u0301🌊", max_size=200), st.integers(20, 40))
def test_every_row_fits_and_only_spaces_are_lost(text, width):
    rows = wrap(text, width)
    assert all(wcswidth(row) <= width for row in rows)
    assert "".join(rows).replace(" ", "") == text.replace(" ", "")
