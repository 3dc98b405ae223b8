"""The `save` method that every model has."""

from os import PathLike


class Savable:
    __slots__ = ()

    def save(self, path: str | PathLike[str]) -> None:
        """Write this to one .npz file, which `densitas.load` opens in this and later releases."""
        from densitas.storage import save

        save(self, path)
