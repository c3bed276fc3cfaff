"""The readiness of search and spending, from settings and real calls."""

from collections.abc import Iterator

from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.search.registry import Broken, Registry
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.source_calls import SourceCalls
from toolrooms.engine.upstream.spend import Ledger


def search_checks(registry: Registry, source_calls: SourceCalls) -> Iterator[Check]:
    for name, provider in {p.backend: p for p in registry.listed.values()}.items():
        if isinstance(provider, Broken):
            fix = "Mend or uninstall its package."
            yield Check(name=name, state="degraded", detail=provider.cause, fix=fix)
        else:
            yield source_calls.health.check_of(name, provider.missing)


def spend_checks(settings: Settings, ledger: Ledger) -> Iterator[Check]:
    spent = sum(entry.dollars for entry in ledger.today())
    detail = f"${spent:.2f} of ${settings.spend_cap:g} today"
    if ledger.at_cap():
        fix = "Raise TOOLROOMS_SPEND_CAP, or wait for midnight UTC."
        yield Check(name="spend", state="degraded", detail=detail, fix=fix)
    else:
        yield Check(name="spend", state="ok", detail=detail)
