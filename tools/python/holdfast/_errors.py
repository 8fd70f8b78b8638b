"""What a call raises. A cell that fails raises nothing: its result says so."""


class HoldfastError(Exception):
    """The base of this package's exceptions."""


class ProgramNotFoundError(HoldfastError):
    """The `holdfast` program is missing or can't be started."""


class ServerError(HoldfastError):
    """The server ended before it answered. The cell may have started; kernels live on."""


class RequestError(HoldfastError):
    """The request was refused or could not be sent, and nothing ran."""
