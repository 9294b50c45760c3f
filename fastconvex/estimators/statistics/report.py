"""A summary in words: its notes, and its table as text and as HTML."""

import math
import textwrap
from html import escape
from typing import Any, NamedTuple

import numpy as np

from ...runtime.messages import listed, printable
from .findings import Findings

NEARLY_COLLINEAR = 1e6  # a variance inflation factor
FEW_CLUSTERS = 30  # a usual rule of thumb
FORMATS = {"z": ".2f", "t": ".2f", "p_value": "#.3g"}  # the other fields have five digits


class Report(NamedTuple):
    heading: list[str]
    rows: list[list[str]]  # the first has the columns' titles, and each begins with its name
    notes: list[str]

    def text(self) -> str:
        first, *widths = (max(map(len, column)) for column in zip(*self.rows, strict=True))
        table = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in self.rows]
        notes = [textwrap.fill(note, 90) for note in self.notes]
        return "\n\n".join(["\n".join(self.heading), "\n".join(table), *notes])

    def html(self) -> str:
        """The table as HTML. Its CSS classes stop a notebook from typesetting a name like `$a$`."""

        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        rows = [f"<tr>{tagged('th', row[:1])}{tagged('td', row[1:])}</tr>" for row in self.rows[1:]]
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{"<br>".join(map(escape, self.heading))}</p>'
            f"<table><thead><tr>{tagged('th', self.rows[0])}</tr></thead><tbody>{''.join(rows)}</tbody>"
            f"</table>{tagged('p', self.notes)}</div>"
        )


def table_rows(names: list[Any], columns: dict[str, Any], alpha: float) -> list[list[str]]:
    low, high = f"[{50 * alpha:g}%", f"{100 - 50 * alpha:g}%]"
    titles = {"p_value": "p", "ci_low": low, "ci_high": high, "ratio_low": f"ratio {low}", "ratio_high": high}
    rows = [[printable(": ".join(map(str, name)) if isinstance(name, tuple) else name)] for name in names]
    for field, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            row.append("-" if math.isnan(value) else format(value, FORMATS.get(field, "#.5g")))
    return [["", *(titles.get(field, field.replace("_", " ")) for field in columns)], *rows]


def notes_on(model: Any, findings: Findings, columns: list[str]) -> list[str]:
    notes = [_on_penalty(model, findings)] if findings["C"] < math.inf else []
    if len(findings["redundant"]):
        notes.append(_on_redundancy(findings, columns))
    if findings["inflation"] > NEARLY_COLLINEAR:
        notes.append(
            "Some columns are nearly collinear, which inflates a standard error "
            f"{findings['inflation'] ** 0.5:,.0f} times. Their separate effects are poorly determined."
        )
    if findings["weight"] is not None:
        notes.append(
            f"Weights count as repeated rows, {findings['weight']:,.6g} in all. If they are class weights or "
            "survey weights, the standard errors do not describe the sample."
        )
    if not findings.get("has_constant", True):
        notes.append(
            "There is no intercept, so the null model that this one is compared with has none either."
        )
    return notes + _on_robust_errors(findings) if "clusters" in findings else notes


def _on_penalty(model: Any, findings: Findings) -> str:
    deviation = f"{findings['C'] ** 0.5:.3g}"
    deviation += " times the residual error" * ("squares" in findings)
    deviation += " on each standardised coefficient" if model.standardize else " on each coefficient"
    deviation += ", divided by the root of its penalty_factor" * (model.penalty_factor is not None)
    return (
        "The L2 penalty shrinks the coefficients, so these are not classical tests. They describe the "
        f"approximate posterior under a normal prior of standard deviation {deviation}: the intervals are "
        "credible intervals, and p is twice the chance of the opposite sign. AIC counts "
        f"{findings['freedom']:.2f} effective parameters."
    )


def _on_redundancy(findings: Findings, columns: list[str]) -> str:
    redundant = findings["redundant"]
    left_out = (
        "are left out, so the coefficients of the columns that they depend on absorb their effect and differ "
        "from coef_. A category that is left out is the baseline of its group."
    )
    effect = f"They {left_out}"
    if findings["C"] < math.inf:
        effect = "Only the penalty decides how such columns share their effect."
        effect += f" Those that it leaves free {left_out}" * (not findings["errors"][redundant].all())
    return (
        "These columns are collinear, being constant or combinations of earlier ones to about six digits: "
        f"{listed([columns[j] for j in redundant])}. {effect}"
    )


def _on_robust_errors(findings: Findings) -> list[str]:
    count = findings["clusters"]
    kind = "robust to a wrong variance" if count is None else f"robust to dependence in {count:,} clusters"
    notes = [f"The standard errors are {kind}. The likelihood-ratio test is not."]
    if count is not None and count < FEW_CLUSTERS:
        notes.append(f"With only {count} clusters, such errors tend to be too small.")
    if np.any(findings["unmeasured"]):
        notes.append(
            "Some coefficients have no robust error, because the model fits every row or cluster that "
            "decides them exactly, as it does where a cluster has a column of its own."
        )
    return notes
