// A nonzero of a column. Its row and its value are side by side, so that a column is one stretch of memory.
#pragma once

#include <cstdint>

namespace fc {

struct Entry {
    std::int32_t row;
    float value;
};

}  // namespace fc
