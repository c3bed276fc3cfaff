"""Replies written here are made up, in the shapes that the services document."""

import json

import pytest

from tests.support.process import sample
from tests.support.services import FUTURE, sealed
from tests.support.upstream import Answer

ODDS, FRED, BLS = "api.the-odds-api.com/v4", "api.stlouisfed.org/fred", "api.bls.gov"
LIVE_CSV, VINTAGE_CSV = "fred.stlouisfed.org", "alfred.stlouisfed.org"
KEY = "s3cret-key-123"


@pytest.fixture
async def keyed(game):
    await game.start(odds_api_key=KEY, fred_api_key=KEY, bls_api_key=KEY)
    return await game.join("Ada", "library")


def event(home, starts):
    def market(key, ours, theirs):
        outcomes = [{"name": "Visitors", "price": theirs}, {"name": home, "price": ours}]
        return {"key": key, "outcomes": outcomes}

    books = [{"markets": [market("h2h_lay", 9, 1.1), market("h2h", 1.25, 3.75)]}]
    return {
        "home_team": home,
        "away_team": "Visitors",
        "commence_time": starts,
        "bookmakers": books,
    }


def values(reply):
    return [row["value"] for row in reply.data["observations"]]


async def test_a_missing_key_names_its_variable(ada, upstream):
    for line, variable in (("odds nba", "ODDS_API_KEY"), ("series jobless rate", "FRED_API_KEY")):
        reply = await ada(line)
        assert reply.code == "unconfigured" and variable in reply.text
    assert not upstream.requests


async def test_past_odds_are_pre_game_with_the_margin_removed(keyed, upstream):
    games = [event("Hawks", "2024-11-02T00:00:00Z"), event(FUTURE, "2024-10-31T23:00:00Z")]
    snapshot = {"timestamp": "2024-10-31T23:55:00Z", "next_timestamp": FUTURE, "data": games}
    upstream.on(f"{ODDS}/historical", snapshot)
    reply = await keyed("odds hawks asof:2024-11-01")
    assert sealed(reply) and not upstream.seen(f"{ODDS}/sports")
    assert [g["probabilities"] for g in reply.data["games"]] == [{"Visitors": 0.25, "Hawks": 0.75}]
    assert (await keyed("odds nba asof:2024-10-31T23:50Z")).data["games"] == []


async def test_refused_history_is_never_answered_from_live_odds(keyed, upstream):
    upstream.on(
        f"{ODDS}/historical", {"error_code": "HISTORICAL_UNAVAILABLE_ON_FREE_USAGE_PLAN"}, 401
    )
    upstream.on(f"{ODDS}/sports/", [event(FUTURE, "2030-01-01T00:00:00Z")])
    reply = await keyed("odds nba asof:2024-11-01")
    assert sealed(reply) and reply.code == "upstream_failed" and "paid plan" in reply.text
    assert (await keyed("odds nba")).data["games"]


@pytest.mark.parametrize(
    ("code", "kind"), [("INVALID_KEY", "bad_key"), ("OUT_OF_USAGE_CREDITS", "out_of_credit")]
)
async def test_the_meanings_of_401(keyed, upstream, code, kind):
    upstream.on(ODDS, {"error_code": code, "message": KEY}, 401)
    reply = await keyed("odds nba")
    assert reply.troubles == {"odds": kind} and KEY not in str(reply)


async def test_a_team_is_found_among_recorded_odds(keyed, upstream, game):
    game.clock.advance(days=-60)
    upstream.on(
        f"{ODDS}/sports", [{"key": "baseball_mlb"}, {"key": "golf_x", "has_outrights": True}]
    )
    upstream.on(f"{ODDS}/sports/baseball_mlb", sample("odds/odds_mlb.json"))
    (found,) = (await keyed("odds mets")).data["games"]
    assert found["away"] == "New York Mets" and found["bookmakers"] > 5
    assert sum(found["probabilities"].values()) == pytest.approx(1, abs=0.001)


async def test_a_keyless_vintage_is_the_last_whole_day_before_the_bound(ada, upstream):
    csv = "observation_date,GDP_20181024\r\n2018-01-01,1.5\r\n2018-04-01,.\r\n2019-01-01,777\r\n"
    upstream.on(VINTAGE_CSV, csv)
    reply = await ada("series gdp asof:2018-10-26")
    assert (values(reply), reply.data["vintage"]) == ([1.5], "2018-10-24")
    assert upstream.seen(VINTAGE_CSV)[0].params["vintage_date"] == "2018-10-24"


@pytest.mark.parametrize(
    "answer",
    [
        Answer("observation_date,GDP\n2018-01-01,777"),
        Answer("observation_date,GDP_20260101\n2018-01-01,777"),
        Answer("<html>777</html>"),
        Answer("", 404),
    ],
)
async def test_anything_but_the_vintage_is_refused(ada, upstream, answer):
    upstream.on(VINTAGE_CSV, answer)
    upstream.on(LIVE_CSV, "observation_date,GDP\n2018-01-01,777")
    reply = await ada("series GDP asof:2018-10-26")
    assert not reply.ok and "777" not in reply.text and not upstream.seen(LIVE_CSV)


async def test_the_catalogue_of_today_stays_out_of_a_vintage(keyed, upstream):
    about = {"id": "OLD", "title": "Stock (DISCONTINUED)", "notes": FUTURE, "units": FUTURE}
    upstream.on(f"{FRED}/series", {"seriess": [about | {"realtime_start": "2026-01-01"}]})
    upstream.on(f"{FRED}/series/search", {"seriess": [{"id": "NEW", "title": FUTURE}, about]})
    rows = {"observations": [{"date": "2018-01-01", "value": "2", "realtime_start": "2018-10-24"}]}
    absent = Answer({"error_message": "does not exist in ALFRED but may exist in FRED"}, 400)
    upstream.on(f"{FRED}/series/obs", lambda r: absent if r.params["series_id"] == "NEW" else rows)
    reply = await keyed("series money stock asof:2018-10-26")
    assert sealed(reply) and (reply.data["title"], values(reply)) == ("Stock", [2])
    assert all(request.params["realtime_end"] == "2018-10-24" for request in upstream.requests)


async def test_bls_has_no_past_except_through_a_twin(ada, upstream):
    upstream.on(VINTAGE_CSV, "observation_date,UNRATE_20241030\n2024-09-01,4.1")
    twin = await ada("series LNS14000000 asof:2024-11-01")
    assert values(twin) == [4.1] and "twin" in twin.text
    upstream.on(VINTAGE_CSV, "", 404)
    assert (await ada("series APU0000701111 asof:2024-11-01")).code == "time_locked"
    assert not upstream.seen(BLS)


async def test_bls_skips_annual_averages_and_gaps(ada, upstream):
    rows = [("M13", "9"), ("M10", "-"), ("M09", "4.4"), ("M08", "4.3")]
    data = [{"year": "2025", "period": period, "value": value} for period, value in rows]
    upstream.on(BLS, {"status": "REQUEST_SUCCEEDED", "Results": {"series": [{"data": data}]}})
    reply = await ada("series LNS14000000")
    assert values(reply) == [4.3, 4.4] and "▁█" in reply.text


@pytest.mark.parametrize(
    ("status", "said", "code"),
    [
        ("REQUEST_NOT_PROCESSED", f"the daily threshold for {KEY}", "upstream_failed"),
        ("REQUEST_FAILED", f"something odd about {KEY}", "upstream_failed"),
        ("REQUEST_SUCCEEDED", "Year range has been reduced", "upstream_failed"),
        ("REQUEST_SUCCEEDED", "Series does not exist for Series X", "not_found"),
    ],
)
async def test_bls_errors_sent_as_200_never_echo_the_key(keyed, upstream, status, said, code):
    upstream.on(BLS, {"status": status, "message": [said], "Results": {"series": [{"data": []}]}})
    reply = await keyed("series LNS14000000")
    assert reply.code == code and KEY not in str(reply)


async def test_recorded_series(keyed, upstream):
    upstream.on(f"{FRED}/series", sample("fred/series_gdp.json"))
    upstream.on(f"{FRED}/series/obs", sample("fred/observations_gdp.json"))
    live = await keyed("series GDP")
    assert (live.data["units"], live.data["observations"][-1]["date"]) == (
        "Billions of Dollars",
        "2024-07-01",
    )

    upstream.on(f"{FRED}/series/search", sample("fred/series_search.json"))
    assert len((await keyed("series monetary service index")).data["related"]) == 4

    upstream.on(f"{FRED}/series/obs", sample("fred/observations_realtime_range.json"))
    assert values(await keyed("series GDP asof:2017-06-01")) == [19027.6]

    # A reply of another endpoint is a failure, not an empty series.
    upstream.on(f"{FRED}/series/obs", sample("fred/vintagedates_gdp.json"))
    assert (await keyed("series GDPC1")).troubles == {"fred": "unreadable"}

    upstream.on(BLS, sample("bls/v2_apu0000701111_2022.json"))
    flour = await keyed("series APU0000701111")
    assert values(flour)[-1] == 0.522 and flour.data["title"].startswith("Flour")
    assert json.loads(upstream.seen(BLS)[0].body)["startyear"] == "2017"


async def test_recorded_vintage_csv(ada, upstream):
    upstream.on(VINTAGE_CSV, sample("fred/alfredgraph_cpiaucsl_20240115.csv"))
    assert values(await ada("series CPIAUCSL asof:2024-01-17"))[-1] == 308.85


async def test_a_long_shot_is_no_certainty(keyed, upstream):
    outcomes = [{"name": "Ants", "price": 1.0}, {"name": "Bees", "price": 49_999}]
    game = {"home_team": "Ants", "away_team": "Bees", "commence_time": "2030-01-01T00:00:00Z"}
    upstream.on(
        ODDS, [game | {"bookmakers": [{"markets": [{"key": "h2h", "outcomes": outcomes}]}]}]
    )
    assert "Ants 99.998%, Bees 0.002%" in (await keyed("odds nba")).text
