"""The shipped worlds, disturbed. `FUZZ_ROUNDS` lengthens it."""

import os
import random

import pytest

from tests.support.process import ROOT
from toolrooms.engine.failures import SetupError
from toolrooms.server import plugins
from toolrooms.world.loading.worldfile import load_world

SCRAPS = ["", ":", "- ", "{", "[", "&a ", "*a", "!!python/object ", "\t", "<<: ", "? ", "|", "~"]
SCRAPS += ["\0", '"\\U', "%YAML 9", "---\n", "9" * 5000, "null", "use: a:b", "${X}", "$", "\ufeff"]


@pytest.mark.timeout(3600)
def test_a_disturbed_world_file_loads_or_gets_file_and_line(tmp_path):
    chance, path, refused = random.Random(0), tmp_path / "w.yaml", 0
    original = (ROOT / "worlds/showcase.yaml").read_text().splitlines()
    for _ in range(5 * int(os.environ.get("FUZZ_ROUNDS", 12))):
        lines = list(original)
        n = chance.randrange(len(lines))
        key, colon, _ = lines[n].partition(":")
        at = chance.randrange(len(lines[n]) + 1)
        scrap = chance.choice(SCRAPS)
        lines[n] = chance.choice(
            [f"{key}{colon} {scrap}", lines[n][:at] + scrap + lines[n][at:], chance.choice(lines)]
        )
        path.write_text("\n".join(lines))
        try:
            assert load_world(path, plugins()).rooms
        except SetupError as error:
            assert str(error).startswith(f"{path}:"), lines[n]
            refused += 1
    assert refused
