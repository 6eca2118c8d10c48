"""The one exception that the add-on and the command line show to users."""


class LmaikError(Exception):
    """Bad input. The message is one line that names the cause and, where it can, what to do."""
