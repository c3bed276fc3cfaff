"""The `toolrooms` command, a file per subcommand."""
