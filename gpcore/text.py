"""Programs and patterns as text. Printing and then parsing gives the same tree, bit for bit."""

import json
import math
import re

import numpy as np

from gpcore.arrays import Bytes, Integers, frozen, offsets_of
from gpcore.compiling.kernels import kernel
from gpcore.errors import InputError, unknown
from gpcore.primitives import NUMERAL, WILDCARD, Language
from gpcore.trees import Forest, Tree

MAX_TYPED_CHARACTERS = 10_000_000
_SPACE, _OPEN, _CLOSE = b" ()"
_PREFIX_FORM = "a function comes before its arguments, as in (+ X (* X X))"
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[[^\]()]*\]|[()]|[^\s()]+')


def format_program(language: Language, tree: Tree) -> str:
    """The tree as an S-expression, such as `(IF A0 (NOT D1) D2)`."""
    text, _ = format_programs(language, tree, np.array([0, len(tree.codes)]))
    return text.tobytes().decode()


def format_programs(
    language: Language, nodes: Tree | Forest, offsets: Integers
) -> tuple[Bytes, Integers]:
    """The programs at these offsets as UTF-8, end to end, and where each one's text starts."""
    words = nodes.codes.astype(np.int32)
    spellings = [symbol.encode() for symbol in language.symbols]
    if len(numbers := np.flatnonzero(words == language.number)):
        bits, which = np.unique(nodes.constants[numbers].view(np.int64), return_inverse=True)
        words[numbers] = len(spellings) + which
        spellings += [repr(value).encode() for value in bits.view(np.float64).tolist()]
    lengths = np.fromiter(map(len, spellings), np.int64)
    # Each node is its word and a space, and each function has two brackets as well.
    room = np.bincount(words, minlength=len(lengths)) @ (lengths + 3)
    text, starts = np.empty(room, np.uint8), np.zeros(len(offsets), np.int64)
    letters = np.frombuffer(b"".join(spellings), np.uint8)
    closers = np.zeros(len(words), np.int32)
    sizes, offsets = frozen(nodes.sizes.view()), frozen(offsets.view())
    _spell(words, sizes, offsets, letters, offsets_of(lengths), closers, text, starts)
    return text[: starts[-1]], starts


@kernel
def _spell(
    words: Integers,
    sizes: Integers,
    offsets: Integers,
    letters: Bytes,
    word_starts: Integers,
    closers: Integers,
    text: Bytes,
    starts: Integers,
) -> None:
    at = 0
    for index in range(len(offsets) - 1):
        for node in range(offsets[index], offsets[index + 1]):
            if node > offsets[index]:
                text[at] = _SPACE
                at += 1
            if sizes[node] > 1:
                closers[node + sizes[node] - 1] += 1
                text[at] = _OPEN
                at += 1
            for letter in range(word_starts[words[node]], word_starts[words[node] + 1]):
                text[at] = letters[letter]
                at += 1
            for _ in range(closers[node]):
                text[at] = _CLOSE
                at += 1
        starts[index + 1] = at


def parse_program(language: Language, text: str) -> Tree:
    """The tree that the text spells."""
    return _parse(language, text, wildcards=False)


def parse_pattern(language: Language, text: str) -> Tree:
    """Like `parse_program`, but `#` may stand for any subtree."""
    pattern = _parse(language, text, wildcards=True)
    if pattern.codes[0] == language.wildcard:
        raise InputError("the pattern # alone matches every node; give it a primitive, as (+ # #)")
    return pattern


def _parse(language: Language, text: str, wildcards: bool) -> Tree:
    if len(text) > MAX_TYPED_CHARACTERS:
        raise InputError(
            f"the program is longer than the limit of {MAX_TYPED_CHARACTERS:,} letters"
        )
    codes: list[int] = []
    sizes: list[int] = []
    constants: list[float] = []
    open_calls: list[list[int]] = []  # the position of each, and its arguments so far
    tokens = iter(_TOKEN.findall(text))
    for token in tokens:
        if token == ")":
            if not open_calls:
                raise InputError("the program has a ')' that closes nothing")
            position, given = open_calls.pop()
            primitive = language.primitives[codes[position]]
            if given != primitive.arity:
                raise InputError(
                    f"{primitive.name} takes {primitive.arity} argument(s), not {given}"
                )
            sizes[position] = len(codes) - position
            continue
        if open_calls:
            open_calls[-1][1] += 1
        elif codes:
            raise InputError(f"the program goes on after its end, at {token!r}; {_PREFIX_FORM}")
        if token == "(":
            open_calls.append([len(codes), 0])
            code, constant = _function(language, next(tokens, "")), 0.0
        else:
            code, constant = _terminal(language, token, wildcards)
        codes.append(code)
        sizes.append(1)
        constants.append(constant)
    if open_calls or not codes:
        raise InputError(
            f"the program lacks {len(open_calls)} ')'" if codes else "no program given"
        )
    return Tree(
        frozen(np.array(codes, np.int16)),
        frozen(np.array(sizes, np.int32)),
        frozen(np.array(constants if language.number >= 0 else [], np.float64)),
        language.arities,
        frozen(np.empty(0, np.bool_)),
    )


def _name(token: str) -> str:
    if token.startswith('"'):
        try:
            return json.loads(token)
        except json.JSONDecodeError:
            raise InputError(f"the quoted name {token} is not closed, or has a stray \\") from None
    return "".join(token.split())


def _function(language: Language, token: str) -> int:
    if token in ("", "(", ")"):
        raise InputError("a function's name must follow each '('")
    name = _name(token)
    if name in language.functions:
        return language.functions[name]
    if name in language.terminals or name == WILDCARD:
        raise InputError(f"{name} is not a function, so it cannot follow '('; {_PREFIX_FORM}")
    raise _unknown_word(language, "function", name, language.functions)


def _terminal(language: Language, token: str, wildcards: bool) -> tuple[int, float]:
    if token == WILDCARD:
        if not wildcards:
            raise InputError("# stands for any subtree in a pattern, and cannot be in a program")
        return language.wildcard, 0.0
    if language.number >= 0 and NUMERAL.fullmatch(token):
        if not math.isfinite(float(token)):
            raise InputError(f"the number {token} is too large for a float64")
        return language.number, float(token)
    name = _name(token)
    if name in language.terminals:
        return language.terminals[name], 0.0
    if name in language.functions:
        raise InputError(f"{name} is a function: write it with its arguments, as ({name} …)")
    raise _unknown_word(language, "terminal", name, language.terminals)


def _unknown_word(language: Language, what: str, name: str, known: dict[str, int]) -> InputError:
    error = unknown(what, name, known)
    for other, code in known.items():
        if re.split(r"[\s(]", other)[0] == name:
            return InputError(f"{error}. Such a name needs quotes, as in {language.symbols[code]}")
    return InputError(f"{error}; {_PREFIX_FORM}") if re.search(r"\w[+*/^]+\w", name) else error
