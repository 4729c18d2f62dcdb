"""What the package raises and warns with. Each error stands for an exit code of the program."""

from typing import Any


class PartloadError(RuntimeError):
    """The program failed.

    `exit_code` is its exit status, and `summary` the last object that it printed, if any.
    """

    def __init__(
        self, message: str, exit_code: int = 1, summary: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.exit_code = exit_code
        self.summary = summary


class UsageError(PartloadError):
    """An option is wrong, or an input does not exist."""


class CheckError(PartloadError):
    """A check refused the load, and nothing changed."""


class TemporaryError(PartloadError):
    """The failure may pass: make the same call again."""


class BadInputError(PartloadError):
    """A row does not fit the table, or a file is damaged."""


class MismatchError(PartloadError):
    """Counts differ, or an outcome could not be settled. Somebody has to look."""


class LockedError(PartloadError):
    """Another process holds the job."""


class PartloadWarning(UserWarning):
    """A warning of the program's."""


ERROR_OF_EXIT_CODE: dict[int, type[PartloadError]] = {
    2: UsageError,
    4: CheckError,
    5: TemporaryError,
    6: BadInputError,
    7: MismatchError,
    11: LockedError,
}
