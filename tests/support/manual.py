"""The manual's code blocks and transcripts, so that tests can follow them as written."""

import os
import re
from pathlib import Path

from tests.support.process import ROOT, TOOLROOMS, execute

END = "<end of command>"


def blocks(page, language, title=None):
    text = (ROOT / "docs" / page).read_text()
    if title:
        text = text.split(f"\n## {title}\n")[1].split("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def turns(transcripts):
    """Each typed line, with any that continue it after `... `, and what is shown in reply."""
    pattern = r"^[>$] (.*\n(?:\.\.\. .*\n)*)((?:[^>$].*\n)*)"
    found = re.findall(pattern, "".join(transcripts), re.M)
    assert found
    return [(typed.strip().replace("\n... ", "\r\n"), shown) for typed, shown in found]


def assert_shown(shown, seen):
    """All that is seen must be shown, except where `...` stands for it."""
    pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
    assert re.fullmatch(pattern, seen.strip(), re.S), seen


async def assert_followed(title, port=4080, page="start.md", replacing=None):
    """Run a section's shell commands, and return what each printed.

    `replacing` maps the addresses of outside services to loopback ones.
    """
    lines, shown = zip(*turns(blocks(page, "console", title)), strict=True)
    script = "".join(f"{line}\necho '{END}'\n" for line in lines).replace(":4080", f":{port}")
    for outside, local in (replacing or {}).items():
        script = script.replace(outside, local)
    path = f"{Path(TOOLROOMS).parent}:{os.environ['PATH']}"
    done = await execute("sh", "-ec", script, env={"PATH": path})
    assert done.status == 0, done
    printed = done.out.split(END)[:-1]
    for expected, seen in zip(shown, printed, strict=True):
        assert_shown(expected, seen)
    return printed


async def play(wire, transcripts):
    for typed, shown in turns(transcripts):
        seen = (await wire.type(typed)).replace("\r", "")
        assert_shown(shown, re.sub(r"\A(Working\.\.\.\n|.*\n\.\.\. )", "", seen, flags=re.S))
