"""A user's exception as the message of a row."""

import itertools
import traceback
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def describe(error: BaseException) -> str:
    """The traceback from the user's code on. The frames that called it say nothing about the mistake."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = itertools.dropwhile(lambda frame: Path(frame.filename).is_relative_to(_PACKAGE), report.stack)
    return "".join(report.format()).rstrip()
