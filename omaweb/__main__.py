from omaweb.cli import main

main()
