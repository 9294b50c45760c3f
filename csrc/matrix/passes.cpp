// Every pass is one sweep over tiles: X theta, then a step on each row's scores, then the product with X'.
#include "matrix/passes.hpp"

#include "matrix/row_pass.hpp"

namespace fc {

// The product X theta is skipped if `theta` is null, and the product with X' if `sums` is null.
struct Sweep {
    const Matrix& matrix;
    Index first, count, width;
    const double* theta;
    double* sums;

    void with(const RowStep& step) const {
        const auto over = [&](const auto& X) {
            if constexpr (is_dense<std::decay_t<decltype(X)>>)
                if (suits_row_pass(X, width)) return RowPass(matrix, X, width, theta, sums).over(first, count, step);
            by_tiles(X, step);
        };
        std::visit(over, matrix.storage);
    }

    template <class Storage>
    void by_tiles(const Storage& storage, const RowStep& step) const {
        const Index height = std::min(storage.tile_rows(width), count), last = matrix.n_columns * width;
        std::vector<double> scratch, values(height * width);
        std::vector<double> intercepts(theta ? height * width : 0), intercept_sums(sums ? height * width : 0);
        for (Index k = 0; theta && k < width; ++k)
            for (Index i = 0; i < height; ++i) intercepts[i * width + k] = matrix.constant * theta[last + k];
        for (Index done = 0; done < count; done += height) {
            const Tile tile{matrix.selection, first + done, std::min(height, count - done), count - done};
            storage.open(tile, width, scratch);
            if (theta) values = intercepts;
            if (theta) storage.add_scores(tile, theta, width, values.data(), scratch.data());
            step(Places{nullptr, done, tile.count}, values.data());
            if (!sums) continue;
            for (Index entry = 0; entry < tile.count * width; ++entry) intercept_sums[entry] += values[entry];
            storage.add_rmatvec(tile, values.data(), width, sums, scratch.data());
        }
        for (Index k = 0; sums && k < width; ++k)
            for (Index i = 0; i < height; ++i) sums[last + k] += matrix.constant * intercept_sums[i * width + k];
    }
};

void multiply(const Matrix& matrix, Index first, Index count, Index width, const double* theta, double* scores) {
    Sweep{matrix, first, count, width, theta, nullptr}.with(
        [&](Places places, double* values) { places.put(values, width, scores); });
}

void rmatvec(const Matrix& matrix, Index first, Index count, Index width, const double* duals, double* sums) {
    Sweep{matrix, first, count, width, nullptr, sums}.with(
        [&](Places places, double* values) { places.take(duals, width, values); });
}

double loss_and_gradient(const Matrix& matrix, const Loss& loss, Index first, Index count, const double* theta,
                         double* scores, double* duals, double* sums) {
    double value = 0, costs[tallest_tile], targets[tallest_tile], multipliers[tallest_tile];
    std::int32_t labels[tallest_tile];
    Numbers scratch, offsets(loss.offsets ? tallest_tile * loss.width : 0);
    Sweep{matrix, first, count, loss.width, theta, sums}.with([&](Places places, double* values) {
        Loss part = loss;
        part.costs = places.take(loss.costs + first, 1, costs);
        if (loss.labels) part.labels = places.take(loss.labels + first, 1, labels);
        if (loss.targets) part.targets = places.take(loss.targets + first, 1, targets);
        if (loss.offsets) part.offsets = places.take(loss.offsets + first * loss.width, loss.width, offsets.data());
        if (loss.multipliers) part.multipliers = places.take(loss.multipliers + first, 1, multipliers);
        places.put(values, loss.width, scores);
        value += evaluate(part, 0, places.count, values, values, nullptr, scratch);
        places.put(values, loss.width, duals);
    });
    return value;
}

void hessian_product(const Matrix& matrix, Index first, Index count, Index width, const double* curvature,
                     const double* direction, double* sums) {
    std::vector<double> taken;
    Sweep{matrix, first, count, width, direction, sums}.with([&](Places places, double* change) {
        taken.resize(places.count * width);
        apply_row_hessians(places.take(curvature, width, taken.data()), places.count, width, change);
    });
}

}  // namespace fc
