// The loops of backfitting on the quadratic model of a loss, for the tables of matrix/fields.hpp.
//
// Per-row arrays hold the duals, the curvature, and three changes of the scores: from the step on the numeric columns,
// from the steps on the fields so far, and from the previous iteration.
#pragma once

#include "matrix/several_outputs.hpp"

namespace fc::backfitting {
FC_KERNELS_BEGIN

constexpr Index copies = 4;  // of each sum, so that consecutive additions to it do not wait for each other
constexpr Index few_codes = 512, tile = 256;  // codes and rows, as many as fit the first-level cache

// The numeric columns, which start `line` entries apart. Column 0 is the constant one, which is not stored.
struct NumberTable {
    const double* numbers;
    Index side, line;

    const double* column(Index j, Index top) const { return j ? numbers + (j - 1) * line + top : ones.data(); }

    static inline const std::vector<double> ones = std::vector<double>(tile, 1.0);
};

// Adds X' diag(curvature) X to the first rows of sums, and X' duals to the last.
inline void sum_numbers(const NumberTable& X, Index count, const double* duals, const double* curvature, double* sums) {
    const Index side = X.side;
    vectorised([&](auto lanes) {
        for (Index top = 0; top < count; top += tile) {
            const Index height = std::min(tile, count - top), whole = height / lanes * lanes;
            const auto add_products = [&](const double* left, Index n_columns, double* out) {
                in_fours(n_columns, [&](Index k, auto size) {
                    const double* right[size];
                    for (int c = 0; c < size; ++c) right[c] = X.column(k + c, top);
                    Vector<decltype(lanes)::value> products[size] = {};
                    for (Index i = 0; i < whole; i += lanes)
                        for (int c = 0; c < size; ++c) products[c] += load<lanes>(left + i) * load<lanes>(right[c] + i);
                    for (int c = 0; c < size; ++c) {
                        const double rest = dot<2>(left + whole, right[c] + whole, height - whole);
                        out[k + c] += add_lanes<lanes>(products[c]) + rest;
                    }
                });
            };
            add_products(curvature + top, 1, sums);
            for (Index j = 1; j < side; ++j) {
                alignas(64) double weighted[tile];
                const double* x = X.column(j, top);
                for (Index i = 0; i < height; ++i) weighted[i] = curvature[top + i] * x[i];
                add_products(weighted, j + 1, sums + j * side);
            }
            add_products(duals + top, side, sums + side * side);
        }
    });
    for (Index j = 0; j < side; ++j)
        for (Index k = 0; k < j; ++k) sums[k * side + j] = sums[j * side + k];
}

// Sets the change to X step, and moves the duals with it.
inline void step_numbers(const NumberTable& X, const double* step, Index count, const double* curvature, double* duals,
                         double* change) {
    vectorised([&](auto) {
        for (Index top = 0; top < count; top += tile) {
            const Index height = std::min(tile, count - top);
            double* __restrict scores = change + top;
            std::fill_n(scores, height, step[0]);
            for (Index j = 1; j < X.side; ++j) {
                const double *x = X.column(j, top), factor = step[j];
                for (Index i = 0; i < height; ++i) scores[i] += factor * x[i];
            }
            for (Index i = 0; i < height; ++i) duals[top + i] -= curvature[top + i] * scores[i];
        }
    });
}

// Adds term(i), which is a number or a pair of them, to the sums for row i's code.
template <class Code, class Sum, class Term>
inline void add_by_code(const Code* codes, Index n_codes, Index count, Sum* __restrict sums, Term term) {
    Index i = 0;
    if (n_codes <= few_codes) {
        Sum partial[few_codes][copies];
        std::memset(partial, 0, n_codes * sizeof *partial);
        for (; i + copies <= count; i += copies)
            for (Index c = 0; c < copies; ++c) partial[codes[i + c]][c] += term(i + c);
        for (Index code = 0; code < n_codes; ++code)
            for (Index c = 0; c < copies; ++c) sums[code] += partial[code][c];
    }
    for (; i < count; ++i) sums[codes[i]] += term(i);
}

// Fills in a pair of sums for each code: of its rows' duals, and of their curvature.
template <class Code>
inline void sum_by_code(const Code* codes, Index n_codes, Index count, const double* duals, const double* curvature,
                        double* sums) {
    std::vector<Vector<2>> pairs(n_codes);
    add_by_code(codes, n_codes, count, pairs.data(), [=](Index i) { return Vector<2>{duals[i], curvature[i]}; });
    std::memcpy(sums, pairs.data(), n_codes * sizeof pairs[0]);
}

template <class Code>
inline void add_step(const Code* codes, const double* step, Index count, double* __restrict change) {
    for (Index i = 0; i < count; ++i) change[i] += step[codes[i]];
}

// Adds one field's step to the change, and sums curvature * change by the codes of the next field.
template <class Code>
inline void step_and_sum(const Code* stepped, const double* step, const Code* codes, Index n_codes, Index count,
                         const double* curvature, double* __restrict change, double* __restrict sums) {
    add_by_code(codes, n_codes, count, sums, [=](Index i) { return curvature[i] * (change[i] += step[stepped[i]]); });
}

// A fine field whose codes nearly determine those of a coarse one. Strays are the rows in which they do not.
struct Nesting {
    const Index* parents;                              // the coarse code of each fine one
    Index fine_start, n_fine, coarse_start, n_coarse;  // of the fields' coefficients
    const Index* strays;                               // for each: its row, its coarse code, and its fine code's parent
    Index n_strays;
};

// Adds up the coarse field's pairs of `sum_by_code` from the fine field's, so that only strays are read.
inline void sum_by_parent(const Nesting& nesting, const double* duals, const double* curvature, double* sums) {
    const auto add = [coarse = sums + 2 * nesting.coarse_start](Index code, Vector<2> terms) {
        store(coarse + 2 * code, load<2>(coarse + 2 * code) + terms);
    };
    for (Index code = 0; code < nesting.n_fine; ++code)
        add(nesting.parents[code], load<2>(sums + 2 * (nesting.fine_start + code)));
    for (const Index* stray = nesting.strays; stray < nesting.strays + 3 * nesting.n_strays; stray += 3) {
        const Vector<2> terms{duals[stray[0]], curvature[stray[0]]};
        add(stray[1], terms), add(stray[2], -terms);
    }
}

// Adds an amount to each coarse code's coefficient and subtracts it from its children's, which changes only the scores
// of strays. A stray couples two such moves. Counting its curvature twice gives a diagonal upper bound on the Hessian,
// so that all the moves can be made at once.
inline void rebalance(const Nesting& nesting, const double* ridge, const double* duals, const double* curvature,
                      double* weights, double* change) {
    const auto [parents, fine, n_fine, coarse, n_coarse, strays, n_strays] = nesting;
    std::vector<double> sums(2 * copies * n_coarse), moves(n_coarse);
    const auto add = [&](Index code, Index copy, double descent, double second_derivative) {
        double* pair = &sums[2 * (copies * code + copy % copies)];
        store(pair, load<2>(pair) + Vector<2>{descent, second_derivative});
    };
    for (Index code = 1; code < n_fine; ++code)
        add(parents[code], code, ridge[fine + code] * weights[fine + code], ridge[fine + code]);
    for (Index k = 0; k < n_strays; ++k) {
        const Index *stray = strays + 3 * k, row = stray[0];
        const double dual = duals[row] - curvature[row] * change[row];
        add(stray[1], k, dual, 2 * curvature[row]), add(stray[2], k, -dual, 2 * curvature[row]);
    }
    for (Index code = 1; code < n_coarse; ++code) {
        Vector<2> total = ridge[coarse + code] * Vector<2>{-weights[coarse + code], 1};
        for (Index c = 0; c < copies; ++c) total += load<2>(&sums[2 * (copies * code + c)]);
        moves[code] = total[1] > 0 ? total[0] / total[1] : 0;
        weights[coarse + code] += moves[code];
    }
    for (Index code = 1; code < n_fine; ++code) weights[fine + code] -= moves[parents[code]];
    for (const Index* stray = strays; stray < strays + 3 * n_strays; stray += 3)
        change[stray[0]] += moves[stray[1]] - moves[stray[2]];
}

// Writes a'Ha, a'Hb and b'Hb, where a is `change`, b is `last` and H = diag(curvature).
inline void plane_curvature(Index count, const double* curvature, const double* change, const double* last,
                            double* products) {
    vectorised([=](auto lanes) {
        Vector<lanes> sums[3] = {};
        Index i = 0;
        for (; i + lanes <= count; i += lanes) {
            const auto a = load<lanes>(change + i), b = load<lanes>(last + i), weights = load<lanes>(curvature + i);
            sums[0] += weights * a * a, sums[1] += weights * a * b, sums[2] += weights * b * b;
        }
        for (int k = 0; k < 3; ++k) products[k] = add_lanes<lanes>(sums[k]);
        for (; i < count; ++i) {
            const double a = change[i], b = last[i], weight = curvature[i];
            products[0] += weight * a * a, products[1] += weight * a * b, products[2] += weight * b * b;
        }
    });
}

// Adds a combination of the three changes to the scores, stores it in `last`, and resets `change` to zero.
inline void move_scores(double of_change, double of_last, Index count, const double* by_numbers, double* change,
                        double* last, double* scores) {
    vectorised([=](auto) {
        FC_INDEPENDENT_ROWS
        for (Index i = 0; i < count; ++i) {
            last[i] = by_numbers[i] + of_change * change[i] + of_last * last[i];
            scores[i] += last[i], change[i] = 0;
        }
    });
}

FC_KERNELS_END
}  // namespace fc::backfitting
