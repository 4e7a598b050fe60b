"""Read the files that the ``openml`` client keeps for a data set.

The client's own reader may go back to the network, rewrites a pickle on every call, and fails on
sparse ARFF with a nominal column, which is how most sparse classification data is stored.
"""

import csv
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

    def texts(tag: str) -> list[str]:
        return [node.text for node in description.findall(f"{{*}}{tag}") if node.text]

    def names(tag: str) -> list[str]:
        """Read lists with commas between the names, unless the whole is a column's name."""
        lists = ([text] if text in frame else _split(text) for text in texts(tag))
        return [name for listed in lists for name in listed]

    parquet, arff = data_files(folder, data_id)
    if parquet.exists():
        frame = pd.read_parquet(parquet)
    else:
        frame = _read_arff(arff, is_sparse="".join(texts("format")).lower() == "sparse_arff")
    row_ids = [text if text in frame else text.strip(' "') for text in texts("row_id_attribute")]
    ignored = row_ids + names("ignore_attribute")
    return Table("".join(texts("name")), frame, names("default_target_attribute"), ignored)


def _split(text: str) -> list[str]:
    (names,) = csv.reader([text.replace("\n", " ")], skipinitialspace=True)
    return [name.strip() for name in names if name.strip()]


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
