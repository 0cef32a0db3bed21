"""`python -m pdrisk` is the `pdrisk` command."""

from pdrisk.cli import main

if __name__ == "__main__":
    main()
