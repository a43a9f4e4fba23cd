"""Paths, and writing a file so that a failure leaves the old one whole."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def replacing(target: Path, mode: int | None = None) -> Iterator[Path]:
    """A draft to write, which then takes the target's place. ``mode`` is for a file that is new."""
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".bayeslogit-") as folder:
            yield (draft := Path(folder, "draft"))
            with draft.open("r+b") as handle:
                os.fsync(handle.fileno())
            if mode := target.stat().st_mode if target.exists() else mode:
                draft.chmod(mode)
            draft.replace(target)
    except OSError as error:
        raise BayesLogitError(
            f"Can't write {str(target)!r}: {error.strerror or error}. Choose another place."
        ) from error
