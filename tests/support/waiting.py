import time


def eventually(check, timeout=60, interval=0.05):
    """What `check` returns once that is truthy."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"Still {result!r} after {timeout} s"
        time.sleep(interval)
    return result
