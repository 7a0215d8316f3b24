"""The one error that is shown to the caller as it stands."""


class Refused(Exception):
    """Something that the caller can put right; `status` is its HTTP code."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
