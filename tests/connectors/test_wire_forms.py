"""What a mounted operation sends is what its specification declares, and paged answers go on."""

import json
from urllib.parse import parse_qsl

import pytest

from tests.support.upstream import Answer

OBJECT, LIST = {"quay": "north", "size": "big"}, ["a", "b,c"]
# By place, style and explode: how OpenAPI's table writes the object and the list.
STYLES = [
    ("query", "form", True, "x?quay=north&size=big", "x?where=a&where=b%2Cc"),
    ("query", "form", False, "x?where=quay,north,size,big", "x?where=a,b%2Cc"),
    ("query", "spaceDelimited", False, "x?where=quay%20north%20size%20big", "x?where=a%20b%2Cc"),
    ("query", "pipeDelimited", False, "x?where=quay%7Cnorth%7Csize%7Cbig", "x?where=a%7Cb%2Cc"),
    ("query", "deepObject", True, "x?where%5Bquay%5D=north&where%5Bsize%5D=big", None),
    ("path", "simple", False, "quay,north,size,big", "a,b%2Cc"),
    ("path", "simple", True, "quay=north,size=big", "a,b%2Cc"),
    ("path", "label", False, ".quay,north,size,big", ".a,b%2Cc"),
    ("path", "label", True, ".quay=north.size=big", ".a.b%2Cc"),
    ("path", "matrix", False, ";where=quay,north,size,big", ";where=a,b%2Cc"),
    ("path", "matrix", True, ";quay=north;size=big", ";where=a;where=b%2Cc"),
    ("header", "simple", False, "quay,north,size,big", "a,b,c"),
    ("header", "simple", True, "quay=north,size=big", "a,b,c"),
]


@pytest.fixture
def mounted(game, upstream):
    async def start(paths, connector="", **top):
        names = [one["operationId"] for item in paths.values() for one in item.values()]
        (game.folder / "api.json").write_text(
            json.dumps({"openapi": "3.1.0", "paths": paths} | top)
        )
        await game.start(
            yaml=f"""
start: a
connectors:
  lab: {{http: "{upstream.base}/v1", {connector}}}
rooms:
  a:
    title: A
    connectors: [lab]
    tools: [{{use: openapi, connector: lab, spec: api.json, only: {names}}}]
    commands:
      listed: {{request: {{connector: lab, path: /boats}}, reply: "Boat ${{result[0]}}"}}
      pages:
        args: {{n: int}}
        code: "[await ctx.request('lab', 'GET', f'/boats?page={{p + 1}}') for p in range(args.n)]"
"""
        )
        return await game.join("Ada")

    upstream.on("v1", {})
    return start


async def test_every_style_of_parameter(mounted, upstream):
    paths = {}
    for n, (place, style, explode, *_) in enumerate(STYLES):
        parameter = {"name": "where", "in": place, "style": style, "explode": explode}
        parameter["schema"] = {"type": ["object", "array"]}
        path = f"/{n}/{{where}}" if place == "path" else f"/{n}/x"
        paths[path] = {"get": {"operationId": f"op{n}", "parameters": [parameter]}}
    as_json = {"name": "where", "in": "query", "content": {"application/json": {"schema": {}}}}
    paths["/json"] = {"get": {"operationId": "as_json", "parameters": [as_json]}}
    ada = await mounted(paths)
    for n, (place, _, _, *written) in enumerate(STYLES):
        for value, expected in zip((OBJECT, LIST), written, strict=True):
            if expected:
                assert (await ada(f"op{n} {json.dumps({'where': value})}")).ok
                request = upstream.requests[-1]
                sent = request.target.removeprefix(f"/v1/{n}/")
                assert (request.headers["where"] if place == "header" else sent) == expected
    await ada(f"as_json {json.dumps({'where': OBJECT})}")
    assert json.loads(upstream.requests[-1].params["where"]) == OBJECT


@pytest.mark.parametrize("whole", [False, True])
async def test_a_forms_encoding(mounted, upstream, whole):
    fields = {name: {"type": "object"} for name in ("plain", "deep", "joined")}
    schema = {"properties": fields | {"tags": {"type": "array"}}}
    form = {
        "schema": {"allOf": [schema]} if whole else schema,
        "encoding": {"deep": {"style": "deepObject"}, "joined": {"explode": False}},
    }
    body = {"content": {"application/x-www-form-urlencoded": form}}
    ada = await mounted({"/x": {"post": {"operationId": "send", "requestBody": body}}})
    given = {"plain": {"a": 1}, "deep": {"a": {"b": 2}}, "joined": OBJECT, "tags": ["x", "y"]}
    assert (await ada(f"send {json.dumps({'body': given} if whole else given)}")).ok
    assert parse_qsl(upstream.requests[-1].body.decode()) == [
        ("plain", '{"a":1}'),
        ("deep[a][b]", "2"),
        ("joined", "quay,north,size,big"),
        ("tags", "x"),
        ("tags", "y"),
    ]


async def test_a_body_has_its_declared_type_and_no_read_only_field(mounted, upstream):
    boat = {"$ref": "#/components/schemas/Boat"}
    fields = {"id": {"$ref": "#/components/schemas/Id"}, "name": {"type": "string"}}
    schemas = {
        "Id": {"type": "integer", "readOnly": True},
        "Boat": {"type": "object", "properties": fields, "required": ["id", "name"]},
    }
    shapes = {
        "flat": (boat, {"name": "Ark"}),
        "nested": ({"properties": {"data": boat}}, {"data": {"name": "Ark"}}),
        "mixed": ({"allOf": [boat, {"required": ["id"]}]}, {"body": {"name": "Ark"}}),
    }
    paths = {}
    for name, (schema, _) in shapes.items():
        body = {"content": {"application/vnd.api+json": {"schema": schema}}}
        paths[f"/{name}"] = {"post": {"operationId": name, "requestBody": body}}
    ada = await mounted(paths, components={"schemas": schemas})
    for name, (_, given) in shapes.items():
        assert (reply := await ada(f"{name} {json.dumps(given)}")).ok, reply.text
        request = upstream.requests[-1]
        assert request.headers["content-type"] == "application/vnd.api+json"
        assert request.json() == given.get("body", given)
    assert (await ada("help flat")).text.startswith("flat <name>\n")


async def test_more_follows_a_next_link_within_the_base_and_keeps_the_bound(mounted, upstream):
    def page(request):
        n = int(request.params.get("page", 1))
        links = {1: "?page=2", 2: f"{upstream.base}/v1/boats?page=3", 4: f"{upstream.base}/other"}
        link = '</v1/boats>; rel="first"' + (f', <{links[n]}>; rel="next"' if n in links else "")
        return Answer([n], 200, {"Link": link})

    upstream.on("v1/boats", page)
    parameters = [{"name": name, "in": "query"} for name in ("page", "as_of")]
    paths = {"/boats": {"get": {"operationId": "boats", "parameters": parameters}}}
    ada = await mounted(paths, "dated: {param: as_of, format: date}")
    replies = [await ada(line) for line in ("boats asof:2020-01-01", "more", "more")]
    assert [reply.data["result"] for reply in replies] == [[1], [2], [3]]
    assert ["lab has more.\nNext: more" in reply.text for reply in replies] == [True, True, False]
    assert [request.params["as_of"] for request in upstream.requests] == ["2020-01-01"] * 3
    assert (await ada("more")).code == "not_found"
    assert [(await ada(line)).data["text"] for line in ("listed", "more")] == ["Boat 1", "Boat 2"]
    assert "cannot be followed" in (await ada("boats page:4")).text
    assert (await ada("more")).code == "not_found" and not upstream.seen("other")
    assert ["further pages" in (await ada(f"pages {n}")).text for n in (2, 3)] == [True, False]
