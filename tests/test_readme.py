import re

from tests.support.process import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


async def test_the_transcript_is_what_a_player_sees(game):
    await game.start()
    wire = await game.wire("Ada")
    (session,) = re.findall(r"```console\n(.*?)```", PAGES[0].read_text(), re.S)
    turns = re.findall(r"^> (.*)\n((?:[^>].*\n)*)", session, re.M)
    assert len(turns) > 2
    for line, shown in turns:
        pattern = re.escape(shown).replace(re.escape("...\n"), r"(?:.*\n)+")
        seen = (await wire.type(line)).replace("\r", "").removeprefix("Working...\n")
        assert re.fullmatch(pattern, seen + "\n"), seen


def test_every_link_leads_somewhere_and_every_page_is_listed():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), (page.name, link)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], link
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])
