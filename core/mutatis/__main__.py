"""`python -m mutatis` is the `mutatis` command."""

from mutatis.cli import main

if __name__ == "__main__":
    main()
