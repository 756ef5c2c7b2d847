"""The command line: one file per subcommand in `commands/`, and beside it what they share."""
