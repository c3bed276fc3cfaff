"""`include:` and `code_file:`, and what `check` finds in them."""

import pytest

from tests.support.mcp_servers import PLAIN
from tests.support.process import toolrooms
from toolrooms.engine.failures import SetupError
from toolrooms.server import plugins
from toolrooms.world.loading.worldfile import load_world, read_world
from toolrooms.world.scripts.names import unknown_names

FILES = {
    "world.yaml": """\
start: hall
include: [wings/*.yaml]
rooms:
  hall: {title: Hall, exits: {east: shed, west: loft}}
""",
    "wings/east.yaml": """\
include: ../world.yaml
everywhere: [data]
macros: {twice: double $1; double $1}
commands:
  double: {args: {n: int}, code_file: code/double.py}
rooms:
  shed:
    title: Shed
    on_enter: {code_file: code/greet.py}
""",
    "wings/west.yaml": "rooms:\n  loft:\n    title: Loft\n",
    "wings/code/double.py": "\ufefffactor = 2\r\nargs.n * factor\r\n",
    "wings/code/greet.py": '"Mind the step."\n',
}


def write(folder, changed=None):
    for name, text in (FILES | (changed or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return str(folder / "world.yaml")


async def test_they_serve_reload_and_export_as_one_world(game):
    await game.start(write(game.folder))
    ada = await game.join("Ada")
    assert (await ada("twice 4")).text == "8\n8"
    await ada("east")
    assert (await ada.hear("script")).text == "Mind the step."
    write(game.folder, {"wings/code/double.py": "args.n * 3", "wings/north.yaml": ""})
    assert (await ada("build reload")).ok
    assert (await ada("double 4")).text == "12"
    write(game.folder, {"wings/code/double.py": "1\n2 +"})
    assert "double.py:2: " in (await ada("build reload")).text
    (game.folder / "out.yaml").write_text((await ada("build export")).data["yaml"])
    assert load_world(game.folder / "out.yaml", plugins()).spec == game.server.world.layout.spec
    assert "(it replaced the exit to loft)" in (await ada("build link west shed room:hall")).text


WEST = FILES["wings/west.yaml"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("west.yaml", WEST + "    exits: {up: sky}\n", "west.yaml:4: There is no room sky"),
        ("west.yaml", WEST + "    titel: x\n", "west.yaml:4: There is no key titel"),
        ("west.yaml", WEST + "    title: x\n", "west.yaml:4: title appears twice"),
        ("west.yaml", WEST + "  Shed: {title: x}\n", r"west.yaml:4: .*first is at .*east.yaml:7"),
        ("west.yaml", WEST + "start: loft\n", "west.yaml:4: An included file cannot have start"),
        ("west.yaml", WEST + "format: 2\n", "west.yaml:4: This release reads format 1"),
        ("west.yaml", WEST + "everywhere: [wbe]\n", "west.yaml:4: The kit wbe"),
        ("west.yaml", WEST + "macros: {look: say hi}\n", "west.yaml:4: .*built-in"),
        ("west.yaml", WEST + "commands: {look: '1'}\n", "west.yaml:4: There are two verbs look"),
        ("west.yaml", WEST + "include: gone.yaml\n", "west.yaml:4: Cannot read .*gone.yaml"),
        ("west.yaml", WEST + "include: [x/*]\n", r"west.yaml:4: No file matches x/\*"),
        (
            "west.yaml",
            WEST + "    on_say: {code_file: no.py}\n",
            "west.yaml:4: Cannot read .*no.py",
        ),
        ("west.yaml", WEST + "\tx: 1\n", "west.yaml:4: This is not valid YAML"),
        ("west.yaml", "- a\n", "west.yaml:1: The file must be a mapping"),
        ("code/greet.py", "a = 1\n\nif a\n", "greet.py:3: Line 3 of the script has a syntax"),
        ("code/greet.py", "#" * 20_001, "east.yaml:9: .*20,000 characters"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_problem_names_its_own_file_and_line(tmp_path, name, text, message):
    with pytest.raises(SetupError, match=message):
        load_world(write(tmp_path, {f"wings/{name}": text}), plugins())


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("total = 1\ntotl + 1", "double.py:2: Line 2 of the script uses totl, which does not"),
        ("json.dumps(1)", "uses json, which does not exist"),
        ("await ctx.sya('x')", "uses ctx.sya, which does not exist. Did you mean say?"),
        ("await ctx.store.put('a', 1)", "uses ctx.store.put"),
        ("f'{ctx.entity.nmae}'", "Did you mean name?"),
        ("args.count", "uses args.count, which does not exist. It has: get, n."),
        ("import json as j\nfrom math import pi\n[j.dumps(x) for x in [pi] if (y := x)], y", ""),
        ("def f(a, *b, c=1, **d) -> Any:\n    return a, b, c, d, g\ng: List = len(ctx.room)", ""),
        ("try:\n    unicode\nexcept NameError as error:\n    print(error)", ""),
        ("ctx.mine = 1\nctx.mine, ctx.entity.get('name'), args['n'], await ctx.present()", ""),
        ("class A:\n    pass\nf = lambda args: args.other\nA, f", ""),
    ],
)
def test_unknown_names_are_found_and_working_scripts_pass(tmp_path, code, message):
    written, layout, _ = read_world(write(tmp_path, {"wings/code/double.py": code}), plugins())
    report = written.report(list(unknown_names(layout.spec)))
    assert message in report if message else report == ""


async def test_canned_replies_need_no_network_and_not_expect_can_fail(tmp_path, upstream):
    (tmp_path / "w.yaml").write_text(f"""\
start: a
rooms:
  a:
    title: A
    commands:
      tide: |
        reply = await ctx.http_get("{upstream.base}/tides", params={{"port": "St Ives"}})
        reply.json()["high"] + 1 if reply.ok else reply.status
      typo: ctx.sya
    tests:
      - {{type: tide, expect: "6", replies: [{{url: port=St Ives, json: {{high: 5}}}}]}}
      - {{type: tide, expect: "503", not_expect: "6", replies: [{{status: 503}}]}}
      - {{type: tide, replies: [{{method: post}}]}}
      - {{type: look, not_expect: [nothing of the kind, tide]}}
""")
    done = await toolrooms(
        "check", "w.yaml", env={"TOOLROOMS_FETCH_ALLOW": f"127.0.0.1:{upstream.port}"}
    )
    typo, unfitted, unwanted, verdict = done.out.splitlines()
    assert typo.startswith("w.yaml:9: Line 1 of the script uses ctx.sya")
    assert unfitted.startswith("w.yaml:13: ") and "no reply fits GET http" in unfitted
    assert unwanted.startswith("w.yaml:14: The test `look` expected no 'tide'.")
    assert (done.status, verdict[-21:], upstream.requests) == (1, "Tests passed: 2 of 4.", [])


async def test_canned_replies_stand_in_for_mcp_tools(tmp_path):
    (tmp_path / "w.yaml").write_text(f"""\
start: a
connectors:
  plain: {{command: [python, -S, {PLAIN}], read_only: [echo]}}
  down: {{command: ["false"]}}
rooms:
  a:
    title: A
    connectors: [down]
    tools:
      - {{use: mcp, connector: plain, only: [echo], cache: 60}}
      - {{use: mcp, connector: down, only: [ask]}}
    macros: {{wrap: connect call down ask $*}}
    commands: {{sum: "(await ctx.call('down', 'ask'))['n'] + 1"}}
    tests:
      - {{type: echo hi, expect: canned, replies: [{{tool: echo, text: canned}}]}}
      - {{type: "echo hi n:11", error: usage, replies: [{{tool: echo}}]}}
      - {{type: sum, expect: "6", replies: [{{tool: down ask, json: {{n: 5}}}}]}}
      - {{type: wrap it, expect: canned, replies: [{{tool: ask, text: canned}}]}}
      - {{type: ask, error: upstream_failed, replies: [{{tool: ask, status: 500}}]}}
      - {{type: echo hi, replies: [{{text: for HTTP}}, {{tool: down echo}}]}}
      - {{type: echo hi, expect: '"q": "hi"'}}
""")
    unfitted, verdict = (await toolrooms("check", "w.yaml")).out.splitlines()
    assert unfitted.startswith("w.yaml:20: ") and "no reply fits the tool plain echo" in unfitted
    assert verdict.endswith("Tests passed: 6 of 7.")
