"""`toolrooms idea-check`: has this been done before?"""

from toolrooms.cli.flags import JsonFlag, new_app
from toolrooms.cli.reporting import finish, with_tools
from toolrooms.engine.failures import SetupError
from toolrooms.engine.research import lanes
from toolrooms.engine.research.brief import MAX_QUESTION_CHARS
from toolrooms.engine.text import one_line
from toolrooms.world.rooms.research.replies import AuditReport

app = new_app()


@app.command()
def idea_check(hypothesis: str, as_json: JsonFlag = False) -> None:
    """Search for prior art and give a verdict. Needs a model. Exit 1 if no search was answered."""
    if not 0 < len(one_line(hypothesis)) <= MAX_QUESTION_CHARS:
        raise SetupError(f"A hypothesis has 1 to {MAX_QUESTION_CHARS:,} characters.")
    audit = with_tools(lambda tools: lanes.audit(tools, hypothesis))
    finish(AuditReport(**dict(audit)), audit.errors, as_json)
