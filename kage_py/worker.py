"""The loop of a process that `concurrency.py` starts. It ends when its input does."""

import os
import pickle
import sys
from contextlib import suppress

_NICENESS = 7  # the process that feeds us also tends the connections, so it must not wait for a core


def work() -> None:
    with suppress(AttributeError, OSError):  # not on Windows
        os.nice(_NICENESS)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), open(1, "wb", closefd=False) as answers:
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            outcome: tuple[Exception | None, object]
            try:
                outcome = (None, function(*arguments))
            except Exception as error:
                outcome = (error, None)
            pickle.dump(outcome, answers)
            answers.flush()
