"""The one error of the native core and its twins."""


class Malformed(ValueError):
    """The input is not what its format demands."""

    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause, offset)
        self.cause = cause
        self.offset = offset
