"""A proof in Markdown, with the formulas in its sentences set in LaTeX."""

import ast
import re
from collections.abc import Sequence
from itertools import groupby

from ..reading.syntax import function_name

_GREEK = (
    "alpha", "beta", "gamma", "delta", "epsilon", "theta", "lambda", "mu", "nu", "pi", "rho", "sigma", "tau",
    "phi", "psi", "omega",
)  # fmt: skip
_OPERATORS = {"+", "-", "@", "=", "==", "!=", "<", "<=", ">", ">=", "&", "|", "*", "/", "**"}
_RELATIONS = {ast.Lt: "<", ast.LtE: r"\le", ast.Gt: ">", ast.GtE: r"\ge", ast.Eq: "=", ast.NotEq: r"\ne"}
_RELATION, _SUM, _PRODUCT, _POWER, _ATOM = range(5)  # the precedence of a piece of LaTeX


def markdown(headline: str, steps: Sequence[str], notes: Sequence[str]) -> str:
    lines = [f"{k}. {_sentence(step)}" for k, step in enumerate(steps, 1)]
    remarks = [re.sub(r"\{.*\}", r"`\g<0>`", f"Note: {note}") for note in notes]
    return "\n\n".join([f"**{_sentence(headline)}.**", "\n".join(lines), *remarks])


def _sentence(text: str) -> str:
    words = _words(text)
    is_math = [_is_math(word) for word in words]
    for k, word in enumerate(words):
        is_operand = _OPERATORS.intersection(words[max(k - 1, 0) : k + 2])
        is_article = word in ("a", "A") and words[k + 1 : k + 2] not in ([], ["in"], ["is"], ["and"])
        is_math[k] |= bool(is_operand) or (word.rstrip(".,:") in ("a", "A") and not is_article)
    pieces, runs = [], groupby(zip(is_math, words, strict=True), key=lambda pair: pair[0])
    for is_formula, run in runs:
        joined = " ".join(word for _, word in run)
        pieces.append(_formulas(joined) if is_formula else joined)
    return " ".join(pieces)


def _words(text: str) -> list[str]:
    """Split at the spaces outside brackets. A shortened formula's open bracket ends at its dots."""
    words: list[str] = []
    depth = 0
    for word in text.split(" "):
        if depth:
            words[-1] += f" {word}"
        else:
            words.append(word)
        depth = max(depth + sum(map(word.count, "([{")) - sum(map(word.count, ")]}")), 0)
        depth *= not word.startswith("...") or word[3:4] in tuple(")]")
    return words


def _is_math(word: str) -> bool:
    bare = word.rstrip(".,:")
    is_name = bare in _GREEK or (len(bare) == 1 and bare not in "aA")
    return word.startswith("...") or (
        (is_name or bool(re.search(r"[\d*/(\[{^_]|^-", bare))) and not re.search(r"-[a-z]{3,}$", bare)
    )


def _formulas(text: str) -> str:
    """Typeset a run of formulas, and keep the punctuation between them as text."""
    pieces, pending = [], []
    for word in [*_words(text), ""]:
        pending += [word] * bool(word)
        if pending and (not word or (word[-1] in ".,:" and not word.endswith("..."))):
            joined = " ".join(pending)
            bare = joined if joined.endswith("...") else joined[:-1] if joined[-1] in ".,:" else joined
            pieces.append(_formula(bare) + joined[len(bare) :])
            pending = []
    return " ".join(pieces)


def _formula(text: str) -> str:
    if found := re.fullmatch(r"R\^(\d+)(?:x(\d+))?", text):
        return rf"$\mathbb{{R}}^{{{found[1]}" + (rf" \times {found[2]}" if found[2] else "") + "}$"
    primed = re.sub(r"(?<=\w)'+(?=\()", lambda primes: "_prime" * len(primes[0]), text)  # as in f''(x)
    source = re.sub(r"(?<![<>=!\w])=(?!=)", "==", primed)
    try:
        return f"${_latex(ast.parse(source, mode='eval').body)[0]}$"
    except (SyntaxError, ValueError, RecursionError):
        return f"`{text}`"


def _within(node: ast.expr, level: int) -> str:
    text, own = _latex(node)
    return text if own >= level else rf"\left({text}\right)"


def _joined(nodes: Sequence[ast.expr], separator: str = ", ") -> str:
    return separator.join(_latex(node)[0] for node in nodes)


def _name(name: str) -> str:
    bare, primes = name.replace("_prime", ""), "'" * name.count("_prime")
    if (found := re.fullmatch(r"([A-Za-z]+)_?(\d*)", bare)) and (len(found[1]) == 1 or found[1] in _GREEK):
        return "\\" * (len(found[1]) > 1) + found[1] + f"_{{{found[2]}}}" * bool(found[2]) + primes
    command = r"\mathrm{" if "_" in bare else r"\operatorname{"  # MathJax spaces out an operator's parts
    return r"\infty" if name == "inf" else command + bare.replace("_", r"\_") + "}" + primes


def _latex(node: ast.expr) -> tuple[str, int]:
    """The node's LaTeX and its precedence. Raises ValueError if it has no usual mathematical form."""
    match node:
        case ast.Constant(value=int() | float() as number):
            digits, _, exponent = repr(number).partition("e")
            if not exponent:
                return digits, _ATOM
            return rf"{digits} \cdot " * (digits != "1") + f"10^{{{int(exponent)}}}", _PRODUCT
        case ast.Constant(value="fro" | "nuc" | "inf" as order):
            return _name(order), _ATOM
        case ast.Constant(value=value) if value is Ellipsis:
            return r"\dots", _ATOM
        case ast.Name(id=name):
            return _name(name), _ATOM
        case ast.Attribute(value=matrix, attr="T"):
            return _within(matrix, _ATOM) + r"^{\top}", _POWER
        case ast.Subscript(value=array, slice=index):
            return f"{{{_within(array, _ATOM)}}}_{{{ast.unparse(index).strip('()')}}}", _ATOM
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return f"-{_within(operand, _PRODUCT)}", _SUM
        case ast.BinOp(left=left, op=op, right=right):
            return _operation(left, op, right)
        case ast.Compare(left=left, ops=ops, comparators=rights) if set(map(type, ops)) <= _RELATIONS.keys():
            pairs = zip(ops, rights, strict=True)
            links = (f" {_RELATIONS[type(op)]} {_within(right, _SUM)}" for op, right in pairs)
            return _within(left, _SUM) + "".join(links), _RELATION
        case ast.List(elts=[ast.List(), *_] as rows):
            body = r" \\ ".join(_joined(getattr(row, "elts", [row]), " & ") for row in rows)
            return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}", _ATOM
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return rf"\left({_joined(items)}\right)", _ATOM
        case ast.Call(args=args, keywords=[]) if function := function_name(node):
            return _call(function, args)
    raise ValueError


def _operation(left: ast.expr, op: ast.operator, right: ast.expr) -> tuple[str, int]:
    match op:
        case ast.Add() | ast.Sub():
            sign = "+" if isinstance(op, ast.Add) else "-"
            return f"{_within(left, _SUM)} {sign} {_within(right, _PRODUCT)}", _SUM
        case ast.Mult() | ast.MatMult():
            is_negated = isinstance(left, ast.UnaryOp)
            is_grouped = isinstance(right, ast.BinOp) and isinstance(right.op, ast.MatMult)
            first = _within(left, _SUM if is_negated else _PRODUCT)
            second = _within(right, _ATOM if is_grouped else _PRODUCT)
            is_number = second[0].isdigit() or second.startswith(r"\frac")  # 2 beside 1/3 would read as 7/3
            joint = r" \cdot " if isinstance(op, ast.MatMult) or is_number else r" \, "
            return first + joint + second, _SUM if is_negated else _PRODUCT
        case ast.Div():
            return rf"\frac{{{_latex(left)[0]}}}{{{_latex(right)[0]}}}", _POWER
        case ast.Pow():
            return f"{_within(left, _ATOM)}^{{{_latex(right)[0]}}}", _POWER
    raise ValueError


def _call(name: str, args: list[ast.expr]) -> tuple[str, int]:
    inside = _joined(args)
    match name, len(args):
        case "sqrt", 1:
            return rf"\sqrt{{{inside}}}", _ATOM
        case "exp", 1:
            return f"e^{{{inside}}}", _POWER
        case "abs", 1:
            return rf"\left|{inside}\right|", _ATOM
        case "array", 1:
            return _latex(args[0])
        case "norm", 1 | 2:
            order = f"_{{{_joined(args[1:])}}}" if args[1:] else ""
            return rf"\left\Vert {_latex(args[0])[0]} \right\Vert{order}", _ATOM
    return rf"{_name({'maximum': 'max', 'minimum': 'min'}.get(name, name))}\left({inside}\right)", _ATOM
