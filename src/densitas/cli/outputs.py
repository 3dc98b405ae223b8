"""Output files appear whole or not at all, and never in place of the input."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_output(output: Path, source: str) -> None:
    """Refuse, before any work, an output that cannot or must not be written."""
    if not output.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {output}: its folder does not exist.")
    if not output.exists():
        return
    if not output.is_file():
        raise ValueError(f"Cannot write {output}: it exists and is not a regular file.")
    if os.path.samestat(output.stat(), os.stat(sys.stdin.fileno() if source == "-" else source)):
        raise ValueError(f"Will not write {output}: it is the input. Choose another name.")
    if not os.access(output, os.W_OK):
        raise ValueError(f"Cannot write {output}: it is read-only.")


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `output` only if the block succeeds."""
    target = output.resolve()
    with tempfile.TemporaryDirectory(prefix=".densitas-", dir=target.parent) as folder:
        draft = Path(folder, output.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
