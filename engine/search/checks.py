"""The readiness of search and spending, from settings and real calls."""

from collections.abc import Iterator

from engine.observability.readiness import Check
from engine.search.registry import Broken, Registry
from engine.settings import Settings
from engine.text import duration
from engine.upstream.source_calls import SourceCalls
from engine.upstream.spend import Ledger
from engine.web.client import Http

_FIXES = {
    "bad_key": "Correct its key and restart.",
    "out_of_credit": "Add credit to its account, or wait for its allowance.",
    "blocked": "Wait: asking again prolongs a block. A backend with a key is not blocked.",
    "misconfigured": "Add json to search.formats in the instance's settings.yml.",
    "off_subject": "If it goes on, leave it out of TOOLROOMS_SEARCH_BACKENDS.",
}


def search_checks(registry: Registry, source_calls: SourceCalls, http: Http) -> Iterator[Check]:
    for name, provider in {p.backend: p for p in registry.listed.values()}.items():
        if isinstance(provider, Broken):
            fix = "Mend or uninstall its package."
            yield Check(name=name, state="degraded", detail=provider.cause, fix=fix)
        elif provider.missing:
            yield Check(name=name, state="off", fix=f"Set {provider.missing}.")
        else:
            yield _health(source_calls, http, name)


def spend_checks(settings: Settings, ledger: Ledger) -> Iterator[Check]:
    spent = sum(entry.dollars for entry in ledger.today())
    detail = f"${spent:.2f} of ${settings.spend_cap:g} today"
    if ledger.at_cap():
        fix = "Raise TOOLROOMS_SPEND_CAP, or wait for midnight UTC."
        yield Check(name="spend", state="degraded", detail=detail, fix=fix)
    else:
        yield Check(name="spend", state="ok", detail=detail)


def _health(source_calls: SourceCalls, http: Http, name: str) -> Check:
    health = source_calls.health
    record, detail = health.records.get(name), health.describe(name)
    if wait := http.pacer.held(name):
        detail = f"throttled or blocked; asked again in {duration(wait)}"
    elif not (record and record.in_a_row):
        return Check(name=name, state="ok", detail="" if record else detail)
    fix = _FIXES.get(record.last_kind if record else "", "Wait, or check the service and network.")
    return Check(name=name, state="degraded", detail=detail, fix=fix)
