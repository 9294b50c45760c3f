// Feeds random text to the CSV parser, and checks its columns against its own rows, read slowly.
//
//     g++ -std=c++17 -O1 -g -fsanitize=address,undefined -Icsrc tests/io/fuzz_csv.cpp -o fuzz && ./fuzz
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

#include "io/csv.hpp"

using namespace fc::csv;
using fc::Index;

void check_cell(const Column& column, Index row, Cell cell, char decimal) {
    if (column.codes[row] >= 0) return assert(column.dictionary.words[column.codes[row]] == cell);
    if (cell.empty()) return;
    std::string numeral(trimmed(cell));
    std::replace(numeral.begin(), numeral.end(), decimal, '.');
    char* end;
    assert(column.numbers && column.numbers[row] == std::strtod(numeral.c_str(), &end) && *end == '\0');
}

int main() {
    const std::string parts[] = {"\"",
                                 "\"\"",
                                 "\\",
                                 ",",
                                 ",",
                                 "\t",
                                 " ",
                                 "\n",
                                 "\n",
                                 "\r",
                                 "0",
                                 "17",
                                 ".",
                                 "-",
                                 "e",
                                 "a",
                                 "12345678901",
                                 "a longer word",
                                 std::string(1, '\0')};
    std::mt19937 random(0);
    Index checked = 0;
    for (int round = 0; round < 400'000; ++round) {
        std::string made;
        for (int count = 1 + random() % 24; count; --count) made += parts[random() % std::size(parts)];
        const std::vector<char> text(made.begin(), made.end());  // with no byte to spare
        const char separator = ",\t \0"[random() % 4], decimal = ".,"[random() % 2];
        const Index size = text.size(), width = 1 + random() % 3;
        assert(whole_rows_end(text.data(), size, separator, width) <= size);

        const Index most_rows = std::min(count_lines(text.data(), size), size / width) + 1;
        std::vector<double> numbers(most_rows);
        std::vector<std::vector<std::int32_t>> codes(width, std::vector<std::int32_t>(most_rows));
        std::vector<Column> columns(width);
        for (Index place = 0; place < width; ++place) {
            columns[place].place = place, columns[place].codes = codes[place].data();
        }
        columns[0].numbers = numbers.data();
        Rows rows(text.data(), size, separator, width, true), again = rows;
        const Counts counts = fill(rows, width, decimal, true, {}, columns);
        for (Index at = 0; at < counts.rows; ++at, ++checked) {
            while (again.next() == blank) continue;
            for (const Column& column : columns) check_cell(column, at, again.cells[column.place], decimal);
        }
    }
    std::printf("%lld rows agreed\n", static_cast<long long>(checked));
}
