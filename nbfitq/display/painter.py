"""Runs vl-convert in a process of its own.

Its JavaScript engine aborts, and takes Python with it, when it cannot reserve tens of gigabytes of address space, as
under `ulimit -v`. The child runs this module, and answers each line of JSON with another.
"""

import atexit
import json
import os
import sys
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import Any

from ..errors import FitqError

_turn = Lock()


def paint(function: str, source: Any, **options: Any) -> bytes:
    """What `vl_convert.<function>(source, **options)` returns, as bytes."""
    with _turn:
        child = _child(os.getpid())
        if child is None:
            raise FitqError("This chart has no image, because vl-convert is missing or cannot run on this machine.")
        try:
            answer = _ask(child, function, source, options)
        except BaseException:  # after an interrupt, its answer would be taken for the next chart's
            _child.cache_clear()
            raise
    if "error" in answer:
        raise FitqError(f"This chart could not be drawn as an image: {answer['error']}")
    return b64decode(answer["content"])


@cache
def _child(parent: int) -> Popen[bytes] | None:
    """A child that has drawn a trial chart, or None where none can. A forked parent gets its own."""
    try:
        child = Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # interrupting the kernel must not end it
        )
        atexit.register(_stop, child)
        _ask(child, "vegalite_to_svg", {"mark": "point"}, {})
    except (OSError, FitqError):
        return None
    return child


def _ask(child: Popen[bytes], *request: Any) -> dict[str, str]:
    assert child.stdin and child.stdout
    try:
        child.stdin.write(json.dumps(request).encode() + b"\n")
        child.stdin.flush()
        return json.loads(child.stdout.readline())
    except BaseException as error:
        _stop(child)
        if isinstance(error, OSError | ValueError):
            raise FitqError("This chart has no image, because vl-convert stopped while drawing it.") from error
        raise


def _stop(child: Popen[bytes]) -> None:
    with suppress(OSError), child:  # leaving closes the pipes, which may be broken
        child.kill()


def _serve() -> None:
    import vl_convert

    for line in sys.stdin:
        function, source, options = json.loads(line)
        try:
            content = getattr(vl_convert, function)(source, **options)
            answer = {"content": b64encode(content.encode() if isinstance(content, str) else content).decode()}
        except ValueError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
