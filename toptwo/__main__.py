"""Lets ``python -m toptwo`` stand for ``toptwo``."""

from ._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
