"""An API's answer as a reply. A large one is read in a worker."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field
from pydantic_core import from_json

from toolrooms.connectors.results import MAX_TEXT_CHARS, Output, absent, too_large
from toolrooms.connectors.secrets import Secrets
from toolrooms.engine.failures import Failure, Unreadable
from toolrooms.engine.text import web_text
from toolrooms.world.dispatch.templates import Template
from toolrooms.world.view import Line

_TEXTUAL = re.compile(r"^$|^text/|json|xml|yaml|csv|javascript|urlencoded")


class ApiBody(BaseModel, defer_build=True):
    """An answer as it is cached."""

    status: int
    form: Literal["json", "text", "image"]
    mime_type: str
    text: str
    """For an image, base64."""
    next_page: str | None = None
    """From `Link: rel="next"`, below the base; "" if it leads elsewhere."""
    seconds_fresh: float = Field(0, exclude=True)
    """For how long the service lets it be kept."""


class ApiAnswer(Output):
    status: int
    result: Any = None
    """The parsed body, or its text if it is not JSON."""
    has_more: bool = Field(False, exclude_if=absent)
    """The service has a further page."""
    next_request: Any = Field(None, exclude=True)
    """The `ApiRequest` for that page, if it may be sent."""

    def lines(self) -> Sequence[Line]:
        lines = [*super().lines()]
        if self.has_more:
            why = "" if self.next_request else ", but its link cannot be followed from here"
            lines.append(Line(f"This is one page. {self.connector} has more{why}.", "warn"))
        return lines

    def next_steps(self) -> Sequence[str]:
        return ["more"] if self.next_request else ()


def read_body(status: int, content_type: str, body: bytes, secrets: Secrets) -> ApiBody:
    kind = content_type.partition(";")[0].strip().lower()
    if kind.startswith("image/") and not _TEXTUAL.search(kind):
        return ApiBody(status=status, form="image", mime_type=kind, text=b64encode(body).decode())
    says_json = kind.endswith(("/json", "+json"))
    try:
        data = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError:
        if says_json and body.strip():
            raise Unreadable("its answer is not the JSON that it claims to be") from None
    else:
        # Many services send JSON as text/plain or text/html. Numbers so sent stay as written.
        if says_json or isinstance(data, dict | list):
            text = json.dumps(secrets.redact(data), ensure_ascii=False)
            return ApiBody(status=status, form="json", mime_type=kind, text=text)
    text = web_text(body, content_type) if _TEXTUAL.search(kind) else ""
    if body and not text:
        text = f"[{len(body):,} bytes of {kind}]"
    return ApiBody(status=status, form="text", mime_type=kind, text=secrets.redact(text))


def shown(
    connector: str, body: ApiBody, reply: str, arguments: dict[str, Any] | None, reads: bool
) -> ApiAnswer:
    """`reply` is a template. After a write, one that cannot be filled is only a warning."""
    result: Any = body.text or None
    text, warnings, picture = body.text, [], {}
    if body.form == "json":
        result = json.loads(body.text)
        text = result if isinstance(result, str) else ""
    elif body.form == "image":
        result, text = None, f"[image: {body.mime_type}]"
        picture = {"image": body.text, "mime_type": body.mime_type}
    filled = None
    if reply:
        try:
            filled = Template(reply).fill((arguments or {}) | {"result": result})
        except Failure as failure:
            if reads:
                raise
            warnings.append(f"It was done, but the verb's reply is wrong. {failure.message}")
    if filled is not None:
        text = filled
    elif not text and result is not None:
        text = json.dumps(result, indent=2, ensure_ascii=False)
    text = text or f"Done (HTTP {body.status})."
    if warning := too_large(result, "result"):
        result, warnings = None, [*warnings, warning]
    return ApiAnswer(
        connector=connector,
        status=body.status,
        result=result,
        text=text[:MAX_TEXT_CHARS],
        total_chars=len(text),
        warnings=warnings,
        has_more=body.next_page is not None,
        **picture,
    )
