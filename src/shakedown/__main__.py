from shakedown.cli.entry import main

main()
