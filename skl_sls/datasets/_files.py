"""Read the files that the ``openml`` client keeps for a data set.

The client's own reader may go back to the network, rewrites a pickle on every call, and fails on
sparse ARFF with a nominal column, which is how most sparse classification data is stored.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from scipy import sparse

DESCRIPTION = "description.xml"


@dataclass(frozen=True)
class Table:
    """All columns of a data set, and what its description says of them."""

    name: str
    frame: pd.DataFrame
    targets: list[str]
    #: Row identifiers, and columns that the uploader marked as not for modelling.
    ignored: list[str]


def data_files(folder: Path, data_id: int) -> tuple[Path, Path]:
    """Return where the client puts the parquet file and the ARFF file."""
    return folder / f"dataset_{data_id}.pq", folder / "dataset.arff"


def read_table(folder: Path, data_id: int) -> Table:
    """Read a data set's folder; raise what the parsers raise if a file is missing or broken."""
    description = ElementTree.parse(folder / DESCRIPTION)

    def text(tag: str) -> str:
        return ",".join(node.text or "" for node in description.findall(f"{{*}}{tag}"))

    def names(tag: str) -> list[str]:
        return [name.strip(' "') for name in text(tag).split(",") if name]

    parquet, arff = data_files(folder, data_id)
    if parquet.exists():
        frame = pd.read_parquet(parquet)
    else:
        frame = _read_arff(arff, is_sparse=text("format").lower() == "sparse_arff")
    ignored = names("row_id_attribute") + names("ignore_attribute")
    return Table(text("name"), frame, names("default_target_attribute"), ignored)


def _read_arff(path: Path, *, is_sparse: bool) -> pd.DataFrame:
    import arff  # Comes with openml.

    with path.open(encoding="utf-8") as file:
        content = arff.load(
            file, encode_nominal=True, return_type=arff.LOD if is_sparse else arff.DENSE
        )
    rows, attributes = content["data"], content["attributes"]
    values: Any
    if is_sparse:
        matrix = sparse.csr_array(
            (
                np.array([value for row in rows for value in row.values()], dtype=float),
                [column for row in rows for column in row],
                np.cumsum([0, *map(len, rows)]),
            ),
            shape=(len(rows), len(attributes)),
        ).tocsc()
        values = (matrix[:, [j]].toarray().ravel() for j in range(len(attributes)))
    else:
        values = zip(*rows, strict=True)

    def column(kind: str | list[str], cells: Any) -> Any:
        if kind == "STRING":
            return list(cells)
        numbers = np.array(cells, dtype=float)
        if isinstance(kind, list):
            codes = np.nan_to_num(numbers, nan=-1).astype(int)
            return pd.Categorical.from_codes(codes, pd.Index(kind))
        return pd.arrays.SparseArray(numbers, fill_value=0.0) if is_sparse else numbers

    pairs = zip(attributes, values, strict=True)
    return pd.DataFrame({name: column(kind, cells) for (name, kind), cells in pairs})
