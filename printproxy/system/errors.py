"""Errors that an operator can act on. They are shown as a message, never as a traceback."""


class PrintProxyError(Exception):
    exit_code = 1


class UsageError(PrintProxyError):
    exit_code = 2


class ConfigError(PrintProxyError):
    """Names the key, the value and the fix."""


class WrongKeyError(PrintProxyError):
    """The archive was signed with a key that is not at hand."""
