from tests.support.crashes import crash


async def test_nothing_acknowledged_is_lost_to_kill_9(tmp_path):
    assert await crash(tmp_path, rounds=4) > 0
