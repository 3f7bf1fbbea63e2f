import time


def wait_until(condition, what="", timeout=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting for {what or condition}")
        time.sleep(0.03)
    return value
