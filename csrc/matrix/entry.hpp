// A nonzero of a sparse column. Its row and value are stored together, so that a column is contiguous in memory.
#pragma once

#include <cstdint>

namespace fc {

struct Entry {
    std::int32_t row;  // data/checks/size.py refuses 2^31 rows or more
    float value;
};

}  // namespace fc
