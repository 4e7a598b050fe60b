"""Download one data set with the ``openml`` client; run as a script, with JSON on standard input.

The client sets no timeout and has no setting for one, so the only way to bound it is to change
urllib3 underneath it. That, and the log handler that the client adds to the root logger, must not
happen in the user's process.
"""

import json
import sys
from pathlib import Path
from typing import Any

_MAX_REDIRECTS = 5


def _is_exhausted(retry: Any) -> bool:
    """Follow redirects, but retry nothing: six waits on a silent host only delay the ARFF file."""
    return len(retry.history) > _MAX_REDIRECTS or not all(
        step.redirect_location for step in retry.history
    )


def download(
    data_id: int, server: str, apikey: str, n_tries: int, timeout: float, staging: str
) -> dict[str, str]:
    """Download below ``staging``. Return the ``folder``, or the ``error`` and its ``kind``."""
    import openml
    import urllib3

    limit = property(lambda _: timeout)
    patches: list[tuple[type, str, Any]] = [
        (urllib3.Timeout, "connect_timeout", limit),
        (urllib3.Timeout, "read_timeout", limit),
        (urllib3.Retry, "is_exhausted", _is_exhausted),
    ]
    for owner, name, value in patches:
        setattr(owner, name, value)
    openml.config.server, openml.config.apikey = server, apikey
    openml.config.set_root_cache_directory(staging)
    openml.config.set_retry_policy("human", n_tries)
    try:
        dataset = openml.datasets.get_dataset(data_id, download_data=True)
    except (
        openml.exceptions.OpenMLServerNoResult,
        openml.exceptions.OpenMLPrivateDatasetError,
    ) as error:
        return {"kind": "unknown", "error": error.message}
    except Exception as error:
        # requests puts the query, and so the user's key, in its messages.
        message = str(error).replace(apikey, "...") if apikey else str(error)
        return {"kind": "failed", "error": f"{type(error).__name__}: {message[:400]}"}
    return {"folder": str(Path(str(dataset.parquet_file or dataset.data_file)).parent)}


if __name__ == "__main__":
    print(json.dumps(download(**json.load(sys.stdin))))
