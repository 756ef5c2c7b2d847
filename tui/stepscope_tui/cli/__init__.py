"""This package is the command line. `commands/` has one file per subcommand, and the rest is shared by them."""
