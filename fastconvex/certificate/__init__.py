"""A fit's proof: a model's objective, and a lower bound on the optimum. No solver is trusted with either.

A solver hands in a `Candidate`, which is a model and a guess at the duals. The `Certifier` evaluates both
sides of the gap from the data. So a faulty solver can be slow, or fail to converge, but cannot make a false
proof.

A pass over the data is costly, so solvers may do their evaluations with `Point`, `Line`, `Primal`,
`TiledPoint` and `Bound`, and hand those in. These compute their values when made, and cannot be changed.

What is trusted: this package, `problem/`, `data/`, and their kernels in `csrc/`.
"""
