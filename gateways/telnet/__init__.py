"""The telnet door."""
