"""Runs the command as `python -m affectrig_cli`."""

from affectrig_cli.main import main

if __name__ == "__main__":
    main()
