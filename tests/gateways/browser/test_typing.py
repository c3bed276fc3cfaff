"""Code, secrets and commands on a slow connection, and on one that fails."""

import re

from playwright.async_api import expect

from tests.support.chromium import PHONE
from tests.support.clients import PASSWORD


async def test_code_is_typed_pasted_and_mended_in_an_editor(browser, game, far):
    await game.start()
    ada, _ = await far(browser, viewport=PHONE["viewport"])
    keys, code = ada.page.keyboard, ada.page.locator("#code")
    await ada.line.focus()
    await keys.type("build code plus args:n:int\nn = args.n\n1200 + n +", delay=35)
    await expect(code).to_have_value("n = args.n\n1200 + n +")
    assert (await code.bounding_box())["width"] > 300
    await ada.page.get_by_role("button", name="Save").click()
    await expect(ada.page.locator("#problem")).to_contain_text("Line 2")
    await expect(code).to_have_value("n = args.n\n1200 + n +")
    await keys.type(" 30")
    await ada.reply_to(keys.press("Control+Enter"))
    await expect(ada.log.locator(".code")).to_have_text("n = args.n\n1200 + n + 30")
    await expect(await ada("plus 4")).to_contain_text("1234")

    await ada.type("build code plus")
    await expect(code).to_have_value("n = args.n\n1200 + n + 30")
    await ada.reply_to(keys.press("Escape"))

    script = "total = 0\nfor n in range(4):\n    total += n\ntotal * 111\n"
    await ada.reply_to(ada.paste(f"build code sum\r\n{script}.\nsum\n"))
    await expect(ada.log.locator(".held")).to_contain_text("Not sent yet:sum")
    summed = await ada.reply_to(ada.log.get_by_role("button", name="Run").click())
    await expect(summed).to_contain_text("666")
    await ada.line.fill("build code again -- ")
    await ada.paste(script)
    await expect(code).to_have_value(script)


async def test_a_macro_is_pasted_and_mended_in_the_editor(browser, game, far):
    await game.start()
    ada, _ = await far(browser)
    steps = "try: look unicorn\nelse: say ${error.code}"
    await ada.reply_to(ada.paste(f"macro create peek\n{steps}\n.\n"))
    await ada.type("macro create peek")
    await expect(ada.page.locator("#code")).to_have_value(steps)
    await ada.reply_to(ada.page.keyboard.press("Escape"))
    reply = await ada("peek")
    await expect(reply).to_contain_text('You say, "not_found"')
    await expect(reply).not_to_contain_text("Not answered")


async def test_no_secret_is_shown_or_outlasts_a_reload_and_the_rest_does(browser, game, far):
    await game.start()
    ada, _ = await far(browser)
    keys = ada.page.keyboard
    await ada.line.evaluate(
        "line => line.addEventListener('input', () => line.type == 'text' && "
        "(window.shown = `${window.shown} ${line.value}`))"
    )
    await ada.line.focus()
    await keys.type(f"password\n{PASSWORD}\nanother-horse\nanother-horse\n", delay=20)
    await expect(ada.log).to_contain_text("Your password is changed.")
    assert await ada.page.evaluate("window.shown.split(' ').at(-1)") == "password"

    await ada("say remember me")
    token = re.search(r"tr_\w+", await (await ada("token new")).inner_text())[0]
    await ada("another-horse")
    await ada("connect auth x bearer hunter2")
    await ada.page.reload()
    await expect(ada.log).to_contain_text('You say, "remember me"')
    assert not re.search(f"horse|hunter2|{token}", await ada.storage())
    await ada.line.press("ArrowUp")
    await expect(ada.line).to_have_value("token new")

    await ada.page.get_by_role("button", name="Log out").click()
    await ada.page.reload()
    await expect(ada.page.get_by_label("Name")).to_be_visible()
    assert await ada.storage() == "[{},{}]"


async def test_nothing_typed_in_a_stall_runs_unasked(browser, game, far):
    await game.start()
    ada, proxy = await far(browser)
    bob, state, held = await game.join("Bob"), ada.page.locator("#state"), ada.log.locator(".held")
    await ada("look")
    proxy.stall()
    await ada.type("say one")
    await expect(ada.log.locator(".typed.waiting")).to_have_text("say one")
    await expect(state).to_have_text("Connection stalled…")
    await ada.type("say two")
    await expect(held).to_contain_text("Not sent:say two")
    await expect(state).to_have_text("Reconnecting…")
    await expect(held.last).to_contain_text("may or may not have run:say one")

    proxy.flow()  # The old connection now delivers the first line.
    await expect(ada.log).to_contain_text("Connected again.")
    await ada.reply_to(held.first.get_by_role("button", name="Run").click())
    assert (await bob.hear("say")).text == 'Ada says, "two"'
    await held.last.get_by_role("button", name="Discard").click()
    await expect(held.get_by_role("button")).to_have_count(0)


async def test_a_half_open_connection_is_noticed_and_loses_no_tell(browser, game, far):
    await game.start()
    bob = await game.join("Bob")
    ada, proxy = await far(browser)
    await bob("build item kettle A black kettle.")
    await bob("build room attic The Attic")
    await expect(ada.panel).to_contain_text("kettle")
    assert (await bob("build link up attic")).ok
    await expect(ada.panel.get_by_role("button", name="The Attic")).to_be_visible()

    proxy.go_silent()
    await bob("tell Ada in the dark")
    await expect(ada.log).to_contain_text("Connected again.")
    await expect(ada.log.get_by_text("in the dark")).to_have_count(1)


async def test_each_script_keeps_its_draft_and_a_stale_save_is_refused(browser, game, far):
    await game.start()
    ada, _ = await far(browser)
    keys, code = ada.page.keyboard, ada.page.locator("#code")
    problem = ada.page.locator("#problem")
    for name, draft in (("one", "100 + 1"), ("two", "100 + 2")):
        await ada.type(f"build code {name}")
        await code.fill(draft)
        await ada.reply_to(keys.press("Escape"))
    bob = await game.join("Bob")
    await ada("grant Bob admin")

    await ada.type("build code one")
    await expect(code).to_have_value("100 + 1")
    assert (await bob("build code one -- 777")).ok
    await keys.press("Control+Enter")
    await expect(problem).to_contain_text(re.compile("Not saved.*Bob.*777", re.S))
    await expect(code).to_have_value("100 + 1")
    assert (await bob("one")).text == "777"
    await ada.reply_to(keys.press("Control+Enter"))
    assert (await bob("one")).text == "101"

    assert (await bob("build code two -- 888")).ok
    await ada.type("build code two")
    await expect(code).to_have_value("100 + 2")
    await expect(problem).to_contain_text("888")
