"""``python -m twdtw_xr`` is the ``twdtw-xr`` command."""

from twdtw_xr.cli import main

if __name__ == "__main__":
    main(prog_name="twdtw-xr")
