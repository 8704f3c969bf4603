"""The errors that gpfarm raises on purpose."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave is wrong; the message names the cause."""


class PluginError(InputError):
    """A user's operator, primitive or problem misbehaved."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    if not isinstance(name, str):
        return InputError(f"expected the {what}'s name, as text, not {name!r:.80}")
    names = list(known)
    by_folded_case = {candidate.casefold(): candidate for candidate in names}
    nearest = difflib.get_close_matches(name.casefold(), by_folded_case, n=1)
    if nearest:
        return InputError(f"unknown {what} {name!r}; did you mean {by_folded_case[nearest[0]]!r}?")
    listed = ", ".join(names[:40]) + (", …" if len(names) > 40 else "")
    return InputError(f"unknown {what} {name!r}; choose from: {listed or '(there are none)'}")
