"""The error that commands show as one line, without a traceback."""


class UserError(ValueError):
    """Something the user can mend. The message names the file or the config key."""


def one_line(error: BaseException) -> str:
    """An error's message without its line breaks."""
    return " ".join(filter(None, (line.strip() for line in str(error).splitlines())))
