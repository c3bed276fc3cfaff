"""Settings of the server itself, and the keys of the data sources."""

from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return value


def _url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an http:// or https:// address")
    return value.strip().rstrip("/")


def _host_ports(entries: tuple[str, ...]) -> tuple[str, ...]:
    for entry in entries:
        host, _, port = entry.rpartition(":")
        if not host or not port.isdigit() or "/" in host:
            raise ValueError(f"{entry} is not host:port")
    return tuple(entry.lower() for entry in entries)


def _header_text(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("must be printable ASCII, since it is sent in a header")
    return value.strip()


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
Url = Annotated[str, AfterValidator(_url)]
Port = Annotated[int, Field(ge=0, le=65535)]
Key = Annotated[SecretStr, AfterValidator(lambda k: SecretStr(_header_text(k.get_secret_value())))]


def vendor(variable: str, description: str) -> Any:
    """An optional setting that keeps its vendor's usual name, without our prefix."""
    return Field(None, validation_alias=variable, description=description)


class ServerSettings:
    """Server"""

    world: str = Field("default", description="`default`, `showcase` or a world file.")
    data: Path = Field(
        Path("data"),
        description="The folder of the world's store. Unset, further worlds go in `data/worlds`.",
    )
    host: str = Field("127.0.0.1", description="The address to listen on.")
    telnet_port: Port = Field(4000, description="The telnet port; 0 picks a free one.")
    http_port: Port = Field(4080, description="The HTTP port; 0 picks a free one.")
    tls_cert: Path | None = Field(None, description="A PEM certificate chain. Turns TLS on.")
    tls_key: Path | None = Field(None, description="Its key, if not in the same file.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`debug` adds a line for every command."
    )
    log_arguments: bool = Field(
        False, description="Put commands' arguments, and paths of addresses, in logs and OTLP."
    )


class LimitSettings:
    """Limits"""

    rate_limits: bool = Field(True, description="`off` lifts per-entity and per-address limits.")
    commands_per_second: float = Field(
        20, gt=0, description="Commands a second for one entity, after a burst of 3 s worth."
    )
    connections_per_address: int = Field(
        64,
        ge=1,
        description="Open connections from one address. Unless it is set, it does not hold for "
        "HTTP requests from loopback.",
    )
    signup: Literal["open", "invite", "closed"] | None = Field(
        None,
        description="Who may make an account: `open`, `invite` or `closed`. Unset, it is `open` "
        "on loopback with no proxy or host name, and otherwise `invite`.",
    )
    login_seconds: float = Field(60, gt=0, description="Time that a connection has to log in.")
    unread_bytes: int = Field(
        1_048_576, ge=1024, description="Unread output at which a stalled client is cut off."
    )
    cache_bytes: int = Field(33_554_432, ge=1024, description="The size of one room's cache.")


class UpstreamSettings:
    """Outside services"""

    upstream_base: Url | None = Field(
        None, description="A mirror: `https://HOST/PATH` of a built-in service is `BASE/HOST/PATH`."
    )
    upstream_pacing: bool = Field(True, description="`off` removes spacing between requests.")
    upstream_seconds: float = Field(30, gt=0, description="Time allowed for one request.")
    connector_start_seconds: float = Field(
        30, gt=0, description="Time for an MCP server to start, unless its `timeout` is longer."
    )
    complete_seconds: float = Field(
        600, gt=0, description="How long a command with `complete:true` waits for its sources."
    )
    fetch_allow: Annotated[Names, AfterValidator(_host_ports)] = Field(
        (), description="Comma-separated `host:port` that users may fetch although private."
    )
    contact: Annotated[str, AfterValidator(_header_text)] = Field(
        "", description="Your e-mail or URL, for the User-Agent. Wikipedia allows 20 times more."
    )
    odds_api_key: Key | None = vendor("ODDS_API_KEY", "The Odds API; `odds` needs it.")
    fred_api_key: Key | None = vendor("FRED_API_KEY", "FRED; adds search and titles to `series`.")
    bls_api_key: Key | None = vendor("BLS_API_KEY", "BLS; 500 requests a day in place of 25.")
