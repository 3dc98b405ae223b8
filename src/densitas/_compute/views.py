"""Arrays that a fitted object shows to its user."""

from densitas._compute.arrays import Floats


def read_only(array: Floats) -> Floats:
    """A view that refuses writes. The array stays writeable, as compiled loops need it."""
    view = array.view()
    view.flags.writeable = False
    return view
