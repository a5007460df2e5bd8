"""Keeps every test and benchmark off the network: `init_weights` downloads whatever URL a config names.

This folder is on PYTHONPATH, so each Python that they start runs this file first.
"""

import sys
from urllib.parse import urlsplit

_LOCAL = (None, "", "localhost", "127.0.0.1", "::1", "0.0.0.0")


def _refuse_other_hosts(event, arguments):
    if event == "urllib.Request":  # A proxy may be local.
        host = urlsplit(arguments[0]).hostname
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if host not in _LOCAL:
        raise PermissionError(f"tests and benchmarks may not reach {host}")


if hasattr(sys, "addaudithook"):
    sys.addaudithook(_refuse_other_hosts)
