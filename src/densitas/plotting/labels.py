"""Users' names as labels: plain text, in a font that has their characters."""

import textwrap
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager


def set_label(axis: Any, name: str, *, width: int = 60) -> None:
    """Label an x or y axis with `name`, wrapped at `width` characters to at most three lines."""
    _spell(axis.label, name, width)


def set_tick_names(axis: Any, places: Sequence[float], names: Sequence[object]) -> None:
    texts = [_wrapped(name, 20) for name in names]
    axis.set_ticks(places, texts, **_plain_style("".join(texts)))


def add_legend(ax: Any, handles: Sequence[Any], names: Sequence[object], **options: Any) -> Any:
    options = {"frameon": False, "fontsize": "small", "title_fontsize": "small", **options}
    legend = ax.legend(handles, ["?"] * len(handles), **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        _spell(text, name, 30)
    return legend


def add_note(ax: Any, sentences: Sequence[str]) -> None:
    if sentences:
        ax.set_title(" ".join(sentences), loc="right", fontsize="x-small", color="0.35")


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def _spell(label: Any, name: object, width: int) -> None:
    text = _wrapped(name, width)
    label.set(text=text, **_plain_style(text))


def _wrapped(name: object, width: int) -> str:
    visible = "".join(" " if unicodedata.category(c) == "Cc" else c for c in str(name))
    return "\n".join(textwrap.wrap(visible, width, max_lines=3, placeholder="…"))


def _plain_style(text: str) -> dict[str, Any]:
    families = [*matplotlib.rcParams["font.family"], *_fallback_families(text)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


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
