"""A Griffe extension for docstring entries that describe several names, as in `weights, counts`.

Griffe repeats such an entry for each name, and gives them all the first one's type and default.
"""

from itertools import groupby

import griffe


class SharedEntries(griffe.Extension):
    def on_object(self, *, obj, **_):
        for section in obj.docstring.parsed if obj.docstring else ():
            if section.kind.value in ("parameters", "attributes"):
                runs = groupby(section.value, lambda entry: entry.description or entry.name)
                section.value = [_as_one(list(entries)) for _, entries in runs]


def _as_one(entries):
    first = entries[0]
    if len(entries) > 1:
        first.name = ", ".join(entry.name for entry in entries)
        first.annotation = first.value = None
    return first
