"""The ways a command ends badly. Each message is one line for the user."""


class InputError(Exception):
    """The user's file, setting or argument is wrong: exit status 2. Name the file, the place and the cause."""


class FailureError(Exception):
    """The input was good, but the job could not be done: exit status 1."""


class StuckError(FailureError):
    """A device's driver has hung or will not let go. Trying again is useless until the process restarts."""
