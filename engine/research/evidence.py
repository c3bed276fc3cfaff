"""Everything that a dossier rests on, sealed so that it can be checked and replayed offline."""

import hashlib
import json
import os
from collections.abc import Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from toolrooms.engine.bounds import in_utc, show
from toolrooms.engine.failures import SetupError, Trouble, Usage
from toolrooms.engine.research.publishers import Publisher
from toolrooms.engine.storage.disk import write_whole
from toolrooms.engine.text import saved_text
from toolrooms.engine.validation import explain

FORMAT = 2
"""Format 1 has the same fields, and replays by the rules of `format_1`."""
MAX_FILE_BYTES = 256 * 2**20

Moment = Annotated[datetime, AfterValidator(in_utc)]


class BadEvidence(Usage):
    """The evidence is unreadable, was changed, or does not hold for its cutoff."""


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Source(_Record):
    url: str
    """What to cite: for an archived page, the capture."""
    text: str
    title: str = ""
    asked_url: str = ""
    kind: Literal["live", "archive"] = "live"
    captured: Moment
    """When the text was captured, by the archive or by our own fetch."""
    published: Moment | None = None
    observed: Moment | None = None
    """When a search engine saw it, or the time that its data describe."""
    vintage: date | None = None
    """The day of the revision that this is, where the source keeps revisions."""
    sha256: str = ""

    @property
    def dated(self) -> datetime | None:
        """When it is known to have existed. A source with no such date is only background."""
        return (
            self.published or self.observed or (self.captured if self.kind == "archive" else None)
        )

    @property
    def text_dated(self) -> datetime | None:
        """When this very text is known to have existed: an old page may have been rewritten."""
        return self.captured if self.kind == "archive" else self.dated

    def fault(self, cutoff: datetime | None) -> str | None:
        if cutoff is None:
            return None
        if self.captured > cutoff:
            late = (
                "is a live capture, not an archive of"
                if self.kind == "live"
                else "was captured after"
            )
            return f"{late} {show(cutoff)}"
        dates = [moment for moment in (self.published, self.observed) if moment]
        if any(d > cutoff for d in dates) or (self.vintage and self.vintage > cutoff.date()):
            return f"is dated after {show(cutoff)}"
        return None


class Backend(_Record):
    calls: int = 0
    failures: int = 0


class Funnel(_Record):
    queries: list[str] = []
    searches: int = 0
    failed_searches: int = 0
    """Searches that no engine answered."""
    hits: int = 0
    pages_read: int = 0
    failed_reads: int = 0
    passages: int = 0
    backends: dict[str, Backend] = {}


class Quoting(_Record):
    """The settings that choose passages, kept so that a replay chooses the same ones."""

    passages: int = Field(15, ge=1)
    passage_chars: int = Field(500, ge=100)
    floor: float = 0.4
    half_life_days: float = Field(180, gt=0)


class Evidence(_Record):
    format: int = 1  # The seal omits defaults, so this default must never change.
    question: str
    cutoff: Moment | None = None
    made: Moment
    date_strict: bool = False
    sources: list[Source] = []
    claims: list[str] = []
    """Lines that a model wrote. Their tags are worked out afresh each time."""
    follow_ups: list[str] = []
    """What later rounds looked for, beside the question."""
    publishers: list[Publisher] = []
    quoting: Quoting = Quoting()
    by_date: bool = False
    """Whether passages stand oldest first, and not best first. Earlier evidence has it off."""
    rounds: list[Funnel] = []
    errors: list[Trouble] = []
    partial: str = ""
    dollars: float = 0.0
    seal: str = ""
    """SHA-256 of all the rest. It shows a change; it is not a signature."""

    def sealed(self) -> "Evidence":
        sources = [s.model_copy(update={"sha256": _sha256(s.text)}) for s in self.sources]
        evidence = self.model_copy(update={"sources": sources})
        return evidence.model_copy(update={"seal": _seal(evidence)})


def capture_evidence(
    question: str, sources: Sequence[Source], cutoff: datetime | None = None, **more: Any
) -> Evidence:
    """Hash and seal sources. Raises BadEvidence if one cannot stand for the cutoff."""
    fields = {"format": FORMAT, "made": datetime.now(UTC), "by_date": cutoff is not None, **more}
    fields |= {"question": question, "cutoff": cutoff}
    return validate_evidence(Evidence(sources=list(sources), **fields).sealed())


def validate_evidence(
    evidence: Evidence | Path | str, *, question: str | None = None, cutoff: datetime | None = None
) -> Evidence:
    """The evidence, or that of a file, if it is whole and is for this question and cutoff."""
    if not isinstance(evidence, Evidence):
        evidence = _load(Path(evidence))
    for source in evidence.sources:
        if source.sha256 != _sha256(source.text):
            raise BadEvidence(f"The text of {source.url} does not match its hash: it was changed.")
        if fault := source.fault(evidence.cutoff):
            raise BadEvidence(f"{source.url} {fault}.")
    if evidence.seal != _seal(evidence):
        raise BadEvidence("The question, cutoff or another field was changed after sealing.")
    if question is not None and question.split() != evidence.question.split():
        raise BadEvidence(f"The evidence is for another question: {evidence.question}")
    if cutoff is not None and in_utc(cutoff) != evidence.cutoff:
        its = show(evidence.cutoff) if evidence.cutoff else "none"
        raise BadEvidence(f"The evidence is for another cutoff: {its}.")
    return evidence


def check_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise SetupError(f"Cannot write {path}: give a file in a folder that you may write to.")


def save_evidence(evidence: Evidence, path: Path) -> None:
    try:
        write_whole(path, [evidence.model_dump_json(indent=1)])
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None


def _load(path: Path) -> Evidence:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadEvidence(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
        fields = json.loads(saved_text(path.read_bytes()))
        version = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise BadEvidence(
                f"{path} has format {version}, newer than {FORMAT}. Upgrade Toolrooms."
            )
        return Evidence.model_validate(fields)
    except OSError as error:
        raise BadEvidence(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        raise BadEvidence(f"{path} is not an evidence file ({explain(error)}).") from None
    except (ValueError, RecursionError) as error:
        raise BadEvidence(f"{path} is not JSON ({error}).") from None


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _seal(evidence: Evidence) -> str:
    # Defaults are left out, so that a field added later does not break an older seal.
    skipped: dict[str, Any] = {"seal": True, "sources": {"__all__": {"text"}}}
    fields = evidence.model_dump(mode="json", exclude=skipped, exclude_defaults=True)
    return _sha256(json.dumps(fields, sort_keys=True))
