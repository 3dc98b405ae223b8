"""Files that appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_writable(output: Path) -> None:
    """A rename would replace a device or a read-only file, which `open` would not."""
    if not output.resolve().parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", str(output))
    if output.exists() and not output.is_file():
        raise FileExistsError(errno.EEXIST, "it exists and is not a regular file", str(output))
    if output.exists() and not os.access(output, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only", str(output))


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `output` only if the block succeeds."""
    check_writable(output)
    target = output.resolve()
    with tempfile.TemporaryDirectory(prefix=".densitas-", dir=target.parent) as folder:
        draft = Path(folder, output.name)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # Or a power cut could leave the new name on no data.
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
