"""The error that a user can act on."""


class InputError(Exception):
    """A problem with the user's file or choices.

    The message names the column or line, the finding and the next step. It is plain text that may
    quote the file, so it is shown to the user and never logged.
    """
