"""The append-only results file: one JSON object a line, as ``pandas.read_json`` takes them."""

import base64
import fcntl
import json
from pathlib import Path

import numpy as np

DEFAULT_PATH = Path(__file__).parents[1] / "output" / "peers.jsonl"
KEY = ("dataset", "model", "split", "method")
# These take their budget from our default fit, so a newer fit of ours outdates them.
FOLLOWERS = ("ours_10x", "random")


def read(path):
    """Return the current record of each (dataset, model, split, method), by that key."""
    with open(path) as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        rows = [json.loads(line) for line in file]
    records = {}
    for row in rows:
        key = tuple(row[name] for name in KEY)
        records[key] = row
        if row["method"] == "ours":
            for follower in FOLLOWERS:
                records.pop((*key[:3], follower), None)
    return records


def append(path, record):
    """Add one record."""
    with open(path, "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(json.dumps(record) + "\n")


def pack(mask):
    """Return a boolean mask as text: base64 of ``numpy.packbits``."""
    return base64.b64encode(np.packbits(mask)).decode()
