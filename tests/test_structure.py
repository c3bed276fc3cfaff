"""The shape of the source, and the public names."""

import re
import sys
from collections import Counter

import grimp
import pytest

import toolrooms
from tests.support.process import ROOT, execute
from toolrooms import api

SOURCE = ("agents", "connectors", "engine", "gateways", "macros", "world", "toolrooms/cli")


def test_no_import_circle_has_more_than_six_files():
    graph = grimp.build_graph("toolrooms", cache_dir=None)
    reach = {module: graph.find_upstream_modules(module) for module in graph.modules}
    circles = {
        frozenset({module, *(other for other in reach[module] if module in reach[other])})
        for module in reach
    }
    assert [sorted(circle) for circle in circles if len(circle) > 6] == []


def test_no_two_public_classes_have_one_name():
    sources = [file for top in SOURCE for file in (ROOT / top).rglob("*.py")]
    sources += (ROOT / "toolrooms").glob("*.py")
    names = [
        name for file in sources for name in re.findall(r"(?m)^class ([A-Z]\w+)", file.read_text())
    ]
    assert len(names) > 500
    assert [name for name, times in Counter(names).items() if times > 1] == []


def test_the_manual_imports_only_public_names():
    text = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    imported = re.findall(r"(?m)^from toolrooms(\S*) import (.*)", text)
    assert {module for module, _ in imported} == {""}
    assert {name for _, names in imported for name in names.split(", ")} <= set(toolrooms.__all__)


def test_the_manual_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/architecture.md").read_text()))
    assert set(toolrooms.__all__) - listed == set()


async def test_importing_toolrooms_loads_nothing_else():
    code = "import sys, toolrooms; print([m for m in sys.modules if m.startswith('toolrooms.')])"
    assert (await execute(sys.executable, "-c", code)).out.strip() == "[]"


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["-m", "toolrooms.cli.main", "--help"], "pydantic"),
        (["-m", "toolrooms.cli.main", "backtest", "score", "--help"], "toolrooms.server"),
        (["-m", "toolrooms.cli.main", "run", "look"], "structlog"),
        (["-c", "from toolrooms import Corpus"], "toolrooms.world"),
    ],
)
async def test_a_start_leaves_out_what_it_does_not_use(arguments, unused):
    done = await execute(sys.executable, "-X", "importtime", *arguments)
    assert done.status == 0 and " toolrooms" in done.err
    assert f" {unused}" not in done.err


def test_each_public_name_loads_as_it_is_declared():
    assert {name: getattr(toolrooms, name) for name in toolrooms.__all__} == {
        name: getattr(api, name) for name in api.__all__
    }
