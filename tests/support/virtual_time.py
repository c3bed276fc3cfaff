"""An event loop that jumps to its next timer in place of waiting. It suits code with no I/O."""

import asyncio
import functools
import selectors


class _Jumping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting, and no timer is set"
        self.now += timeout
        return super().select(0)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.jumping = _Jumping()
        super().__init__(self.jumping)

    def time(self):
        return self.jumping.now


def run_in_virtual_time(test):
    @functools.wraps(test)
    def run(**arguments):
        loop = _Loop()
        try:
            loop.run_until_complete(test(**arguments))
        finally:
            loop.close()

    return run
