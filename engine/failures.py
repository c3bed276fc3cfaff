"""Every way that a command can fail, each with the reply code that it becomes."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel

Code = Literal[
    "unknown_command",
    "not_here",
    "usage",
    "denied",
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


class Trouble(BaseModel, frozen=True):
    """A source that failed or was skipped, or an argument that was adjusted."""

    source: str
    kind: str
    message: str


class SetupError(Exception):
    """A bad flag, setting, file or data folder. Its message is all that the operator sees."""


class Failure(Exception):
    """A refusal or fault whose message names its cause and, where there is one, its fix."""

    code: ClassVar[Code] = "internal"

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
        return Trouble(source=source, kind=self.kind, message=self.message)


class UnknownCommand(Failure):
    code = "unknown_command"


class NotHere(Failure):
    code = "not_here"


class Usage(Failure):
    code = "usage"


class Denied(Failure):
    code = "denied"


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
    """It was ended early: by `stop`, or because the server is stopping."""

    code = "interrupted"


class Forbidden(Denied):
    """The guard would not let the request leave."""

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


class Unreachable(SourceFailure):
    kind = "unreachable"


class TimedOut(Unreachable):
    kind = "timeout"


class Outage(SourceFailure):
    kind = "outage"


class Rejected(SourceFailure):
    """The service is well, but will not answer this request."""

    kind = "rejected"


class Skipped(SourceFailure):
    """The service was not asked."""

    kind = "skipped"
