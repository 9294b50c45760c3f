"""Declarations for tables of cases: "x=3 x>0 -1<y<1 X=2x2", and "?a>1" for a parameter."""

from collections import defaultdict

import fastconvex as fc


def declare(text):
    options, kinds = defaultdict(dict), defaultdict(lambda: fc.Variable)
    for word in text.split():
        part = word.lstrip("?")
        if "=" in part:
            name, shape = part.split("=")
            options[name]["shape"] = tuple(map(int, shape.split("x")))
        elif ">" in part:
            name, low = part.split(">")
            options[name]["low"] = float(low)
        elif "<" in part:
            *low, name, high = part.split("<")
            options[name] |= {"low": float(low[0]) if low else None, "high": float(high)}
        else:
            name = part
            options[name] |= {}
        if word != part:
            kinds[name] = fc.Parameter
    return {name: kinds[name](**given) for name, given in options.items()}
