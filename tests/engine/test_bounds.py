from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolrooms.engine.bounds import parse_instant
from toolrooms.engine.scope import within

moments = st.datetimes(datetime(1901, 1, 1), datetime(9000, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@given(moments, st.sampled_from(["%Y-%m-%d", "%Y/%-m/%-d", "%Y%m%d", "%d %b %Y", "%B %-d, %Y"]))
def test_a_bare_date_is_the_start_of_its_utc_day(moment, form):
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    assert parse_instant(moment.strftime(form)) == midnight


@given(moments, st.integers(-720, 840))
def test_an_iso_time_is_exact(moment, minutes):
    assert (
        parse_instant(moment.astimezone(timezone(timedelta(minutes=minutes))).isoformat()) == moment
    )


@given(st.text() | st.from_regex(r"[0-9]{1,8}([-/.T: ][0-9]{1,4}){0,5}Z?", fullmatch=True))
def test_any_text_is_a_utc_instant_or_a_value_error(text):
    try:
        assert parse_instant(text).utcoffset() == timedelta(0)
    except ValueError as error:
        assert "2026-09-30" in str(error) or "year" in str(error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2026", "ambiguous"),
        ("2026-02-30", "no such"),
        ("2026-13-01", "no such"),
        ("11/25/24", "year in full"),
        ("Nov 4", "year in full"),
        ("yesterday", "not a date"),
        ("2024-11-04 18:00 CST", "offset of CST"),
    ],
)
def test_doubtful_dates_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_instant(text)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("11/25/2024", "2024-11-25"),
        ("25.11.2024", "2024-11-25"),
        ("3/3/2024", "2024-03-03"),
        ("2020", "2020-01-01"),
        ("2024-11", "2024-11-01"),
        ("Nov 2024", "2024-11-01"),
        ("4th Sept. 2024", "2024-09-04"),
        ("2024-11-04 18:00 UTC", "2024-11-04T18:00Z"),
        ("2024-11-04 18:00 UTC+3", "2024-11-04T15:00Z"),
        ("2024/11/4 6pm", "2024-11-04T18:00Z"),
        ("Mon, 04 Nov 2024 18:00:00 -0500", "2024-11-04T23:00Z"),
        ("20241104180000", "2024-11-04T18:00Z"),
        ("Yesterday", "2021-03-30"),
        ("today", "2021-03-31"),
        ("a month ago", "2021-02-28"),
    ],
)
def test_a_date_with_one_meaning_is_read(text, meant):
    now = datetime(2021, 3, 31, 15, tzinfo=UTC)
    assert parse_instant(text, lambda: now) == parse_instant(meant)


@given(moments, st.none() | moments)
def test_an_inner_bound_never_loosens_an_outer_one(outer, inner):
    with within(outer), within(inner) as scope:
        assert scope.bound == min(outer, inner or outer)
