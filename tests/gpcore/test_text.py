import re
import struct

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gpcore import text as text_form
from gpcore.errors import InputError
from gpcore.population import Population
from gpcore.primitives import Language, Primitive, number_primitive
from gpcore.text import format_program, parse_pattern, parse_program
from problems.catalogue import make_problem
from tests.making import random_programs
from tests.naive import trees

ARITHMETIC = make_problem("quartic").language
SEEDED = settings(derandomize=True, deadline=None, database=None)
ODD_NAMES = [
    *("N", "E", "exp", "#", "1", "-1e5", ".5", "inf", "nan", "Body Mass (g)", "a b", "a_b", " "),
    *(
        'say "hi"',
        "back\\slash",
        "\\",
        "two\nlines",
        "größe",
        "体重",
        "(",
        ")",
        "[",
        "]",
        "a\u00a0b",
    ),
    *("[3,5]", "[3, 5]", "x[0]", "[kg]x", '["]', "[(]", "[mass(g)]"),
]


@pytest.mark.parametrize("name", ["quartic", "multiplexer-11", "robot", "foraging", "santa-fe"])
def test_parsing_and_printing_agree_with_plain_trees(name):
    language = make_problem(name).language
    for program in random_programs(language, 100):
        tree = parse_program(language, trees.show(program))
        subtrees = trees.subtrees(program)
        assert tree.sizes.tolist() == [trees.size(subtree) for subtree in subtrees]
        assert [
            tree.constants[position] if code == language.number else language.primitives[code].name
            for position, code in enumerate(tree.codes)
        ] == [trees.label(subtree) for subtree in subtrees]
        assert format_program(language, tree) == trees.show(program)


@SEEDED
@given(st.floats(allow_nan=False, allow_infinity=False))
@example(-0.0)
@example(5e-324)
@example(1.7976931348623157e308)
@example(0.1 + 0.2)
def test_constants_come_back_bit_for_bit(number):
    printed = format_program(ARITHMETIC, parse_program(ARITHMETIC, f"(+ X {number:.17e})"))
    assert parse_program(ARITHMETIC, printed).constants[2].tobytes() == struct.pack("d", number)


def assert_names_come_back(names):
    """Each name serves as a function and as a terminal in one language, and alone in another."""
    functions = [Primitive(name, len(names)) for name in names]
    terminals = [*map(Primitive, names), number_primitive(drawn=True)]
    for primitives in ([*functions, *terminals], [Primitive("call", len(names)), *terminals]):
        language = Language(primitives)
        arguments = [language.terminals[name] for name in names]
        for function in language.functions.values():
            codes = [function, *arguments]
            text = "(" + " ".join(language.symbols[code] for code in codes) + ")"
            tree = parse_program(language, text)
            assert tree.codes.tolist() == codes
            assert format_program(language, tree) == text


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_odd_name_comes_back(name):
    assert_names_come_back([name, "other]", '"'])


@SEEDED
@given(
    st.lists(
        st.text('[]()"\\#1.e- \n\x1cé', min_size=1, max_size=4), min_size=1, max_size=4, unique=True
    )
)
def test_names_made_of_punctuation_come_back(names):
    assert_names_come_back(names)


@pytest.mark.parametrize(
    ("name", "typed", "printed"),
    [
        ("quartic", " (\t+\r\n X(sin  X ) )\n", "(+ X (sin X))"),
        ("quartic", '(* +2 (- .5 (/ 1E3 "X")))', "(* 2.0 (- 0.5 (/ 1000.0 X)))"),
        ("robot", "(FROG [ 3, 5 ])", "(FROG [3,5])"),
    ],
)
def test_spacing_and_spelling_are_free(name, typed, printed):
    language = make_problem(name).language
    assert format_program(language, parse_program(language, typed)) == printed


def test_a_program_2000_deep_parses_prints_and_runs():
    problem = make_problem("multiplexer-6")
    text = "(NOT " * 2000 + "D0" + ")" * 2000
    population = Population.parse(problem.language, [text, "D0"])
    assert population.text(0) == text
    assert population.depths.tolist() == [2001, 1]
    assert problem.evaluate(population).errors.tolist() == [24, 24]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no program given"),
        (" \n", "no program given"),
        (")", "')' that closes nothing"),
        ("(sin X))", "')' that closes nothing"),
        ("(+ X (sin X", "lacks 2 ')'"),
        ("X X", "goes on after its end, at 'X'"),
        ("(sin X) (cos X)", "goes on after its end, at '('"),
        ("(+ X)", "+ takes 2 argument(s), not 1"),
        ("(sin X X)", "sin takes 1 argument(s), not 2"),
        ("()", "name must follow each '('"),
        ("((sin X))", "name must follow each '('"),
        ("(", "name must follow each '('"),
        ("X * X", "a function comes before its arguments"),
        ("(X * X)", "a function comes before its arguments"),
        ("X*X", "a function comes before its arguments"),
        ("(X)", "X is not a function"),
        ("(# X)", "# is not a function"),
        ("(SIN X)", "unknown function 'SIN'; did you mean 'sin'?"),
        ("(sin x)", "unknown terminal 'x'; did you mean 'X'?"),
        ("(sin nan)", "unknown terminal 'nan'"),
        ("(sin 1_0)", "unknown terminal '1_0'"),
        ("(+ X sin)", "sin is a function"),
        ("(sin #)", "cannot be in a program"),
        ("(sin 1e999)", "too large for a float64"),
        ('(sin "X)', "is not closed"),
        ('(sin "\\X")', "stray \\"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_program(ARITHMETIC, text)


def test_a_number_is_refused_where_there_are_none():
    with pytest.raises(InputError, match="unknown terminal '1'"):
        parse_program(make_problem("parity-3").language, "(AND D0 1)")


def test_a_name_that_lacks_its_quotes_is_shown_with_them():
    with pytest.raises(InputError, match=re.escape('quotes, as in "Mass (g)"')):
        parse_program(Language([Primitive("f", 1), Primitive("Mass (g)")]), "(f Mass (g))")


def test_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="longer than the limit"):
        parse_program(ARITHMETIC, "X" + " " * text_form.MAX_TYPED_CHARACTERS)


def test_a_pattern_holds_wildcards_but_is_not_one():
    assert format_program(ARITHMETIC, parse_pattern(ARITHMETIC, "(* # (exp #))")) == "(* # (exp #))"
    with pytest.raises(InputError, match="matches every node"):
        parse_pattern(ARITHMETIC, "#")


def test_two_primitives_cannot_share_a_name():
    with pytest.raises(InputError, match="two primitives are named 'X'"):
        Language([Primitive("X"), Primitive("X")])
