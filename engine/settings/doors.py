"""Settings of the HTTP and MCP doors."""

from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, Field

from toolrooms.engine.settings.core import Names


def _addresses(entries: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(str(ip_address(entry)) for entry in entries)


class DoorSettings:
    """HTTP and MCP"""

    http_hosts: Names = Field(
        (), description="Comma-separated host names by which clients or a proxy reach the server."
    )
    http_proxies: Annotated[Names, AfterValidator(_addresses)] = Field(
        (), description="Comma-separated IP addresses whose `X-Forwarded-For` is believed."
    )
    idle_seconds: float = Field(
        300, gt=0, description="How long an entity that only makes requests stays present."
    )
    run_seconds: float = Field(3600, gt=0, description="How long a run lasts, unless it says.")
    http_connections: int = Field(4096, ge=1, description="Open connections to the HTTP port.")
    request_seconds: float = Field(
        30, gt=0, description="How long an HTTP client may stall in sending or reading."
    )
