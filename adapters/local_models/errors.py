"""The one error that is shown to the caller as it stands."""


class Refused(Exception):
    """An error that the caller can put right. `status` is the HTTP status to answer with."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
