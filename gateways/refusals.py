"""Replies to requests that never became a command, and so have no span."""

import re
import secrets

from toolrooms.engine.failures import Failure
from toolrooms.world.reply import Reply

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-")


def untraced_id(traceparent: str | None = None) -> str:
    """The caller's trace id if it sent one, else a fresh one."""
    sent = _TRACEPARENT.match(traceparent or "")
    return sent[1] if sent else secrets.token_hex(16)


def refused(failure: Failure, traceparent: str | None = None) -> Reply:
    return Reply(untraced_id(traceparent), failure=failure)
