"""Whatever an argument holds, it is data."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.connectors.servers.plain_server import SCHEMAS
from toolrooms.engine.failures import Failure
from toolrooms.engine.text import clean
from toolrooms.macros.body import read_body
from toolrooms.macros.signature import Signature
from toolrooms.world.dispatch.arguments import Parser
from toolrooms.world.dispatch.placeholders import PLACEHOLDER, Given
from toolrooms.world.dispatch.schema_arguments import read
from toolrooms.world.verb import Args, Text, Verb, Word

PIECES = [
    *"\"';\\{}[],: \n\t“”x1",
    "$1",
    "$*",
    "$$",
    "${a}",
    "n:3",
    "--",
    '{"',
    '": "',
    "\U0010e001",
]
tricky = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)
solid = tricky.filter(lambda text: clean(text).strip())


class FindArgs(Args):
    shelf: Word
    words: Text
    n: str = ""
    engine: str = ""


FIND = Verb("find", None, "Find.", FindArgs)


def signature(body):
    return Signature.of(read_body(body))


def only_step(body, **named):
    (step,) = read_body(body).steps
    line, placeholders = step.expand(signature(body).bind(Given(named=named)))
    return Given(line.partition(" ")[2], placeholders)


@given(tricky, tricky)
def test_inside_json_it_arrives_intact_and_adds_no_key(first, rest):
    step = only_step('echo {"q": "a;$1", "tags": ["$*", "$1$1"]}', arg1=first, text=rest)
    assert read(step, SCHEMAS["echo"]) == {"q": f"a;{first}", "tags": [rest, first * 2]}


@given(solid)
def test_as_a_json_value_it_is_one_scalar(value):
    sent = read(only_step('echo {"q": $1, "n": 1}', arg1=value), SCHEMAS["echo"])
    assert sent.keys() == {"q", "n"}
    assert sent["q"] == value or (sent["q"] == json.loads(value) and value[0] not in '"[{')


@given(solid, solid)
def test_it_adds_no_argument_to_a_tool(first, rest):
    step = only_step("echo $* code:$1", arg1=first, text=rest)
    assert read(step, SCHEMAS["echo"]) == {"q": rest, "code": first}


@given(solid, solid, solid)
def test_it_adds_no_option_to_a_verb(first, rest, engine):
    step = only_step("find $1 $* engine:${engine}", arg1=first, text=rest, engine=engine)
    wanted = FindArgs(shelf=first, words=rest, engine=engine)
    assert Parser(FIND).line(step.line, step.placeholders) == wanted


@given(solid, solid)
def test_it_passes_through_another_macro_unexpanded(first, rest):
    values = signature("say $1 ${n:-none} $*").bind(only_step("inner $1 $*", arg1=first, text=rest))
    assert values == {"1": first, "*": rest, "n": "none"}


@given(tricky)
def test_the_rest_of_the_line_is_as_typed(line):
    assert signature("say $*").bind(Given(line))["*"] == line.strip()


@settings(max_examples=500)
@given(tricky, solid)
def test_any_body_is_refused_plainly_or_has_steps_that_no_argument_changes(text, value):
    try:
        body = read_body(f"echo {text}")
    except Failure:
        return
    for step in body.steps:
        line, _ = step.expand(dict.fromkeys(Signature.of(body).fields.values(), value))
        assert PLACEHOLDER.sub("?", line) == PLACEHOLDER.sub("?", step.outline)


@given(solid, solid)
def test_inside_an_option_of_json_it_is_escaped_once(first, rest):
    step = only_step('echo x tags:["$1", "$*"]', arg1=first, text=rest)
    assert read(step, SCHEMAS["echo"]) == {"q": "x", "tags": [first, rest]}


@given(solid, st.lists(tricky, max_size=3))
def test_a_result_is_data_as_an_argument_is(text, texts):
    body = 'let r = look; find ${r.a} ${r.a}; echo {"q": "${r.a}", "tags": ${r.b}}'
    _, *steps = read_body(body).steps
    expanded = [step.expand({}, {"r": {"a": text, "b": texts}}) for step in steps]
    words, as_json = (Given(line.partition(" ")[2], holders) for line, holders in expanded)
    assert Parser(FIND).line(words.line, words.placeholders) == FindArgs(shelf=text, words=text)
    assert read(as_json, SCHEMAS["echo"]) == {"q": text, "tags": texts}
