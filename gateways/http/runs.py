"""The `/v1/runs` routes, with which an admin opens a run, reads it and ends it."""

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from toolrooms.engine.bounds import Instant
from toolrooms.engine.failures import Denied, NotFound
from toolrooms.engine.text import shorten
from toolrooms.gateways.http.bearer import Bearers
from toolrooms.gateways.http.responses import read_body
from toolrooms.world.runs.runs import Runs
from toolrooms.world.state.credential import Credential

MAX_SECONDS = 7 * 86400


class NewRun(BaseModel):
    model_config = ConfigDict(extra="forbid")

    asof: Instant = Field(description="Its time lock. A bare date is the start of that UTC day.")
    room: str | None = Field(None, description="The room that it stays in; else it may walk.")
    seconds: float | None = Field(
        None, gt=0, le=MAX_SECONDS, description="When it expires; else TOOLROOMS_RUN_SECONDS."
    )


class OpenedRun(BaseModel):
    id: str
    token: str = Field(description="The visitor's, for /v1/command and for MCP.")
    mcp_url: str


class RunRoutes:
    def __init__(self, runs: Runs, bearers: Bearers) -> None:
        self._runs, self._bearers = runs, bearers
        self.routes = [
            Route("/v1/runs", self._open, methods=["POST"]),
            Route("/v1/runs/{id}", self._one, methods=["GET", "DELETE"]),
        ]

    async def _open(self, request: Request) -> Response:
        credential = self._check_admin(request)
        new = await read_body(request, NewRun, '{"asof": "2024-11-04", "room": "library"}')
        run = await self._runs.open(new.asof, new.room, seconds=new.seconds)
        if credential.limits.expires:  # The run's token must not outlast the one that made it.
            run.credential.limits = run.credential.limits._replace(
                expires=credential.limits.expires
            )
        url = f"{str(request.base_url).rstrip('/')}{run.mcp_path}"
        return _json(OpenedRun(id=run.id, token=run.token, mcp_url=url))

    async def _one(self, request: Request) -> Response:
        self._check_admin(request)
        run_id = request.path_params["id"]
        if not (run := self._runs.kept(run_id)):
            raise NotFound(f"There is no run {shorten(run_id, 40)}. It may have ended or expired.")
        if request.method == "DELETE":
            self._runs.delete(run)
        return _json(run.record())

    def _check_admin(self, request: Request) -> Credential:
        credential = self._bearers.identify(request).credential
        if not credential.entity.may("admin"):
            raise Denied("Opening, reading and ending runs needs an admin's token.")
        if credential.limits.room or credential.limits.readonly:
            raise Denied("Runs need a token that is neither read-only nor for one room.")
        return credential


def _json(body: BaseModel) -> Response:
    text = body.model_dump_json(warnings=False)  # A reply's `trouble` is already plain data.
    return Response(text, 200, {"Cache-Control": "no-store"}, "application/json")
