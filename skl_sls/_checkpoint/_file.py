"""An append-only file of JSON lines that survives a kill at any byte.

The first line is the header. Each line ends in a field ``"crc"``, the CRC-32 of what precedes it.
"""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any
from zlib import crc32

import portalocker

VERSION = 3

_MAGIC = b'{"format":"skl_sls journal",'
_ENDING = b',"crc":"%08x"}\n'
_ENDING_SIZE = len(_ENDING % 0)
#: A write survives a killed process at once. Against power cuts, one this often waits for the disk.
_SYNC_SECONDS = 10.0


class JournalInUse(ValueError):
    """Another fit is writing to the file."""


class JournalFile:
    """Holds the file's lock until it is closed. Reading changes nothing in it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._unwritten = bytearray()
        self._warned, self._found_size = False, 0
        self._synced = monotonic()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = open(path, "a+b", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise ValueError(f"{self} cannot be opened: {error}") from error
        try:
            portalocker.lock(self._file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked as error:
            self._file.close()
            raise JournalInUse(
                f"{self} is in use by another fit. Give each its own file, or give all one folder."
            ) from error
        except portalocker.LockException, OSError:
            pass  # Some network file systems have no locks.

    def __str__(self) -> str:
        return f"checkpoint={str(self.path)!r}"

    def header(self) -> dict[str, Any] | None:
        """Return the header, or None if it has not been written in full."""
        with self._reader() as reader:
            start = reader.read(len(_MAGIC))
            if not _MAGIC.startswith(start):
                raise ValueError(f"{self} is not a journal, and has been left as it is.")
            line = start + reader.readline()
        if not line.endswith(b"\n"):
            return None
        if not _is_whole(line):
            raise ValueError(f"{self} has a damaged first line, and has been left as it is.")
        header = json.loads(line)
        if header["version"] not in range(1, VERSION + 1):
            raise ValueError(
                f"{self} is a journal of version {header['version']}, "
                f"but this release reads versions up to {VERSION}."
            )
        return header

    def lines(self) -> Iterator[dict[str, Any]]:
        """Yield all undamaged lines, then cut off a torn last one so that writing can go on."""
        end = 0
        with self._reader() as reader:
            for line in reader:
                end += len(line) * line.endswith(b"\n")
                if _is_whole(line):
                    yield json.loads(line)
        if end < self._file.seek(0, os.SEEK_END):
            self._file.truncate(end)
        self._found_size = end

    def undo_writes(self) -> None:
        """Go back to what `lines` found."""
        self._unwritten.clear()
        self._file.truncate(self._found_size)

    def begin_as(self, other: Path) -> None:
        """If this file is empty, fill it with what ``other`` holds so far."""
        if not self._file.seek(0, os.SEEK_END):
            try:
                self._unwritten += other.read_bytes()
            except OSError as error:  # On Windows, a lock keeps readers out too.
                warnings.warn(
                    f"{other} is in use ({error}), so {self} starts afresh.", stacklevel=2
                )
            self._flush(sync=False)

    def write_header(self, fields: dict[str, Any]) -> None:
        """Begin an empty file."""
        self.write(_MAGIC[1:] + encode({"version": VERSION, **fields}))

    def write(self, fields: bytes) -> None:
        """Append a line with some JSON fields. On a full disk, keep it until there is room."""
        line = b"{" + fields
        self._unwritten += line + _ENDING % crc32(line)
        self._flush(sync=monotonic() - self._synced > _SYNC_SECONDS)

    def close(self) -> None:
        """Write what is left, and release the lock."""
        with self._file:
            self._flush(sync=False)

    def _reader(self) -> Any:
        # Through the same descriptor, because a lock on Windows keeps all others out.
        self._file.seek(0)
        return open(self._file.fileno(), "rb", closefd=False)

    def _flush(self, *, sync: bool) -> None:
        try:
            while self._unwritten:
                del self._unwritten[: self._file.write(self._unwritten)]
            if sync:
                self._synced = monotonic()
                os.fsync(self._file.fileno())
        except OSError as error:
            if not self._warned:
                self._warned = True
                warnings.warn(
                    f"{self} cannot be written: {error}. The search goes on, and the journal "
                    "catches up if writing works again.",
                    stacklevel=2,
                )


def peek(path: Path) -> dict[str, Any] | None:
    """Return a file's header without locking it, or None if it has none."""
    with suppress(OSError), open(path, "rb") as file:
        if file.read(len(_MAGIC)) == _MAGIC and _is_whole(line := _MAGIC + file.readline()):
            return json.loads(line)
    return None


def encode(fields: dict[str, Any]) -> bytes:
    """Return JSON fields without the braces around them."""
    return json.dumps(fields, separators=(",", ":"))[1:-1].encode()


def _is_whole(line: bytes) -> bool:
    return line[-_ENDING_SIZE:] == _ENDING % crc32(line[:-_ENDING_SIZE])
