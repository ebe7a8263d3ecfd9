"""The one error that users are meant to see."""


class StreamdetError(Exception):
    """Bad input. The message is one line that names the cause and the fix."""
