"""The readiness of search and spending, from settings and real calls. It imports no provider."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine.observability.readiness import Check
from engine.search.names import KEYLESS, NEEDS
from engine.settings import Settings
from engine.text import duration

if TYPE_CHECKING:
    from engine.tools import Tools

_FIXES = {
    "bad_key": "Correct its key and restart.",
    "out_of_credit": "Add credit to its account, or wait for its allowance.",
    "blocked": "Wait: asking again prolongs a block. A backend with a key is not blocked.",
    "misconfigured": "Add json to search.formats in the instance's settings.yml.",
    "off_subject": "If it goes on, leave it out of TOOLROOMS_SEARCH_BACKENDS.",
}


def search_checks(tools: "Tools") -> Iterator[Check]:
    settings = tools.settings
    for name in KEYLESS:
        yield backend_check(tools, name, None)
    for name, setting in NEEDS.items():
        missing = None if getattr(settings, setting) else Settings.variable(setting)
        yield backend_check(tools, name, missing)
    if settings.search_probe:
        yield Check(name="prober", state="ok", detail=f"every {settings.search_probe_seconds:g} s")
    else:
        yield Check(name="prober", state="off", fix="Set TOOLROOMS_SEARCH_PROBE=on.")

    spent = sum(entry.dollars for entry in tools.spend.today())
    detail = f"${spent:.2f} of ${settings.spend_cap:g} today"
    if tools.spend.at_cap():
        fix = "Raise TOOLROOMS_SPEND_CAP, or wait for midnight UTC."
        yield Check(name="spend", state="degraded", detail=detail, fix=fix)
    else:
        yield Check(name="spend", state="ok", detail=detail)


def backend_check(tools: "Tools", name: str, missing: str | None) -> Check:
    if missing:
        return Check(name=name, state="off", fix=f"Set {missing}.")
    health = tools.source_calls.health
    record, detail = health.records.get(name), health.describe(name)
    if wait := tools.http.pacer.held(name):
        detail = f"throttled or blocked; asked again in {duration(wait)}"
    elif not (record and record.in_a_row):
        return Check(name=name, state="ok", detail="" if record else detail)
    fix = _FIXES.get(record.last_kind if record else "", "Wait, or check the service and network.")
    return Check(name=name, state="degraded", detail=detail, fix=fix)
