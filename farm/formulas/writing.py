"""Writes a program in infix notation, as LaTeX, or as NumPy source."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from farm.formulas.spellings import ATOM, PRODUCT, SIGNED, SPELLINGS, Form
from farm.latex import latex_text
from gpcore.errors import InputError
from gpcore.primitives import Primitive
from gpcore.trees import Tree
from problems.regression import Regression

MAX_NODES = 100_000
_INFIX_FUNCTIONS = {*SPELLINGS, "pdiv", "pinv", "plog"}


class Piece(NamedTuple):
    text: str
    binding: int = ATOM


class Notation:
    """`line` is the intercept and slope of linear scaling, if there is any."""

    #: Which form of a spelling is used.
    form = "infix"
    brackets = "(", ")"

    def __init__(
        self,
        problem: Regression,
        tree: Tree,
        line: tuple[float, float] | None,
        digits: int | None = None,
    ) -> None:
        if len(tree.codes) > MAX_NODES:
            raise InputError(f"a formula is limited to {MAX_NODES:,} nodes")
        if digits is not None and not 1 <= digits <= 17:
            raise InputError(f"digits is from 1 to 17, not {digits}")
        self.problem, self.tree, self.line, self.digits = problem, tree, line, digits
        codes = sorted(set(tree.codes.tolist()) - {problem.language.number})
        self.used = [problem.language.primitives[code] for code in codes]
        self.spellings = [SPELLINGS[p.name] for p in self.used if p.arity and p.name in SPELLINGS]

    def write(self) -> str:
        raise NotImplementedError

    def name(self, name: str) -> str:
        raise NotImplementedError

    def number(self, value: float) -> Piece:
        return Piece(self._digits_of(value), SIGNED if repr(value).startswith("-") else ATOM)

    def _digits_of(self, value: float) -> str:
        return repr(value) if self.digits is None else f"{value:.{self.digits}g}"

    def callee(self, function: Primitive) -> str:
        """How a user's own primitive is named in a call."""
        return self.name(function.name)

    def apply(self, function: Primitive, arguments: Sequence[Piece]) -> Piece:
        if function.name in SPELLINGS:
            return self.fill(getattr(SPELLINGS[function.name], self.form), arguments)
        listed = ", ".join(argument.text for argument in arguments)
        return Piece(self.callee(function) + listed.join(self.brackets))

    def fill(self, form: Form, arguments: Sequence[Piece]) -> Piece:
        texts = [argument.text for argument in arguments]
        for index, need in enumerate(form.needs):
            after_sign = index and form.binding <= PRODUCT and texts[index].startswith("-")
            if arguments[index].binding < need or after_sign:
                texts[index] = texts[index].join(self.brackets)
        return Piece(re.sub(r"@(\d)", lambda at: texts[int(at[1])], form.template), form.binding)

    def program(self) -> Piece:
        """From the last node to the first, with no recursion, so any depth is fine."""
        language, stack = self.problem.language, []
        for code, value in zip(self.tree.codes[::-1].tolist(), self.tree.constants[::-1].tolist()):
            primitive = language.primitives[code]
            if code == language.number:
                stack.append(self.number(value))
            elif primitive.arity:
                stack.append(self.apply(primitive, [stack.pop() for _ in range(primitive.arity)]))
            else:
                stack.append(Piece(self.name(primitive.name)))
        return stack[0]

    def scaled(self) -> str:
        if self.line is None:
            return self.program().text
        intercept, slope = self.line
        times, plus = (getattr(SPELLINGS[s], self.form) for s in ("*", "-" if slope < 0 else "+"))
        term = self.fill(times, [self.number(abs(slope)), self.program()])
        return self.fill(plus, [self.number(intercept), term]).text


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


class Infix(Notation):
    def write(self) -> str:
        return self.scaled()

    def meanings(self) -> list[str]:
        return _distinct(spelling.meaning for spelling in self.spellings)

    def name(self, name: str) -> str:
        plain = name.isidentifier() and name not in _INFIX_FUNCTIONS
        return name if plain else json.dumps(name, ensure_ascii=False)


class Latex(Notation):
    form = "latex"
    brackets = r"\left(", r"\right)"

    def write(self) -> str:
        equation = f"{self.name(self.problem.target_name)} = {self.scaled()}"
        provisos = r",\ ".join(_distinct(spelling.proviso for spelling in self.spellings))
        return equation + (rf", \quad \text{{where }} {provisos}" if provisos else "")

    def name(self, name: str) -> str:
        if re.fullmatch("[A-Za-z]", name):
            return name
        printable = "".join(letter if letter.isprintable() else " " for letter in name)
        return rf"\text{{{latex_text(printable)}}}"

    def number(self, value: float) -> Piece:
        plain = super().number(value)
        mantissa, _, exponent = plain.text.partition("e")
        return Piece(rf"{mantissa} \times 10^{{{int(exponent)}}}", PRODUCT) if exponent else plain


class NumpySource(Notation):
    """A module with `predict(table)`. Users' names appear in it only as string literals."""

    form = "numpy"
    #: A longer expression becomes a statement, since Python limits how deeply brackets nest.
    width = 60

    def write(self) -> str:
        columns = [primitive.name for primitive in self.used if not primitive.arity]
        own = [p for p in self.used if p.arity and p.name not in SPELLINGS]
        self._variables = {name: f"x{index}" for index, name in enumerate(columns)}
        self._callees = {function.name: f"f{index}" for index, function in enumerate(own)}
        self._steps: list[str] = []
        self._live: set[str] = set()
        kind = f"np.{self.problem.precision}"
        value = self.program().text
        if self.problem.precision != "float64":
            value = f"np.float64({value})"
        self._steps.append(f"y = {value}")
        if self.line:
            self._steps.append(f"y = {self.line[0]!r} + {self.line[1]!r} * y")
        missing = f"np.isnan([{', '.join(self._variables.values())}]).any(axis=0)"
        body = [
            f"# Predicts {self.problem.target_name!r} from a DataFrame, or a dict of columns.",
            *(f"{x} = np.array(table[{name!r}], {kind})" for name, x in self._variables.items()),
            *(
                f"{callee} = np.vectorize(functions[{name!r}], [{kind}])"
                for name, callee in self._callees.items()
            ),
            'with np.errstate(all="ignore"):',
            *(f"    {step}" for step in self._steps),
            f"return np.where({missing}, np.nan, y)"
            if columns
            else "return np.full(len(table[next(iter(table))]), y)",
        ]
        predict = "\n    ".join([f"def predict(table{', functions' * bool(own)}):", *body])
        helpers = _distinct(spelling.helper for spelling in self.spellings)
        return "\n\n\n".join(["import numpy as np", *helpers, predict]) + "\n"

    def name(self, name: str) -> str:
        return self._variables[name]

    def number(self, value: float) -> Piece:
        if self.problem.precision == "float64":
            return super().number(value)
        return Piece(f"np.float32({value!r})")

    def callee(self, function: Primitive) -> str:
        return self._callees[function.name]

    def apply(self, function: Primitive, arguments: Sequence[Piece]) -> Piece:
        piece = super().apply(function, arguments)
        if function.name not in SPELLINGS and function.then is not None:
            piece = Piece(f"np.{function.then.__name__}({piece.text})")
        if len(piece.text) <= self.width:
            return piece
        # A name is used again once it has been read, so few columns are in memory at a time.
        self._live -= set(re.findall(r"\bt\d+", piece.text))
        name = next(f"t{n}" for n in range(len(self._live) + 1) if f"t{n}" not in self._live)
        self._live.add(name)
        self._steps.append(f"{name} = {piece.text}")
        return Piece(name)
