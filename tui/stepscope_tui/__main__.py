from stepscope_tui.cli.main import main

main()
