"""This package imports other tools' attempts into the log, and exports runs. Adapters read the files."""
