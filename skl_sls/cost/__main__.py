"""``python -m skl_sls.cost``: write the cost-fit report."""

import sys

from ._command import main

if __name__ == "__main__":
    sys.exit(main())
