"""`python -m oarlock` is the `oarlock` command."""

import sys

from _oarlock_command import main

if __name__ == "__main__":
    sys.exit(main())
