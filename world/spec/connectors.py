"""An entry of `connectors`: an MCP server or an HTTP API."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from toolrooms.engine.text import OneLine
from toolrooms.world.spec.fields import NAME_LIST, Spec, short_for


class DatedSpec(Spec):
    param: Annotated[OneLine, Field(min_length=1, max_length=100)]
    format: Literal["instant", "date", "seconds"] = Field(
        "instant", description="As 2024-11-01T00:00:00Z, as 2024-11-01, or as Unix time."
    )
    place: Literal["query", "body"] = Field("query", description="Where a `request` sends it.")


class Dating(Spec):
    """The operator's word that a source keeps to a time bound."""

    dated: Annotated[DatedSpec, short_for("param", DatedSpec)] | None = Field(
        None, description="The argument in which the bound is sent."
    )
    timeless: bool = Field(False, description="Its answers do not depend on the date.")

    @model_validator(mode="after")
    def _one_promise(self) -> Self:
        if self.dated and self.timeless:
            raise ValueError("it is either `dated` or `timeless`")
        return self

    @property
    def vouched(self) -> bool:
        """Whether it may be asked under a time bound."""
        return bool(self.dated or self.timeless)


class OAuthSpec(Spec):
    """For a server that does not let clients register themselves."""

    issuer: str
    port: int = Field(0, ge=0, le=65535, description="Of the registered redirect address.")
    client_id: str
    client_secret: str | None = Field(None, repr=False)


class ConnectorSpec(Dating):
    """An MCP server (`command` or `url`) or an API (`http`). `${NAME}` is from the environment."""

    command: list[str] | None = Field(None, min_length=1)
    env: dict[str, str] = Field({}, repr=False)
    env_file: str | None = Field(None, description="A file of more variables, like `.env`.")
    url: str | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    timeout: float | None = Field(None, gt=0, le=3600, description="Seconds for one call.")
    cwd: str | None = Field(None, description="Where `command` starts.")
    transport: Literal["sse"] | None = Field(None, description="Do not try Streamable HTTP first.")
    oauth: OAuthSpec | None = None
    http: str | None = Field(None, repr=False, description="The base address of an API.")
    tools: dict[str, Dating] = Field(
        {}, description="In place of the connector's own `dated` or `timeless`."
    )

    read_only: Annotated[list[str], NAME_LIST] = Field(
        [], description="MCP tools that only read, whatever their server says of them."
    )
    include_tools: Annotated[list[str], NAME_LIST] | None = Field(
        None, description="The only MCP tools that can be listed or called."
    )
    exclude_tools: Annotated[list[str], NAME_LIST] = Field(
        [], description="MCP tools that cannot be listed or called."
    )

    def allows(self, tool: str) -> bool:
        included = self.include_tools is None or tool in self.include_tools
        return included and tool not in self.exclude_tools

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if sum(way is not None for way in (self.command, self.url, self.http)) != 1:
            raise ValueError("a connector has either `command` or `url`, or for an API `http`")
        if self.headers if self.command else self.env or self.cwd or self.env_file:
            raise ValueError(
                "`headers` goes with `url`, and `env` with `command`; so do `cwd` and `env_file`"
            )
        if self.url is None and (self.transport or self.oauth):
            raise ValueError("`transport` and `oauth` go with `url`")
        if self.http and (self.exclude_tools or self.include_tools is not None):
            raise ValueError("`include_tools` and `exclude_tools` are for an MCP server")
        return self
