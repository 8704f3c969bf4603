"""Keeps users' text as text in LaTeX."""

import re

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # Braced, or they would belong to the \\ of the row before, or form ligatures.
        **{character: f"{{{character}}}" for character in "[]*`'"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "–": "--",
        **dict.fromkeys(map(chr, range(32)), " "),
    }
)


def latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-\u200b", text).translate(_ESCAPES).replace("\u200b", "{}")
