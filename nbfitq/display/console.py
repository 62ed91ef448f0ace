"""Text that `print` can write anywhere, such as to a file or pipe on Windows, whose code page has few symbols."""

import re
import sys

_SPELLED = {
    "−": "-",
    "∞": "Inf",
    "←": "<-",
    "→": "->",
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "✓": "ok",
    "✕": "x",
    "√": "sqrt",
}
# Δ and χ are respelled only in statistics such as ΔAIC and χ², since a user's column may be called Δt.
_STATISTICS = {r"Δ(?![a-z])": "d", "χ(?=²)": "X"}


def for_console(text: str) -> str:
    """Our symbols in Western characters. Any other that the console lacks becomes its escape.

    >>> for_console("ΔAIC −2.5, χ² ∞")
    'dAIC -2.5, X² Inf'
    """
    for symbol, spelled in _STATISTICS.items():
        text = re.sub(symbol, spelled, text)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.translate(str.maketrans(_SPELLED)).encode(encoding, "backslashreplace").decode(encoding)
