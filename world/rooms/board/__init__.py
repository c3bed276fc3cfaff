"""The board kit: entries that a room keeps, and each entity's private notebook."""
