"""The research kits: a cited dossier, and deep search."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from toolrooms.engine.research import deep_search, pipeline
from toolrooms.engine.research.brief import MAX_QUESTION_CHARS, Brief
from toolrooms.engine.research.dossier import Cited
from toolrooms.world.call import Call
from toolrooms.world.rooms.research.replies import DeepSearchReport, DossierReport
from toolrooms.world.rooms.search.offline import offline_advice
from toolrooms.world.state.entity import LastSearch, ShownHit
from toolrooms.world.verb import Args, Bound, Text, Verb, verb

Question = Annotated[Text, Field(max_length=MAX_QUESTION_CHARS, pattern=r"\S")]


def number_sources(call: Call, sources: Iterable[Cited]) -> None:
    """Let `read N` and `pin N` mean a report's source [N]."""
    cited = tuple(ShownHit(one.url, one.title, one.published, call.used) for one in sources)
    call.entity.last_search = LastSearch(call.bound, cited)


class ResearchArgs(Args):
    question: Question
    before: Bound = None
    retriever: str = Field("", description="`asof:A,B` or `search:A,B`, with names from `sources`.")
    rounds: int | None = Field(None, ge=0, le=3, description="Follow-up rounds; they need a model.")
    authority: bool = Field(False, description="Let the reviewer name publishers to consult.")


@verb("research", tool=True, safe=True)
async def research(call: Call, args: ResearchArgs) -> DossierReport:
    """Search, read, and quote the passages that bear on a question, each dated and cited."""
    brief = Brief(**args.model_dump(exclude={"before"}))
    dossier, _ = await pipeline.research(call.tools, brief)
    number_sources(call, dossier.sources)
    with offline_advice(call):
        return DossierReport(**dict(dossier)).or_failure()


class DeepSearchArgs(Args):
    question: Question


@verb("web_deep_search", tool=True, safe=True)
async def web_deep_search(call: Call, args: DeepSearchArgs) -> DeepSearchReport:
    """Search in waves for one answer, and say honestly whether it was found. Needs a model."""
    found = await deep_search.deep_search(call.tools, args.question)
    number_sources(call, found.sources)
    return DeepSearchReport(**dict(found)).or_failure()


def research_commands() -> list[Verb]:
    return [research]


def deep_search_commands() -> list[Verb]:
    return [web_deep_search]
