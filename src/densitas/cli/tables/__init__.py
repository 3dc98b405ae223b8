"""Users' files as columns of numbers, or a message that names the line and the cause."""

from densitas.cli.tables.layout import TextOptions
from densitas.cli.tables.table import Table, read_table

__all__ = ["Table", "TextOptions", "read_table"]
