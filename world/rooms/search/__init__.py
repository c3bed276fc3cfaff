"""The kits that search and read: `search`, `web`, `web_desk` and `sources`."""
