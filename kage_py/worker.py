"""The loop of a `ProcessPool` worker. It ends when its input closes, so it cannot outlive a killed parent."""

import os
import pickle
import signal
import sys
from contextlib import suppress

_NICENESS = 7  # the parent also serves the network connections, so it gets a core first


def work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent still needs us after Ctrl-C, to write the mirror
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
