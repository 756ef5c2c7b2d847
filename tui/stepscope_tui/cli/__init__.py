"""This package is the command line: one file per subcommand in `commands/`, and what they share."""
