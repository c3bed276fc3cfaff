"""`toolrooms research`: a cited dossier, or the replay of one."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from toolrooms.cli.flags import JsonFlag, new_app
from toolrooms.cli.reporting import finish, with_tools
from toolrooms.engine.failures import SetupError
from toolrooms.engine.research import pipeline
from toolrooms.engine.research.brief import Brief
from toolrooms.engine.research.dossier import replay_evidence
from toolrooms.engine.validation import explain
from toolrooms.world.rooms.research.replies import DossierReport

app = new_app()


def _flag(about: str, *names: str) -> Any:
    return typer.Option(*names, help=about)


@app.command()
def research(
    question: Annotated[str | None, typer.Argument()] = None,
    retriever: Annotated[str, _flag("Specs joined by ; such as asof or corpus:NAME.")] = "",
    before: Annotated[str | None, _flag("The cutoff.")] = None,
    query: Annotated[list[str] | None, _flag("A query, in place of a plan. Repeatable.")] = None,
    read_first: Annotated[list[str] | None, _flag("A page to read first. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, _flag("A domain to leave out. Repeatable.")] = None,
    strict: Annotated[bool, _flag("Refuse any other retriever.", "--require-date-strict")] = False,
    rounds: Annotated[int | None, _flag("Follow-up rounds, up to 3; they need a model.")] = None,
    authority: Annotated[bool, _flag("Let the reviewer name publishers.", "--authority")] = False,
    publisher: Annotated[list[str] | None, _flag("An authority: DOMAIN[,URL[,FIELD]].")] = None,
    evidence: Annotated[Path | None, _flag("Save the evidence to this file.")] = None,
    replay: Annotated[Path | None, _flag("Check saved evidence and give its dossier.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Search, read, and quote what bears on a question. Exit 1 if no search was answered."""
    if not (question or replay):
        raise SetupError("Give a question, or --replay FILE.")
    parts = ("domain", "url", "field")
    try:
        brief = Brief.model_validate(
            {
                "question": question or "(from the evidence)",
                "before": before,
                "retriever": retriever,
                "queries": query or [],
                "read_first": read_first or [],
                "exclude": exclude or [],
                "require_date_strict": strict,
                "rounds": rounds,
                "authority": authority,
                "publishers": [
                    dict(zip(parts, p.split(",", 2), strict=False)) for p in publisher or []
                ],
            }
        )
    except ValidationError as error:
        raise SetupError(explain(error)) from None
    if replay:
        dossier = replay_evidence(
            replay, question=question, cutoff=brief.before, require_date_strict=strict
        )
    else:
        dossier, _ = with_tools(lambda tools: pipeline.research(tools, brief, save_to=evidence))
    finish(DossierReport(**dict(dossier)), dossier.errors, as_json)
