import json
import os

import pytest

from tests.connectors.servers import lab_api
from tests.support.mcp_servers import on_loopback
from tests.support.process import execute, need, toolrooms
from toolrooms.engine.failures import SetupError


def world(base, mount, connector=""):
    return f"""
start: bench
connectors:
  lab: {{http: "{base}", headers: {{X-Api-Key: {lab_api.KEY}}}, {connector}}}
rooms:
  bench: &bench
    title: Bench
    exits: {{down: vault}}
    tools: [{{use: openapi, connector: lab, {mount}}}]
  vault: {{<<: *bench, title: Vault, asof: 2020-01-01}}
"""


@pytest.fixture
async def lab():
    async with on_loopback(lambda base: lab_api.make()) as base:
        yield base


async def test_without_only_just_what_reads_is_mounted_and_it_outlasts_an_outage(game):
    async with on_loopback(lambda base: lab_api.make()) as lab:
        dated = "dated: {param: as_of}"
        await game.start(yaml=world(lab, f"spec: '{lab}/openapi.json'", dated))
        ada = await game.join("Ada")
        assert (await ada("look")).data["verbs"] == ["list_samples", "read_sample"]
        assert (
            "list_samples [tag:...] [order:...] [asof:...]" in (await ada("help list_samples")).text
        )
        listed = (await ada("list_samples tag:a,b order:old")).data["result"]
        assert listed == {"names": [], "tags": ["a", "b"], "order": "old", "as_of": None}
        assert (await ada("list_samples order:odd")).code == "usage"
        assert (await ada("read_sample x")).code == "not_found"
        assert "its body is multipart/form-data" in (await ada("connect tools lab")).text
        await ada("down")
        locked = await ada("list_samples as_of:2030-01-01")
        assert locked.data["result"]["as_of"] == "2020-01-01T00:00:00+00:00"
        assert "has no argument as_of" in (await ada("read_sample x")).text
    await game.restart()
    assert "Show one sample." in (await (await game.join("Ada"))("help read_sample")).text


async def test_an_admin_mounts_a_specification_from_inside(game, lab):
    (game.folder / "lab.json").write_text(json.dumps(lab_api.make().openapi()))
    await game.start(yaml=world(lab, "spec: lab.json"))
    ada = await game.join("Ada")
    await ada("build room annex")
    await ada("goto annex")
    mount = "build mount openapi store_sample=keep connector:lab spec:lab.json"
    assert (await ada(f"{mount} fixed:grams=5")).ok
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("keep kelp wet")).ok
    assert (await ada("read_sample kelp")).data["result"]["grams"] == 5
    assert "fixed argument gram" in (await ada(f"{mount} fixed:gram=5")).text


async def test_check_says_why_a_specifications_verb_is_missing(game, upstream):
    upstream.on("openapi.json", "down", 500)
    text = world(upstream.base, f"spec: '{upstream.base}/openapi.json'")
    text = text.replace("    exits:", "    tests: [{type: list_samples}]\n    exits:")
    (game.folder / "world.yaml").write_text(text)
    checked = await toolrooms("check", game.folder / "world.yaml")
    assert "The connector lab is not ready" in checked.out


async def test_only_mounts_operations_that_write(game, lab):
    (game.folder / "lab.json").write_text(json.dumps(lab_api.make().openapi()), "utf-16")
    only = "[store_sample, read_sample_samples__name__get, 'DELETE /samples/{name}', print_label]"
    mount = f"spec: lab.json, only: {only}, verbs: {{store_sample: keep}}, fixed: {{grams: 5}}"
    await game.start(yaml=world(lab, mount))
    ada = await game.join("Ada")
    page = (await ada("help keep")).text
    assert "keep <name> <note> [site:...]" in page
    assert "site.depth: (number, default 0) In metres." in page
    assert (await ada('keep kelp wet and green site:{"name": "Cork quay"}')).data["status"] == 201
    assert (await ada("read_sample kelp")).data["result"] == {
        "id": 1,
        "note": "wet and green",
        "grams": 5,
        "site": {"name": "Cork quay", "depth": 0},
    }
    assert "grams is fixed" in (await ada("keep kelp dry grams:9")).text
    assert (await ada("delete_sample kelp")).text == "Done (HTTP 204)."
    assert (await ada("read_sample kelp")).code == "not_found"
    assert (await ada("print_label a & b")).data["result"] == {"printed": "a & b"}


@pytest.mark.parametrize(
    ("mount", "cause"),
    [
        ("spec: none.json", "cannot be read"),
        ("spec: world.yaml", "no OpenAPI document"),
        ("spec: lab.json, only: [read_sampel]", "Did you mean read_sample"),
        ("spec: lab.json, only: [upload_scan]", "cannot be called"),
        ("spec: lab.json, fixed: {gram: 1}", "fixed argument gram"),
    ],
)
async def test_mistakes_are_found_when_the_world_is_loaded(game, mount, cause):
    (game.folder / "lab.json").write_text(json.dumps(lab_api.make().openapi()))
    with pytest.raises(SetupError, match=cause):
        await game.start(yaml=world("http://127.0.0.1:1", mount))


async def test_jupyters_published_specifications_in_swagger_2_and_openapi_3(game, upstream):
    uv, home = os.environ.get("UV") or need("uv"), game.folder / "packages"
    packages = ("jupyter-server==2.21.1", "jupyterlab-server==2.28.1")
    done = await execute(uv, "pip", "install", "--no-deps", "--target", home, *packages)
    if done.status:
        pytest.skip(f"cannot install it: {done.err}")
    mounts = (
        "spec: packages/jupyter_server/services/api/api.yaml,"
        "only: ['GET /api/contents/{path}', 'POST /api/kernels']},"
        "{use: openapi, connector: lab, spec: packages/jupyterlab_server/rest-api.yml"
    )
    upstream.on("", {})
    await game.start(yaml=world(upstream.base, mounts))
    ada = await game.join("Ada")
    assert "cannot be called" not in (await ada("connect tools lab")).text
    assert (await ada("get_api_contents_path notes.txt type:folder")).code == "usage"
    for line in (
        "get_api_contents_path notes.txt type:file content:1",
        "post_api_kernels python3",
        "get_lab_api_workspaces_space_name home",
    ):
        assert (reply := await ada(line)).ok, reply.text
    assert [(sent.method, sent.path, sent.params) for sent in upstream.seen()] == [
        ("GET", "api/contents/notes.txt", {"type": "file", "content": "1"}),
        ("POST", "api/kernels", {}),
        ("GET", "lab/api/workspaces/home", {}),
    ]
    assert upstream.seen()[1].json() == {"name": "python3"}
