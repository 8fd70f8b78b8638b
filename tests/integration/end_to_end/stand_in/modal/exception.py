class Error(Exception):
    pass


class AuthError(Error):
    pass


class NotFoundError(Error):
    pass


class InvalidError(Error):
    pass


class ConflictError(InvalidError):
    pass


class ServiceError(Error):
    pass


class ConnectionError(Error):
    pass
