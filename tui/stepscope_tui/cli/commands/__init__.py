"""Each subcommand is the `command` in the file of its name. A new file here is a new subcommand."""
