import pytest

from toolrooms.engine.failures import SetupError
from toolrooms.server import plugins
from toolrooms.world.loading.worldfile import load_world

GOOD = "start: no\nrooms:\n  no:\n    title: Café\n    exits: {on: 101}\n  101:\n    title: 1984\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_works_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "w.yaml").write_bytes(GOOD.replace("\n", "\r\n").encode(encoding))
    rooms = load_world("w.yaml", plugins()).rooms
    assert {name: room.spec.title for name, room in rooms.items()} == {"no": "Café", "101": "1984"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "    exist: {}\n", r"w.yaml:8: There is no key exist here. Did you mean exits\?"),
        (GOOD.replace("on: 101", "on: 102"), r"w.yaml:5: There is no room 102. Did you mean 101"),
        (GOOD + "  hall:\n", r"w.yaml:8: The key title is missing"),
        (GOOD + "  NO: {title: Again}\n", r"w.yaml:8: NO appears twice"),
        (GOOD + "\tasof: 1\n", r"w.yaml:8: .*a tab"),
        (GOOD + "    asof: 03/04/2026\n", r"w.yaml:8: .*ambiguous"),
        (GOOD + "    tools:\n      - use: serch\n", r"w.yaml:9: .*did you mean search"),
        (GOOD + "    tools: [search, search]\n", r"w.yaml:8: There are two verbs fetch"),
        (GOOD + "format: 2\n", r"w.yaml:8: Format 2 is newer"),
        (GOOD + "    on_say: |\n      a = 1\n      yield a\n", r"w.yaml:10: .*no yield"),
        (GOOD + "    description: {a: b}\n", r"w.yaml:8: description must be text"),
        (GOOD + "    tools: [{use: 'no.such:kit'}]\n", r"w.yaml:8: .*No module named"),
        (GOOD + "    agents: {Ann: {modle: x}}\n", r"w.yaml:8: .*Did you mean model"),
        (GOOD + "connectors: [a]\n", r"w.yaml:8: connectors must be a mapping"),
        ("- a\n", r"w.yaml:1: the file must be a mapping"),
        (f"start: a\nrooms: {{{'a' * 41}: {{title: A}}}}", "at most 40 characters"),
        (f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 700}]", "over 32 MiB"),
        (GOOD.replace("start: ", "start:\xa0"), "no-break space"),
        (f"```yaml\n{GOOD}```\n", "Remove the ``` lines"),
        ("", "empty"),
        ("a: &a [*a]", "nests deeper"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_file_gets_line_cause_and_fix(tmp_path, text, message):
    (tmp_path / "w.yaml").write_text(text)
    with pytest.raises(SetupError, match=message):
        load_world("w.yaml", plugins())


@pytest.mark.parametrize("ending", ["", "# \u2028\n"], ids=["compiled parser", "ruamel.yaml"])
def test_words_stay_as_typed_but_in_json(tmp_path, ending):
    (tmp_path / "w.yaml").write_text(
        """\
start: 007
connectors: {lab: {http: "https://lab.example"}}
rooms:
  007: &room
    title: &title 1.10
    description: *title
    commands:
      a:
        request:
          connector: lab
          method: POST
          json: {id: 3, ID: "3", on: true, none: null, code: 007}
  null: {<<: *room, title: TRUE}
"""
        + ending
    )
    first, second = load_world("w.yaml", plugins()).spec.rooms.values()
    assert (first.title, second.title, second.description) == ("1.10", "TRUE", "1.10")
    sent = {"id": 3, "ID": "3", "on": True, "none": None, "code": "007"}
    assert second.commands["a"].request.body == sent
