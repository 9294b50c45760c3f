// Both the passes and the summaries pack tiles, so that is compiled here, once.
#include "matrix/dense.hpp"

namespace fc {
FC_KERNELS_BEGIN

template <class Real>
void pack(const Dense<Real>& X, const Tile& tile, Index stride, double* out) {
    vectorised([&](auto lanes) { X.template pack_in<lanes>(tile, stride, out); });
}

template void pack(const Dense<double>&, const Tile&, Index, double*);
template void pack(const Dense<float>&, const Tile&, Index, double*);
template void pack(const Dense<Half>&, const Tile&, Index, double*);

FC_KERNELS_END
}  // namespace fc
