"""`save` and `load`."""

import os
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from tokenize import TokenError
from typing import Any

from densitas import __version__
from densitas.storage.archive import Archive, write_archive
from densitas.storage.atomic import replacing
from densitas.storage.record import UnavailableError
from densitas.storage.tree import Reader, Writer

FORMAT, VERSION = "densitas", 1
# For each older version, what turns its tree into the next one's. It may wrap the array reader.
MIGRATIONS: dict[int, Callable[[Any, Reader], Any]] = {}

# What a constructor, zipfile or NumPy may raise on fields that no release wrote.
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model, or a list or dict of models, to one .npz file that later releases can open.

    It takes a density, a conjugate model, statistics, a neighbour index or an estimator. The file
    gets exactly this name, and appears whole or not at all. It holds the fitted rows if the model
    does, as kernel and neighbour estimates and small histograms do.

    Examples
    --------
    >>> import tempfile, densitas as ds
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ds.save({"waiting": ds.Gamma(2, 0.5)}, f"{folder}/models.npz")
    ...     ds.load(f"{folder}/models.npz")
    {'waiting': Gamma(shape=2, rate=0.5)}
    """
    writer = Writer()
    tree = writer.write(model)
    try:
        # Now, while the model still exists, is the time to learn that its file would not open.
        Reader(lambda name: writer.arrays[name].copy("K"), writer.families.values()).read(tree)
    except _DAMAGE as error:
        raise ValueError(f"This model could not be rebuilt from a file: {error}") from error
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__, "model": tree}
    with replacing(Path(path)) as draft:
        write_archive(draft, header, writer.arrays)


def load(path: str | os.PathLike[str], *, families: Iterable[type] = ()) -> Any:
    """Read what `save` wrote, in this release or any earlier one. No code is run from the file.

    Parameters
    ----------
    path : str or path
    families : list of classes
        Your own families that the model uses. The file holds only their names.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, not a model, or from a later release.
    """
    classes: list[Any] = [families] if isinstance(families, type) else list(families)
    if not all(isinstance(family, type) for family in classes):
        raise TypeError(f"families must be a list of classes, not {families!r}.")
    with open(path, "rb") as file:
        if file.peek(2)[:2] != b"PK":
            raise ValueError(f"{path} is not a densitas model: it is not an .npz file.")
        try:
            return _read(Archive(file), classes)
        except UnavailableError as error:
            raise ValueError(f"{path} {error}") from None
        except _DAMAGE as error:
            cause = str(error).rstrip(".")[:300]
            raise ValueError(f"{path} is truncated or damaged: {cause}.") from error


def _read(archive: Archive, families: list[type]) -> Any:
    header = archive.header()
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise UnavailableError("is not a densitas model: it has no densitas header.")
    version, tree, reader = header["version"], header["model"], Reader(archive.array, families)
    if version > VERSION:
        raise UnavailableError(
            f"has format {version}, from densitas {header.get('written_by')!s:.20}. This is "
            f"densitas {__version__}, which reads up to format {VERSION}. Upgrade it."
        )
    for older in range(version, VERSION):
        tree = MIGRATIONS[older](tree, reader)
    return reader.read(tree)
