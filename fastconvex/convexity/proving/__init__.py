"""Proofs of curvature and of sign. Nothing here rests on a sample or on a rounded number.

A *goal* is an expression and a *sense*, which is 1 for convex and -1 for concave. A *rule* takes the prover
and a goal, and returns a proof or None.

A proof of curvature holds on every open convex part of the box on which the expression is defined, and a sign
holds wherever the expression is defined. So a change of variables may enlarge the box. A rule that rewrites
an expression has the rewrite checked by `graph/identities.py`.
"""
