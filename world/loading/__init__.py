"""Reading and checking a world file."""
