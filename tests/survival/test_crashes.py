from tests.support.crashes import crash
from tests.support.recording_crashes import crash_recording


async def test_nothing_acknowledged_is_lost_to_kill_9(tmp_path):
    assert await crash(tmp_path, rounds=4) > 0


async def test_no_answer_is_used_before_it_is_recorded(tmp_path):
    assert await crash_recording(tmp_path, rounds=3) > 0
