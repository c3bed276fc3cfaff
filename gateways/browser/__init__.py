"""The browser door: one page, and a WebSocket into the dispatcher."""
