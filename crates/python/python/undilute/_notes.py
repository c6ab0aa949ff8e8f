"""The engine's notes, as warnings."""

import sys
import warnings
from collections.abc import Iterable


class FitNote(UserWarning):
    """Something that a reader of a result should know, such as that a column was left out."""


def warn(notes: Iterable[str]) -> None:
    """Give each note as a warning on the line that called this package."""
    depth = 0
    while sys._getframe(depth).f_globals.get("__package__") == __package__:
        depth += 1
    for note in notes:
        warnings.warn(note, FitNote, stacklevel=depth + 1)
