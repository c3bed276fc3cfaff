import json
import sys

import pytest

from tests.support.clients import Player
from tests.support.model import model_settings, script
from tests.support.process import ROOT, serving, toolrooms
from tests.support.services import HN


async def test_run_waits_out_the_rate_limit_and_prints_one_reply_a_line(upstream, tmp_path):
    (tmp_path / "w.yaml").write_text(
        "start: a\nrooms: {a: {title: A, rate_limit: 1, tools: [search]}}"
    )
    lines = ["search tides engine:hn", "search ebb engine:hn"]
    done = await toolrooms("run", "--world", "w.yaml", "--json", *lines)
    assert (
        done.status == 0
        and [json.loads(line)["ok"] for line in done.out.splitlines()] == [True] * 2
    )
    assert len(upstream.seen(HN)) == 2 and not (tmp_path / "data").exists()


async def test_run_waits_for_a_resident_s_answer(upstream):
    script(upstream, "Good day.")
    env = {f"TOOLROOMS_{name.upper()}": value for name, value in model_settings(upstream).items()}
    done = await toolrooms("run", "north", "say Librarian, hello", env=env)
    assert 'Librarian says, "Good day.' in done.err and "Good day" not in done.out
    assert "disconnected" not in done.err


async def test_run_reads_standard_input_as_windows_saves_it():
    done = await toolrooms("run", stdin="say café\r\n\r\nnonsense\r\n".encode("utf-16"))
    assert done.status == 1 and done.out.startswith('You say, "café"\nThere is no command')


async def test_flags_beat_variables_which_beat_dotenv(tmp_path):
    (tmp_path / ".env").write_text("TOOLROOMS_WORLD=showcase\r\n", encoding="utf-8-sig")
    assert (await toolrooms("run", "look")).out.startswith("Crossroads")
    env = {"TOOLROOMS_WORLD": "default"}
    assert (await toolrooms("run", "look", env=env)).out.startswith("Workbench")
    assert (await toolrooms("run", "--world", "showcase", "look", env=env)).out.startswith(
        "Crossroads"
    )


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["serve", "--nope"], {}, "--nope"),
        (["serv"], {}, "Did you mean serve?"),
        (["serve", "--telnet-port", "70000"], {}, "--telnet-port"),
        (["serve", "--world", "absent.yaml"], {}, "absent.yaml"),
        (["serve"], {"TOOLROOMS_RATE_LIMITS": "maybe"}, "TOOLROOMS_RATE_LIMITS"),
        (["serve"], {"TOOLROOMS_TLS_CERT": "absent.pem"}, "absent.pem"),
    ],
)
async def test_a_bad_flag_setting_or_file_exits_2_with_a_plain_message(arguments, env, cause):
    done = await toolrooms(*arguments, env=env)
    assert done.status == 2 and cause in done.err and "Traceback" not in done.err


async def test_python_server_py_serves_and_a_taken_port_is_named(tmp_path):
    async with serving(tmp_path / "w", command=(sys.executable, ROOT / "server.py")) as server:
        assert (await (await Player.join(server.telnet_port, "Ada"))("look")).ok
        second = await toolrooms("serve", "--telnet-port", server.telnet_port)
        assert second.status == 2 and "--telnet-port" in second.err
