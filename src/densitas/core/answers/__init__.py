"""The general answers behind `Density`. A module is loaded when it is first asked for."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from densitas.core.answers import arguments as arguments
    from densitas.core.answers import boxes as boxes
    from densitas.core.answers import climbing as climbing
    from densitas.core.answers import clouds as clouds
    from densitas.core.answers import differences as differences
    from densitas.core.answers import line as line
    from densitas.core.answers import moments as moments
    from densitas.core.answers import outline as outline
    from densitas.core.answers import regions as regions
    from densitas.core.answers import slices as slices
else:

    def __getattr__(name: str) -> object:
        if find_spec(f"{__name__}.{name}") is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
