"""What the notebook's kernel says about the code that is running."""

import sys
from collections.abc import Hashable, Iterator
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple


class Run(NamedTuple):
    """One run of a cell or of a control's callback. The next run in the same place supersedes it."""

    place: Hashable
    identity: object


def request() -> dict[str, Any] | None:
    """The message that the kernel is answering; None outside a kernel."""
    shell: Any = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell.kernel.get_parent() if hasattr(shell, "kernel") else None


def watched() -> bool:
    """Whether someone is at the notebook. nbconvert, papermill and Quarto tell the kernel that nobody can type."""
    message = request()
    return message is not None and message.get("content", {}).get("allow_stdin", True)


def current_run() -> Run | None:
    """None where the host does not say which cell is running."""
    message = request() or {}
    about = message.get("metadata", {})
    cell = about.get("cellId") or about.get("colab", {}).get("cell_id")
    place = cell or message.get("content", {}).get("comm_id")
    return interaction() or (Run(place, message["header"]["msg_id"]) if place else None)


def interaction() -> Run | None:
    """The call that `interact` or `interactive_output` is making. One run of a cell can make any number of them."""
    for frame in _frames_in("ipywidgets.widgets.interaction"):
        if frame.f_code.co_name in ("update", "observer"):
            return Run(id(frame.f_locals.get("out") or frame.f_locals["self"]), frame)
    return None


def wants_one_output() -> bool:
    """Whether IPython is formatting an object for a caller that places the output itself, or will update it.

    IPython does not tell the object, and gives such a caller nothing if the object displays itself.
    """
    for frame in _frames_in("IPython.core.formatters"):
        if frame.f_code.co_name == "format" and (caller := frame.f_back):
            appends = caller.f_code.co_name in ("display", "compute_format_data")
            return not appends or bool(caller.f_locals.get("display_id"))
    return False


def _frames_in(module: str) -> Iterator[FrameType]:
    return (frame for frame, _ in walk_stack(sys._getframe()) if frame.f_globals.get("__name__") == module)
