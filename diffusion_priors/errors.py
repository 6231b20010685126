"""The one error that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message names the case, the cause and what to do."""
