"""The default SSH transport, on asyncssh. No other folder imports that library, and it is first imported here."""

import ctypes.util
import importlib
import os
import sys


def _import_asyncssh() -> None:
    """Without two things that would take as long as all the rest of it.

    It looks for optional C libraries, and for each that the loader's list lacks, Python would run gcc and ld. And it
    loads X.509, which OpenSSH does not have.
    """
    find_library = ctypes.util.find_library
    if "LD_LIBRARY_PATH" not in os.environ:
        ctypes.util.find_library = getattr(ctypes.util, "_findSoname_ldconfig", find_library)
    sys.modules.setdefault("asyncssh.crypto.x509", None)  # type: ignore[arg-type]
    try:
        importlib.import_module("asyncssh")
    finally:
        ctypes.util.find_library = find_library


_import_asyncssh()
