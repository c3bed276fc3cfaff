"""What is kept on disk: the store, its backups and the rooms' caches."""
