"""Errors that a user can act on. The command line prints them without a traceback."""


class DtkError(ValueError):
    """Bad input or settings. The message names the cause and the remedy."""


class RecordError(DtkError):
    """One record is unusable. Whoever knows its file and line adds them to the message."""


class DtkWarning(UserWarning):
    """The work goes on, but its result may not be what the user wants."""
