"""A stand-in for the `time` module, which makes a convexity verdict independent of the machine's speed."""

import threading

STEP = 50e-6  # about the real time between two readings during a proof


class CountingClock(threading.local):
    """Advances by one step each time that a thread reads it."""

    readings = 0

    def thread_time(self):
        self.readings += 1
        return self.readings * STEP

    perf_counter = thread_time
