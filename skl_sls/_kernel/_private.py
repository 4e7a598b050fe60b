"""A folder that only its user can write to. Loading a kernel runs whatever its file holds.

Windows has no such modes. There the user's cache folder is private already.
"""

import os
import stat
import sys
from pathlib import Path


def read_private(path: Path) -> bytes:
    """Return a file's content, or raise if another user could have put it there."""
    with path.open("rb") as file:
        # The open file is judged, so that nobody can exchange it after the check.
        if not all(map(_is_safe, (path.parent.lstat(), os.fstat(file.fileno())))):
            raise PermissionError(f"Others can write to {path}.")
        return file.read()


def make_private(folder: Path) -> None:
    """Make a folder that is closed to others, or close it, or raise if it is another user's."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    status = folder.lstat()
    if _is_safe(status):
        return
    if not (stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()):
        raise PermissionError(f"{folder} is a link, or belongs to another user.")
    folder.chmod(0o700)
    for path in folder.glob("*.nbc"):
        path.unlink(missing_ok=True)


def _is_safe(status: os.stat_result) -> bool:
    if sys.platform == "win32":
        return True
    # The administrator, who may have built a container's image, could change the package too.
    is_trusted = status.st_uid in (os.geteuid(), 0) and not stat.S_ISLNK(status.st_mode)
    return is_trusted and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
