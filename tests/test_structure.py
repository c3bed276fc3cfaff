"""The shape of the source, and the public names."""

import re
import sys
from importlib import import_module

import grimp
import pytest

import toolrooms
from tests.support.process import ROOT, execute

PACKAGES = ("toolrooms", "gateways", "toolrooms_agents", "macros", "world", "engine")
RELEASED = {
    "server": "Server",
    "engine.settings": "Settings load_settings",
    "engine.failures": "Failure SetupError Usage NotFound SourceFailure Throttled OutOfCredit",
    "world.spec": "WorldSpec RoomSpec",
    "world.rooms": "search_room search_tool_commands",
    "world.verb": "verb Verb Args Word Text Number Bound",
    "world.view": "Result Said Line",
    "world.call": "Call",
    "engine.tools": "Tools",
    "engine.research": "research Brief Dossier Evidence Source capture_evidence "
    "validate_evidence replay_evidence check_line is_date_strict",
    "engine.search_providers.provider": "Provider Query Hit",
    "engine.web.client": "Http",
    "engine.web.service": "Service",
}


def test_no_import_circle_has_more_than_six_files():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    reach = {module: graph.find_upstream_modules(module) for module in graph.modules}
    circles = {
        frozenset({module, *(other for other in reach[module] if module in reach[other])})
        for module in reach
    }
    assert [sorted(circle) for circle in circles if len(circle) > 6] == []


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_name_is_in_its_module_and_in_toolrooms(module):
    for name in RELEASED[module].split():
        assert getattr(toolrooms, name) is getattr(import_module(module), name)


def test_the_manual_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/architecture.md").read_text()))
    assert set(toolrooms.__all__) - listed == set()


async def test_importing_toolrooms_loads_nothing_else():
    code = "import sys, toolrooms; print([m for m in sys.modules if m.startswith('engine')])"
    assert (await execute(sys.executable, "-c", code)).out.strip() == "[]"
