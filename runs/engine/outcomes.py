"""The two ways in which work ends without a result."""

from common.schema import Failure


class Failed(Exception):
    """`retryable` says whether a fresh attempt at the task could go better."""

    def __init__(self, code: str, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.failure = Failure(code=code, message=message)
        self.retryable = retryable

    @classmethod
    def again(cls, failure: Failure, *, retryable: bool = False) -> "Failed":
        return cls(failure.code, failure.message, retryable=retryable)


class Parked(Exception):
    """The work cannot go on here and now, and holds nothing meanwhile.

    It unwinds, and runs again from the journal once one of its `approvals` is decided. That is the same
    path as a resume after a crash, so a wait may last for weeks.
    """

    def __init__(self, *approvals: str) -> None:
        super().__init__(*approvals)
        self.approvals = approvals
