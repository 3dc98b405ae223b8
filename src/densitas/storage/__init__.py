"""Models as versioned .npz files. docs/saving.md defines the format."""

from densitas.storage.files import load, save

__all__ = ["load", "save"]
