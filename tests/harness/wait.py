"""Waiting on conditions, with failures that say what was last seen."""

import inspect
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
PATIENCE = 60.0  # Only a failing test waits this long.


def _describe(probe: Callable[[], object], what: str) -> str:
    try:
        return what or " ".join(inspect.getsource(probe).split())
    except (OSError, TypeError):
        return repr(probe)


def _poll(
    probe: Callable[[], T], accept: Callable[[T], bool], what: Callable[[], str], timeout: float
) -> T:
    __tracebackhide__ = True
    deadline, pause = time.monotonic() + timeout, 0.02
    while True:
        try:
            value = probe()
            if accept(value):
                return value
            last = repr(value)
        except (AssertionError, LookupError) as error:
            last = f"{type(error).__name__}: {error}"
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what()}\nlast seen: {last}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)


def wait_until(probe: Callable[[], T | None], what: str = "", timeout: float = PATIENCE) -> T:
    """Returns the probe's first true value. A failed assert or a missing key means "not yet"."""
    __tracebackhide__ = True
    value = _poll(probe, bool, lambda: _describe(probe, what), timeout)
    assert value is not None
    return value


def wait_equal(probe: Callable[[], object], wanted: object, timeout: float = PATIENCE) -> None:
    __tracebackhide__ = True
    _poll(probe, lambda v: v == wanted, lambda: f"{wanted!r} in {_describe(probe, '')}", timeout)


def stays(probe: Callable[[], object], seconds: float = 1.0, what: str = "") -> None:
    """Fails as soon as the probe is false."""
    __tracebackhide__ = True
    start = time.monotonic()
    while True:
        value, elapsed = probe(), time.monotonic() - start
        assert value, f"became {value!r} after {elapsed:.1f} s: {_describe(probe, what)}"
        if elapsed > seconds:
            return
        time.sleep(0.05)
