"""Settings for running behind a reverse proxy."""

from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, Field

from engine.settings.core import Names, Section


def _addresses(entries: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(str(ip_address(entry)) for entry in entries)


class ProxySettings(Section):
    """Reverse proxy"""

    http_proxies: Annotated[Names, AfterValidator(_addresses)] = Field(
        (), description="Comma-separated IP addresses whose `X-Forwarded-For` is believed."
    )
