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
