import signal

import pytest


@pytest.fixture
def ctrl_c():
    """A job that a shell starts in the background ignores Ctrl-C, and a build server may run the tests as one."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
