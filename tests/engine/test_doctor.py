from tests.support.backends import TAVILY, listed, rows
from tests.support.process import toolrooms
from tests.support.services import HN, hn
from tests.support.vendors import VENDORS, play

KEYS = {"TAVILY_API_KEY": "made-up", "ODDS_API_KEY": "made-up"}
ODDS = "api.the-odds-api.com"


async def doctor(*flags, env=KEYS):
    status, out, _ = await toolrooms("doctor", "--wait", 0, *flags, env=env)
    return status, {line.split()[0]: line.split(maxsplit=2)[1:] for line in out.splitlines()}


async def test_doctor_names_faults_and_leaves_paid_services_alone(upstream):
    upstream.on(HN, hn(("Waymo to launch driverless cars", "2018-11-14")))
    upstream.on("alfred.stlouisfed.org", "DATE,CPIAUCSL_20240115\n2023-12-01,308.850")
    status, lines = await doctor()
    states = [lines[name][0] for name in ("hn", "fred", "arxiv", "tavily", "odds")]
    assert (status, states) == (1, ["ok", "ok", "FAULT", "off", "off"])
    assert not upstream.seen(TAVILY) + upstream.seen(ODDS)


async def test_with_paid_each_keyed_service_is_asked_once(upstream):
    upstream.on(TAVILY, listed(rows("sea", title="Python")))
    upstream.on(ODDS, {"message": "API key made-up is not valid"}, 401)
    _, lines = await doctor("--paid")
    assert [lines[name][0] for name in ("tavily", "odds", "exa")] == ["ok", "FAULT", "off"]
    assert "Correct its key" in lines["odds"][1] and "made-up" not in lines["odds"][1]
    assert len(upstream.seen(TAVILY)) == len(upstream.seen(ODDS)) == 1


async def test_with_paid_the_model_makes_one_tool_call(upstream):
    claude = VENDORS["anthropic"]
    env = {"TOOLROOMS_LLM_MODEL": claude.model, claude.variable: "made-up"}
    play(upstream, claude, claude.reply("high_tide", {"port": "Dover"}), claude.reply("At noon."))
    unpaid, called, talked = [
        (await doctor(*flags, env=env))[1]["model"] for flags in ((), ["--paid"], ["--paid"])
    ]
    assert (unpaid[0], len(upstream.seen(claude.path))) == ("off", 2)
    assert called == ["ok", f"{claude.model} made a tool call, for $0.0060."]
    assert talked[0] == "FAULT" and "made no tool call" in talked[1]


async def test_a_model_of_unknown_price_is_a_fault_even_unpaid(upstream):
    _, lines = await doctor(env={"TOOLROOMS_LLM_MODEL": "openai:new", "OPENAI_API_KEY": "made-up"})
    assert lines["model"][0] == "FAULT" and "TOOLROOMS_LLM_INPUT_PRICE" in lines["model"][1]
