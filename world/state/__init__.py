"""What a world remembers: entities, items, mail, traces and ideas."""
