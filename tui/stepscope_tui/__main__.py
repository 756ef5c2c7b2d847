from stepscope_tui.cli import main

main()
