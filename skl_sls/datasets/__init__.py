"""Real data from OpenML: the only code that touches the network."""

from ._openml import (
    PAPER_IDS as PAPER_IDS,
    load_openml,
    resolve_id as resolve_id,
    sample_rows as sample_rows,
)

#: For users. The other names above are for the rest of the package.
__all__ = ["load_openml"]
