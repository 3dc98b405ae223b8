"""Column names as axis labels: plain text, in a font that has their characters."""

import textwrap
import unicodedata
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager


def set_label(axis: Any, name: str, *, width: int = 60, **style: Any) -> None:
    """Label an x or y axis with `name`, wrapped at `width` characters to at most three lines."""
    visible = "".join(" " if unicodedata.category(c) == "Cc" else c for c in name)
    text = "\n".join(textwrap.wrap(visible, width, max_lines=3, placeholder="…"))
    families = [*matplotlib.rcParams["font.family"], *_fallback_families(text)]
    axis.set_label_text(text, parse_math=False, usetex=False, fontfamily=families, **style)


def _fallback_families(text: str) -> list[str]:
    """Installed families that have the characters which the default font lacks."""
    default = font_manager.findfont(font_manager.FontProperties())
    lacking = set(text) - {"\n"} - _characters(default, text)
    families = []
    for family, path in _families() if lacking else ():
        if lacking & (found := _characters(path, text)):
            families.append(family)
            if not (lacking := lacking - found):
                break
    return families


def _characters(path: str, text: str) -> set[str]:
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives their files.
        return set()
    return {character for character in text if font.get_char_index(ord(character))}


@cache
def _families() -> list[tuple[str, str]]:
    """Upright families, sans-serif first. "Last Resort" has a box for every character."""
    paths = {
        font.name: font.fname
        for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.weight == 400)
        if font.style == "normal"
        and not font.name.replace(" ", "").lstrip(".").startswith("LastRes")
    }
    return sorted(paths.items(), key=lambda item: ("Sans" not in item[0], item[0]))
