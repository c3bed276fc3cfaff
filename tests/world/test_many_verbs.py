"""A room with as many verbs as a large API mounts."""

import json


async def test_look_stays_short_and_help_finds_a_verb_by_its_words(game):
    commands = {f"repos_get_thing_{n}": {"code": "1", "help": "Get a thing."} for n in range(643)}
    commands["pulls_review"] = {"code": "1", "help": "Add a comment to an issue's pull request."}
    commands["issues_list_comments"] = {"code": "1", "help": "Show what was said."}
    world = {"start": "hub", "rooms": {"hub": {"title": "Hub", "commands": commands}}}
    await game.start(yaml=json.dumps(world))
    ada = await game.join("Ada")

    look = await ada("look")
    assert len(look.text) < 400 and "and 633 more. Find one with: help WORDS" in look.text
    assert len(look.data["verbs"]) == 645

    overview = (await ada("help")).text
    assert len(overview.splitlines()) < 35 and "And 633 more. help WORDS" in overview

    found = (await ada("help issue comment")).data["verbs"]
    assert [verb["name"] for verb in found] == ["issues_list_comments", "pulls_review"]
    assert "20 of 643; add a word" in (await ada("help repos thing")).text
    missing = await ada("help zebra crossing")
    assert missing.code == "not_found" and "try fewer" in missing.text
