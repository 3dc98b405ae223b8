"""Users' files as columns of numbers and labels, or a message that names the line and the cause."""

from densitas.cli.tables.layout import TextOptions
from densitas.cli.tables.reader import Reader, Wanted, open_table
from densitas.cli.tables.table import Table

__all__ = ["Reader", "Table", "TextOptions", "Wanted", "open_table"]
