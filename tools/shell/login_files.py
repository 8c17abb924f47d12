"""The files that shape a command's environment, since sshd or a login shell reads them before each command."""

import re

_READ_AT_LOGIN = re.compile(
    r"""(^|/)\.[^/.]                                          # what a home folder has for that is hidden
      | (^|/)(environment|profile|bash|zsh|zlogin|zprofile|t?csh|ksh|fish|security/|pam\.d/|ssh/|locale)
      | (rc|env|sh)$                                          # the usual names of what those include
    """,
    re.VERBOSE,
)


def may_be_read_at_login(path: str) -> bool:
    """If so, a shell that was started before the file changed is not the one that a user would get."""
    return _READ_AT_LOGIN.search(path) is not None
