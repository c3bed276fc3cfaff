from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.bounds import parse_instant
from engine.scope import within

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
    [("03/04/2026", "ambiguous"), ("2026-02-30", "no such"), ("2026", "not a date")],
)
def test_doubtful_dates_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_instant(text)


@given(moments, st.none() | moments)
def test_an_inner_bound_never_loosens_an_outer_one(outer, inner):
    with within(outer), within(inner) as scope:
        assert scope.bound == min(outer, inner or outer)
