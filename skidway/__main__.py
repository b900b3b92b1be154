from skidway.cli import main

main()
