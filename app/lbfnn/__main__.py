"""`python -m lbfnn`."""

from lbfnn.cli import main

if __name__ == "__main__":
    main()
