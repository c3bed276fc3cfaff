"""Settings of the MQTT door."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr


def _broker_url(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    try:
        parts = urlsplit(url)
        valid = (
            parts.scheme in ("mqtt", "mqtts")
            and (parts.hostname or "").encode("idna")
            and parts.port != 0
            and not (parts.path.strip("/") or parts.query or parts.fragment)
        )
    except ValueError:  # Its own message could quote the password.
        valid = False
    if not valid:
        raise ValueError(
            "must be mqtt://[USER[:PASSWORD]@]HOST[:PORT], or mqtts:// for TLS; "
            "percent-encode any / ? or # in the password"
        )
    return SecretStr(url)


class MqttSettings:
    """MQTT"""

    mqtt: Annotated[SecretStr, AfterValidator(_broker_url)] | None = Field(
        None, description="The broker: `mqtt://USER:PASSWORD@HOST:1883`, or `mqtts://` for TLS."
    )
    mqtt_password: SecretStr | None = Field(None, description="Its password, if not in the URL.")
    mqtt_ca: Path | None = Field(None, description="PEM authorities to trust, if not the system's.")
    mqtt_cert: Path | None = Field(None, description="A PEM client certificate with its key.")
