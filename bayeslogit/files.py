"""Paths, and writing a file so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bayeslogit.errors import BayesLogitError


def resolved(path: Any) -> Path:
    """An absolute path, with links followed."""
    if not isinstance(path, str | os.PathLike):
        raise BayesLogitError(f"Expected the path of a file, not {type(path).__name__}.")
    return Path(path).expanduser().resolve()


def destination(path: Any) -> Path:
    """A path at which a file could be written."""
    target = resolved(path)
    if not target.parent.is_dir():
        raise BayesLogitError(f"The folder {str(target.parent)!r} doesn't exist. Create it first.")
    if target.exists() and not target.is_file():
        raise BayesLogitError(f"{str(target)!r} is not a regular file. Give a file's name.")
    return target


def has_content(path: Path) -> bool:
    """Whether writing here would replace something."""
    return path.exists() and path.stat().st_size > 0


def write_atomically(target: Path, content: bytes | memoryview, mode: int = 0o666) -> None:
    """Write a draft beside the target, which then takes its place. ``mode`` is for a file that is new."""
    draft = target.with_name(f".bayeslogit-{secrets.token_hex(8)}")
    try:
        replaces = target.exists()
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if replaces else mode)) as file:
            if replaces:
                _copy_access(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise BayesLogitError(
            f"Can't write {str(target)!r}: {error.strerror or error}. Choose another place."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_access(old: Path, new: Path) -> None:
    """The same people can read the new file as the old. If its group can't be kept, that is an error."""
    before, now = old.stat(), new.stat()
    if before.st_gid != now.st_gid:
        os.chown(new, -1, before.st_gid)
    shutil.copystat(old, new)
    if before.st_uid != now.st_uid:
        with suppress(PermissionError):  # only an administrator can give a file away
            os.chown(new, before.st_uid, -1)
