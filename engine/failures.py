"""Every way that a command can fail, each with the reply code that it becomes."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel, Field

Code = Literal[
    "unknown_command",
    "not_here",
    "usage",
    "denied",
    "held",
    "not_found",
    "rate_limited",
    "upstream_failed",
    "unconfigured",
    "spend_cap",
    "time_locked",
    "too_large",
    "script_failed",
    "interrupted",
    "internal",
]


ADJUSTED = "adjusted"
"""The `Trouble.kind` of a note about an argument that was changed or ignored."""


class Trouble(BaseModel, frozen=True, defer_build=True):
    """A source that failed or was skipped, or an argument that was adjusted."""

    source: str
    kind: str
    message: str
    retry_after: float | None = Field(default=None, exclude_if=lambda seconds: seconds is None)
    """Seconds after which asking again will be served; None if that would not help."""
    gap: bool = Field(default=True, exclude=True, repr=False)
    """False if the answer is complete anyway, as when another source answered instead."""
    handled: bool = Field(default=False, exclude_if=lambda handled: not handled)
    """A macro or script caught the failure and went on, so the reply's text leaves it out."""


def adjusted(argument: str, message: str) -> Trouble:
    return Trouble(source=argument, kind=ADJUSTED, message=message, gap=False)


class SetupError(Exception):
    """A bad flag, setting, file or data folder. Its message is all that the operator sees."""


class Failure(Exception):
    """A refusal or fault whose message names its cause and, where there is one, its fix."""

    code: ClassVar[Code] = "internal"
    gap = True
    """Whether this failure makes an answer incomplete. See `Trouble.gap`."""

    def __init__(
        self, message: str, *, retry_after: float | None = None, data: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.retry_after = retry_after
        self.data = data or {}

    @property
    def kind(self) -> str:
        return self.code

    def trouble(self, source: str) -> Trouble:
        return Trouble(
            source=source,
            kind=self.kind,
            message=self.message,
            retry_after=self.retry_after,
            gap=self.gap,
        )


class UnknownCommand(Failure):
    code = "unknown_command"


class NotHere(Failure):
    code = "not_here"


class Usage(Failure):
    code = "usage"


class Denied(Failure):
    code = "denied"


class HeldForApproval(Failure):
    """The call has not run. It is stored, and runs later if a person approves it."""

    code = "held"


class NotFound(Failure):
    code = "not_found"


class RateLimited(Failure):
    code = "rate_limited"


class Unconfigured(Failure):
    code = "unconfigured"


class SpendCap(Failure):
    code = "spend_cap"


class TimeLocked(Failure):
    code = "time_locked"


class TooLarge(Failure):
    code = "too_large"


class ScriptFailed(Failure):
    code = "script_failed"


class Interrupted(Failure):
    """The command was ended early, by `stop` or because the server is stopping."""

    code = "interrupted"


class Forbidden(Denied):
    """The address guard (`engine.web.guard`) refused the request, so it was not sent."""

    kind = "forbidden"


class SourceFailure(Failure):
    """An outside service gave no usable answer."""

    code = "upstream_failed"


class Throttled(SourceFailure):
    kind = "throttled"


class Blocked(SourceFailure):
    """The service took us for a bot."""

    kind = "blocked"


class OutOfCredit(SourceFailure):
    kind = "out_of_credit"


class BadKey(SourceFailure):
    kind = "bad_key"


class Unreadable(SourceFailure):
    kind = "unreadable"


class UnreadableContent(Unreadable):
    """The download worked, but the content is not readable text: a picture, a broken PDF."""


class Unreachable(SourceFailure):
    kind = "unreachable"


class TimedOut(Unreachable):
    kind = "timeout"


class Outage(SourceFailure):
    kind = "outage"


class Rejected(SourceFailure):
    """The service is working, but will not answer this request."""

    kind = "rejected"


class Refused(Blocked, Rejected):
    """HTTP 401, 403 or 406 in reply to a request that carried no API key."""


class Skipped(SourceFailure):
    """The service was not asked. With no `retry_after`, it does not handle such questions."""

    kind = "skipped"

    @property
    def gap(self) -> bool:  # type: ignore[override]
        return self.retry_after is not None


class StillOut(SourceFailure):
    """The reply was sent without waiting for this slow service. Its answer will be cached."""

    kind = "pending"
