"""`python -m degenbench`."""

from degenbench._cli.main import main

main()
