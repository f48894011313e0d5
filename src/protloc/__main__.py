from protloc.cli import main

main()
