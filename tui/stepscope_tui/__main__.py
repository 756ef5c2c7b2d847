"""This module runs the command line for `python -m stepscope_tui`."""

from stepscope_tui.cli.main import main

main()
