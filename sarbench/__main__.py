from sarbench.cli import main

main()
