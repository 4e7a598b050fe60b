"""Load a data set from OpenML, through the cache of the ``openml`` package."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from .._checks import is_count, is_number, make_seed, nearest
from ._files import DESCRIPTION, Table, data_files, read_table

#: Names on OpenML are not unique (46912 is also "Bioresponse"), so these three are pinned.
PAPER_IDS = {"gas-drift": 1476, "Bioresponse": 4134, "CIFAR_10": 40927}


def load_openml(
    data_id: int | str,
    *,
    target: str | None = None,
    max_rows: int | None = None,
    random_state: Any = 0,
    timeout: float = 30.0,
) -> tuple[pd.DataFrame, pd.Series | pd.DataFrame | None]:
    """Load an OpenML data set as a frame and a target. Needs the ``openml`` extra.

    The server, the key and the cache folder are those of ``openml.config``. A data set that is in
    the cache loads without the network, and a download enters the cache only once it has been read.

    Parameters
    ----------
    data_id : int or {"gas-drift", "Bioresponse", "CIFAR_10"}
        An OpenML id, or the name of one of the paper's data sets, in any case.
    target : str, optional
        The target column; by default the one that OpenML names.
    max_rows : int, optional
        Keep at most this many rows, drawn uniformly. They keep their order and their index.
    random_state : int, random generator or None, default=0
        Seeds that draw.
    timeout : float, default=30.0
        Seconds of silence after which a request fails. A slow download that still moves goes on.

    Returns
    -------
    X : pandas.DataFrame
        The features, without row identifiers and columns that OpenML marks as ignored. Nominal
        columns are categories. ``X.attrs["name"]`` is the data set's name.
    y : pandas.Series, pandas.DataFrame or None
        A frame if there are several targets, None if there is none.

    Raises
    ------
    ValueError
        If OpenML has no such data set, or the data set has no such target.
    ConnectionError
        If the download fails, stalls or is unreadable.

    Examples
    --------
    >>> from skl_sls.datasets import load_openml
    >>> X, y = load_openml("gas-drift", max_rows=1000)  # doctest: +SKIP

    Other data sets go by id, since several can share a name:

    >>> load_openml("iris")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    ValueError: data_id must be an OpenML id or one of gas-drift, Bioresponse, CIFAR_10, got 'iris'.
    """
    number = resolve_id(data_id)
    if not is_number(timeout) or not 0 < timeout < np.inf:
        raise ValueError(f"timeout must be a positive number of seconds, got {timeout!r}.")
    if not (max_rows is None or is_count(max_rows)):
        raise ValueError(f"max_rows must be a positive integer or None, got {max_rows!r}.")
    seed = make_seed(random_state)

    table = _fetch(number, float(timeout))
    columns = table.frame.columns
    targets = table.targets if target is None else [target]
    for name in targets:
        if name not in columns:
            hint = nearest(str(name), columns)
            raise ValueError(f"target {name!r} is not a column of {table.name!r}.{hint}")

    frame = table.frame.iloc[sample_rows(len(table.frame), max_rows, seed)]
    # OpenML stores small whole numbers as uint8, on which a subtraction wraps around silently.
    narrow = frame.select_dtypes([np.uint8, np.int8, np.uint16, np.int16])
    if narrow.shape[1]:
        frame = pd.concat([frame.drop(columns=narrow.columns), narrow.astype(float)], axis=1)
    X = frame[columns.difference(targets + table.ignored, sort=False)]
    X.attrs["name"] = table.name
    # scikit-learn takes sparse features, but no sparse target.
    y = frame[targets].apply(
        lambda column: column.sparse.to_dense() if hasattr(column, "sparse") else column
    )
    return X, y[targets[0]] if len(targets) == 1 else y if targets else None


def sample_rows(n_rows: int, max_rows: int | None, seed: int) -> Any:
    """Return an index for at most ``max_rows`` random rows, in their order."""
    if max_rows is None or max_rows >= n_rows:
        return slice(None)
    return np.sort(np.random.default_rng(seed).permutation(n_rows)[:max_rows])


def resolve_id(data_id: Any) -> int:
    """Return the id that a number, its digits or a name stands for."""
    if isinstance(data_id, str):
        for name, number in PAPER_IDS.items():
            if data_id.lower().replace("_", "-") == name.lower().replace("_", "-"):
                return number
        if data_id.isdecimal() and int(data_id) > 0:
            return int(data_id)
    elif is_count(data_id):
        return int(data_id)
    raise ValueError(
        f"data_id must be an OpenML id or one of {', '.join(PAPER_IDS)}, got {data_id!r}."
    )


def _fetch(data_id: int, timeout: float) -> Table:
    """Read the data set from the cache, downloading it first if it is absent or broken."""
    try:
        from arff import ArffException
        from openml import config
    except ImportError as error:
        raise ImportError(
            'load_openml needs the openml extra. In a clone of skl_sls: pip install ".[openml]"'
        ) from error

    folder = Path(config.get_cache_directory(), "datasets", str(data_id))
    unreadable = (OSError, ValueError, ParseError, ArffException)
    with suppress(*unreadable):
        return read_table(folder, data_id)

    where = f"data set {data_id} from {config.server}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Beside the cache, so that the files move into it atomically.
    with TemporaryDirectory(prefix=".download-", dir=folder.parent) as staging:
        request = {
            "data_id": data_id,
            "server": config.server,
            "apikey": config.apikey,
            "n_tries": min(config.connection_n_retries, 2),
            "timeout": timeout,
            "staging": staging,
        }
        # -P keeps this folder's modules from shadowing installed ones.
        command = [sys.executable, "-P", str(Path(__file__).with_name("_download.py"))]
        child = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True)
        if child.returncode:
            raise ConnectionError(f"The download of {where} crashed:\n{child.stderr[-1000:]}")
        reply = json.loads(child.stdout)
        if reply.get("kind") == "unknown":
            raise ValueError(f"OpenML does not offer {where}: {reply['error']}")
        if "error" in reply:
            raise ConnectionError(f"Could not download {where}. {reply['error']}")
        downloaded = Path(reply["folder"])
        try:
            table = read_table(downloaded, data_id)
        except unreadable as error:
            raise ConnectionError(f"The download of {where} is unreadable: {error}") from error
        folder.mkdir(exist_ok=True)
        for file in (*data_files(downloaded, data_id), downloaded / DESCRIPTION):
            if file.exists():
                file.replace(folder / file.name)
            else:
                (folder / file.name).unlink(missing_ok=True)
    return table
