"""The topics of one world."""

import re

_NOT_IN_A_TOPIC = re.compile(r"[+#\x00-\x1f\x7f-\x9f]")
MAX_TOPIC_CHARS = 256


class Topics:
    def __init__(self, world: str) -> None:
        level = _NOT_IN_A_TOPIC.sub("-", world.strip().lower().replace("/", "-")) or "world"
        self.root = f"toolrooms/{level}"
        self.status = f"{self.root}/status"
        self.commands = self.of("+", "command")

    def of(self, name: str, leaf: str) -> str:
        return f"{self.root}/entity/{name}/{leaf}"

    def sender(self, topic: str) -> str:
        return topic.split("/")[3]

    def may_answer_on(self, name: str, topic: str) -> bool:
        """Only under the entity's own prefix, and never where a reply would be a command."""
        return (
            topic.startswith(self.of(name, ""))
            and topic != self.of(name, "command")
            and len(topic) <= MAX_TOPIC_CHARS
            and not _NOT_IN_A_TOPIC.search(topic)
        )
