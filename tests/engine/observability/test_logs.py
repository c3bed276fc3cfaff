import json
import os
import pty
import subprocess
import sys

LOG_ONE_LINE = """
from toolrooms.engine.observability.logs import configure_logging, log
from toolrooms.engine.settings import Settings
configure_logging(Settings())
log.info("kick", name="Bob")
"""


def test_logs_are_json_except_on_a_terminal():
    command = [sys.executable, "-c", LOG_ONE_LINE]
    piped = json.loads(subprocess.run(command, capture_output=True, check=True).stderr)
    assert (piped["event"], piped["name"], piped["level"]) == ("kick", "Bob", "info")
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal:
        subprocess.run(command, stderr=theirs, check=True)
        shown = terminal.read(4096).decode()
        os.close(theirs)
    assert "kick" in shown and "Bob" in shown and "{" not in shown


def test_a_first_line_may_be_a_librarys_or_come_after_dropped_ones():
    program = LOG_ONE_LINE.replace("Settings()", "Settings(log_level='warning')")
    program += "import logging; logging.getLogger('httpx').warning('odd'); log.info('again')\n"
    program += "log.warning('full'); log.info('later')\n"
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr
    assert [json.loads(line)["event"] for line in said.splitlines()] == ["odd", "full"]
