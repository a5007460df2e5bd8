"""The test set-up refuses the network, in this process and in those that it starts."""

import subprocess
import sys

import pytest

# Raising the events that Python raises before it connects shows the refusal, and sends nothing.
EVENTS = [
    ("urllib.Request", "https://weights.invalid/r50.pth", None, {}, "GET"),
    ("socket.getaddrinfo", "weights.invalid", 443, 0, 0, 0),
    ("socket.connect", None, ("weights.invalid", 443)),
]


@pytest.mark.parametrize("event", EVENTS, ids=lambda event: event[0])
def test_another_host_is_refused(event):
    with pytest.raises(PermissionError):
        sys.audit(*event)
    child = subprocess.run([sys.executable, "-c", f"import sys; sys.audit(*{event})"], capture_output=True)
    assert b"may not reach weights.invalid" in child.stderr
