"""A short spelling of variables for tables of cases: "x=3 x>0 -1<y<1 X=2x2"."""

from collections import defaultdict

import fastconvex as fc


def declare(text):
    options = defaultdict(dict)
    for part in text.split():
        if "=" in part:
            name, shape = part.split("=")
            options[name]["shape"] = tuple(map(int, shape.split("x")))
        elif ">" in part:
            name, low = part.split(">")
            options[name]["low"] = float(low)
        else:
            *low, name, high = part.split("<")
            options[name] |= {"low": float(low[0]) if low else None, "high": float(high)}
    return {name: fc.Variable(**given) for name, given in options.items()}
