import gzip
import socket

import httpx
import pytest
from mcp.shared.auth import OAuthClientInformationFull

from tests.connectors.servers.protected_server import Authority
from tests.support.mcp_servers import on_loopback
from tests.support.process import toolrooms
from tests.support.waiting import until


@pytest.fixture
async def authority(game, request):
    authority, sse = Authority(), getattr(request, "param", "") == "sse"
    async with on_loopback(lambda base: authority.app(base, sse)) as authority.base:
        yield authority
        await game.stop()


async def browse(url, follow):
    async with httpx.AsyncClient(trust_env=False, follow_redirects=follow, timeout=30) as browser:
        return await browser.get(url)


@pytest.fixture
async def ada(game, authority):
    await game.start(fetch_allow=[authority.base.removeprefix("http://")])
    ada = await game.join("Ada")
    assert (await ada(f"connect add safe {authority.base}/mcp")).ok
    return ada


@pytest.mark.parametrize("authority", ["http", "sse"], indirect=True)
async def test_a_login_is_kept_renews_itself_and_can_be_ended(game, authority, ada):
    assert "connect login" in (await ada("connect call safe whoami")).text
    page = await browse((await ada("connect login safe")).data["url"], follow=True)
    assert page.text == "Logged in to safe.\n"
    assert (await ada("connect call safe whoami")).text == "You hold [key]."
    await game.restart()
    ada = await game.join("Ada")
    authority.access.clear()
    assert (await ada("connect call safe whoami")).text == "You hold [key]."
    assert len(authority.issued) == 4
    assert "revoked" in (await ada("connect logout safe")).text
    assert (await ada("connect call safe whoami")).troubles == {"safe": "bad_key"}


async def test_a_far_browser_pastes_its_address_and_an_ended_login_says_so(game, authority, ada):
    url = (await ada("connect login safe")).data["url"]
    ended_at = (await browse(url, follow=False)).headers["location"]
    bob = await game.join("Bob")
    await ada("grant Bob builder")
    assert (await bob(f"connect login safe {ended_at}")).code == "denied"
    assert (await ada(f"connect login safe {ended_at}x")).code == "usage"
    assert (await ada(f"connect login safe {ended_at}")).text == "Logged in to safe."
    assert (await bob("connect call safe whoami")).ok
    await authority.revoke_token(None)
    assert "renew it with connect login" in (await bob("connect call safe whoami")).text


@pytest.mark.parametrize(
    ("authority", "how"), [("http", ""), ("sse", "transport: sse")], indirect=["authority"]
)
async def test_a_mounted_server_with_a_registered_client_gains_its_verbs(game, authority, how):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    authority.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret="our-secret",
        token_endpoint_auth_method="client_secret_post",
        redirect_uris=[f"http://127.0.0.1:{port}/callback"],
    )
    client = f"issuer: '{authority.base}', client_id: ours, client_secret: our-secret, port: {port}"
    await game.start(
        yaml=f"""
start: hall
connectors: {{safe: {{url: "{authority.base}/mcp", oauth: {{{client}}}, {how}}}}}
rooms: {{hall: {{title: Hall, tools: [{{use: mcp, connector: safe}}]}}}}
"""
    )
    ada = await game.join("Ada")
    assert (await browse((await ada("connect login safe")).data["url"], follow=True)).is_success
    await until(lambda: "whoami" in game.server.world.layout.rooms["hall"].verbs)
    assert (await ada("whoami")).ok
    assert "our-secret" not in (await ada("build export")).text


async def test_a_backup_can_leave_keys_and_logins_out(game, authority, ada):
    await browse((await ada("connect login safe")).data["url"], follow=True)
    await ada("connect auth safe header X-Key typed-in-key")
    await ada(f"connect add keyed {authority.base}/mcp?k=in-the-address")
    secrets = [s.encode() for s in (*authority.issued, "typed-in-key", "in-the-address")]
    file, data = game.folder / "backup", game.folder / "data"
    for flags, kept in [((), True), (("--no-secrets",), False)]:
        done = await toolrooms("backup", file, "--data", data, *flags)
        assert {secret in gzip.decompress(file.read_bytes()) for secret in secrets} == {kept}
    assert "Secrets left out, of: keyed, safe." in done.out
    assert (await toolrooms("restore", file, "--data", game.folder / "restored")).status == 0
    await game.start(data=game.folder / "restored")
    listed = (await (await game.join("Ada"))("connect list")).data["connectors"]
    assert [(one["name"], one["sends"]) for one in listed] == [("keyed", []), ("safe", [])]


async def test_a_removed_account_leaves_no_connector_or_login(game, authority, ada):
    bob = await game.join("Bob")
    await ada("grant Bob builder")
    await bob(f"connect add his {authority.base}/mcp")
    await browse((await bob("connect login his")).data["url"], follow=True)
    world = game.server.world
    assert world.store.items(("connector-login", "his"))
    for plugin in world.layout.plugins:
        await plugin.account_removed("bob")
    assert (await ada("connect tools his")).code == "not_found"
    assert world.store.items(("connector-login",)) == []
