"""One module per group of commands, imported only when used."""
