"""The one error that means "the input is at fault", which the command shows without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the cause (file, column, row) and the remedy in a line or two."""
