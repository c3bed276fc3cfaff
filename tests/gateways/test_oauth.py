"""OAuth on the MCP door, request by request. `browser/test_letting_in.py` has the real clients."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.clients import PASSWORD
from tests.support.doors import Http

BACK = "https://app.example/back"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:43]
LOGIN = {"name": "Ada", "password": PASSWORD}


class App:
    def __init__(self, game):
        self.game, self.client = game, {}

    @property
    def server(self):
        return f"http://127.0.0.1:{self.game.server.http_port}"

    async def send(self, method, path, token=None, **options):
        async with Http(self.game.server.http_port, token) as http:
            return await http.request(method, path, **options)

    async def register(self, *addresses):
        sent = {"client_name": "Notes", "redirect_uris": addresses or [BACK]}
        made = (await self.send("POST", "/register", json=sent)).json()
        self.client = {name: made.get(name) for name in ("client_id", "client_secret")}
        return made

    async def authorize(self, form=LOGIN, path="/mcp", **changes):
        """The page, or else what the redirect to the app carries."""
        asked = {
            "client_id": self.client["client_id"],
            "redirect_uri": BACK,
            "response_type": "code",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "state": "s1",
            "resource": self.server + path,
        }
        method = "POST" if form else "GET"
        response = await self.send(method, "/authorize", params=asked | changes, data=form)
        onward = response.headers.get("location")
        return dict(parse_qsl(urlsplit(onward).query)) if onward else response

    async def exchange(self, code, verifier=VERIFIER):
        form = {"code": code, "code_verifier": verifier, "redirect_uri": BACK}
        return await self._token(grant_type="authorization_code", **form)

    async def refresh(self, tokens):
        return await self._token(grant_type="refresh_token", refresh_token=tokens["refresh_token"])

    async def connect(self, form=LOGIN, path="/mcp"):
        return await self.exchange((await self.authorize(form, path))["code"])

    async def admitted(self, tokens, path="/mcp", which="access_token"):
        return (await self.send("POST", path, tokens[which], json={})).status_code != 401

    async def _token(self, **form):
        return (await self.send("POST", "/token", data=self.client | form)).json()


@pytest.fixture
async def app(game, ada):
    app = App(game)
    await app.register()
    return app


@pytest.mark.parametrize("path", ["/mcp", "/mcp/rooms/library?reply=text", "/mcp/rooms/nowhere"])
async def test_a_401_leads_to_metadata_for_just_the_address_that_was_typed(game, path):
    await game.start(http_hosts="rooms.example.org")
    server = "https://rooms.example.org"
    async with Http(game.server.http_port, Host="rooms.example.org") as http:
        challenge = (await http.post(path)).headers["www-authenticate"]
        metadata = f"/.well-known/oauth-protected-resource{path}"
        assert challenge.endswith(f'resource_metadata="{server}{metadata}"')
        resource = (await http.get(metadata)).json()
        about = (await http.get("/.well-known/oauth-authorization-server")).json()
    assert (resource["resource"], resource["authorization_servers"]) == (server + path, [server])
    assert (about["issuer"], about["token_endpoint"]) == (server, f"{server}/token")
    assert about["code_challenge_methods_supported"] == ["S256"]


async def test_a_token_opens_only_the_endpoint_that_it_was_granted_for(app):
    tokens = await app.connect(path="/mcp/rooms/library")
    paths = ("/mcp/rooms/library", "/mcp/rooms/library2", "/mcp", "/v1/command", "/v1/runs")
    assert [path for path in paths if await app.admitted(tokens, path)] == [paths[0]]
    assert not await app.admitted(tokens, paths[0], "refresh_token")
    assert not await app.admitted({"access_token": tokens["access_token"][:67]}, paths[0])
    in_url = await app.send("POST", paths[0], params={"access_token": tokens["access_token"]})
    assert in_url.status_code == 401
    refused = await app.refresh({"refresh_token": tokens["access_token"]})
    assert refused["error"] == "invalid_grant"


async def test_tokens_rotate_outlive_a_restart_and_end_if_an_old_one_comes_back(app, game):
    first = await app.connect()
    game.clock.advance(hours=1)
    assert not await app.admitted(first)
    second = await app.refresh(first)
    assert (await app.refresh(first))["error"] == "invalid_grant"
    await game.restart()
    assert await app.admitted(second) and not await app.admitted(first)
    third = await app.refresh(second)
    game.clock.advance(minutes=2)
    assert (await app.refresh(second))["error"] == "invalid_grant"
    assert not await app.admitted(third) and (await app.refresh(third))["error"] == "invalid_grant"


@pytest.mark.parametrize("how", ["access_token", "refresh_token", "typed", "ban", "expiry"])
async def test_each_way_to_end_a_connection_ends_both_tokens(app, ada, game, how):
    bob = await game.join("Bob")
    tokens = await app.connect(LOGIN | {"name": "Bob", "expires": "1d"})
    assert await app.admitted(tokens)
    if how in tokens:
        await app.send("POST", "/revoke", data=app.client | {"token": tokens[how]})
    elif how == "expiry":
        game.clock.advance(days=1)
    else:
        await (bob("token revoke Notes") if how == "typed" else ada("ban Bob"))
    assert not await app.admitted(tokens)
    assert (await app.refresh(tokens))["error"] == "invalid_grant"


async def test_a_code_needs_its_verifier_works_once_and_dies_with_the_password(app, ada):
    answer = await app.authorize()
    assert (answer["state"], answer["iss"]) == ("s1", app.server)
    assert (await app.exchange(answer["code"], "w" * 43))["error"] == "invalid_grant"
    tokens = await app.exchange(answer["code"])
    assert await app.admitted(tokens)
    assert (await app.exchange(answer["code"]))["error"] == "invalid_grant"
    assert not await app.admitted(tokens)
    code = (await app.authorize())["code"]
    await ada(f"password {PASSWORD} another-horse")
    assert (await app.exchange(code))["error"] == "invalid_grant"


async def test_a_refusal_goes_back_to_the_app_only_at_an_address_of_its_own(app):
    answer = await app.authorize({"deny": ""})
    assert (answer["error"], answer["iss"], answer["state"]) == ("access_denied", app.server, "s1")
    for wrong in ({"redirect_uri": "https://other.example/back"}, {"client_id": "nobody"}):
        page = await app.authorize(**wrong)
        assert page.status_code == 400 and "password" not in page.text
    for address in ("javascript:alert(1)", "http://app.example/back"):
        assert (await app.register(address))["error"] == "invalid_redirect_uri"
    assert (await app.send("POST", "/register", content=b" " * 20_000)).status_code == 413


@pytest.mark.parametrize(
    ("error", "wrong"),
    [
        ("invalid_request", {"code_challenge_method": "plain"}),
        ("unsupported_response_type", {"response_type": "token"}),
        ("invalid_target", {"resource": "https://other.example/mcp"}),
    ],
)
async def test_a_malformed_request_sends_nobody_to_another_site(app, error, wrong):
    local = "http://127.0.0.1:1/back"
    await app.register(BACK, local)
    page = await app.authorize(None, **wrong)
    assert page.status_code == 400 and error in page.text
    answer = await app.authorize(None, redirect_uri=local, **wrong)
    assert (answer["error"], answer["iss"], answer["state"]) == (error, app.server, "s1")


async def test_a_loopback_redirect_may_use_any_port_but_no_other_path(app):
    await app.register("http://127.0.0.1:1/back")
    assert "code" in await app.authorize(redirect_uri="http://127.0.0.1:2/back")
    assert (await app.authorize(redirect_uri="http://127.0.0.1:2/other")).status_code == 400


async def test_consent_is_refused_for_a_room_that_is_closed_to_the_account(app, ada, game):
    await game.join("Bob")
    assert (await ada("build lock members:Ada")).ok
    page = await app.authorize(LOGIN | {"name": "Bob"}, "/mcp/rooms/library")
    assert "closed to Bob" in page.text and PASSWORD not in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


async def test_a_clients_document_must_name_itself_and_be_at_a_public_address(game, upstream):
    url, app = "https://app.example/client.json", App(game)
    app.client = {"client_id": url}
    upstream.on("app.example/client.json", {"client_id": url, "redirect_uris": [BACK]})
    upstream.on("app.example/copy.json", {"client_id": url, "redirect_uris": [BACK]})
    await game.start()  # The stand-in for that site is on loopback, which is not public.
    assert (await app.authorize(None)).status_code == 400 and not upstream.seen("app.example")
    await game.start(fetch_allow=upstream.base.removeprefix("http://"))
    assert (await app.authorize(None)).status_code == 200
    assert (await app.authorize(None, client_id=url.replace("client", "copy"))).status_code == 400
