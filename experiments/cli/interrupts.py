"""Makes Ctrl-C stop a command promptly and without a traceback, whatever the command is doing."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import typer

from coldstart_gym._util.threads import SHARD_THREAD, SIDE_THREAD

INTERRUPTED = 128 + signal.SIGINT  # the shell's exit status for it
KERNEL_WAIT_SECONDS = 0.5
SHOW_CURSOR = "\x1b[?25h\n"


@contextmanager
def abort_on_ctrl_c() -> Iterator[None]:
    """Turn Ctrl-C within the block into `typer.Abort`.

    Python runs a signal's handler only between two of its own instructions, and so not during a compiled kernel. A
    thread therefore hears of the signal too, and ends the process if the handler has not run in time. Files are written
    atomically, so that damages none.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # a background job ignores the signal
        yield
        return
    pressed = threading.Event()
    reader, writer = socket.socketpair()
    writer.setblocking(False)

    def interrupt(*_: object) -> None:
        pressed.set()
        raise KeyboardInterrupt

    def watch() -> None:
        with reader:
            while number := reader.recv(1):
                ours = number[0] == signal.SIGINT and signal.getsignal(signal.SIGINT) is interrupt
                if ours and not pressed.wait(KERNEL_WAIT_SECONDS):
                    _exit_at_once()

    def on_unraisable(unraisable: Any) -> None:
        if unraisable.exc_type is KeyboardInterrupt:  # raised in one of LLVM's callbacks, which would swallow it
            _exit_at_once()
        previous_hook(unraisable)

    previous_hook = sys.unraisablehook
    sys.unraisablehook = on_unraisable
    previous_wakeup = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except (Exception, KeyboardInterrupt):
        if pressed.is_set():  # DuckDB, numba and a half-done import each turn it into an error of their own
            raise typer.Abort from None
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.set_wakeup_fd(previous_wakeup)
        sys.unraisablehook = previous_hook
        writer.close()


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Within the block, SIGTERM raises `KeyboardInterrupt` too. The command can then finish up in the same way."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def exit_interrupted() -> NoReturn:
    """End the process after Ctrl-C, once the command has cleaned up."""
    if any(thread.name in (SHARD_THREAD, SIDE_THREAD) for thread in threading.enumerate()):
        sys.stdout.flush()
        _exit_at_once()  # an orderly shutdown would share the cores with their kernels, for seconds
    sys.exit(INTERRUPTED)


def _exit_at_once() -> NoReturn:
    if sys.stderr.isatty():
        print(SHOW_CURSOR, end="", file=sys.__stderr__, flush=True)  # a progress bar has hidden it
    os._exit(INTERRUPTED)
