// Feeds mutated svmlight text to the parser, and holds each result against a plain word-by-word reader.
//
//   c++ -std=c++17 -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -Icsrc
//       tests/io/fuzz_svmlight.cpp -o fuzz && ./fuzz ROUNDS SEED
//
// Every buffer has exactly the size that the bindings give it, so the sanitizer sees any step past one.
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "io/svmlight.hpp"

namespace svm = fc::svmlight;
using std::string;
using fc::Index;
constexpr auto nowhere = string::npos;

struct Rows {
    std::vector<double> labels, values;
    std::vector<Index> row_ends, indices;
    Index bad_line = -1;
};

bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
    return a.size() == b.size() && (a.empty() || !std::memcmp(a.data(), b.data(), a.size() * sizeof(double)));
}

bool agree(const Rows& a, const Rows& b) {
    if (a.bad_line >= 0 || b.bad_line >= 0) return a.bad_line == b.bad_line;
    return same_bits(a.labels, b.labels) && same_bits(a.values, b.values) && a.row_ends == b.row_ends &&
           a.indices == b.indices;
}

bool add_number(const string& word, std::vector<double>& numbers) {
    if (word.empty() || word.find_first_not_of("0123456789+-.eE") != nowhere) return false;
    char* used;
    numbers.push_back(std::strtod(word.c_str(), &used));
    return !*used && std::isfinite(numbers.back());
}

bool add_pair(const string& word, Rows& rows) {
    if (word.rfind("qid:", 0) == 0) return word.size() > 4 && word.find(':', 4) == nowhere;
    const auto colon = word.find_first_not_of("0123456789");
    if (colon == 0 || colon == nowhere || word[colon] != ':') return false;
    const auto index = std::strtoull(word.c_str(), nullptr, 10);
    rows.indices.push_back(static_cast<Index>(index));
    return index <= svm::largest_index && add_number(word.substr(colon + 1), rows.values);
}

Rows read_plainly(const string& text) {
    Rows rows;
    Index number = 0;
    for (size_t start = 0, stop; start < text.size(); start = stop + 1, ++number) {
        stop = std::min(text.find_first_of("\r\n", start), text.size());
        const string line = text.substr(start, std::min(stop, text.find('#', start)) - start);
        stop += text.compare(stop, 2, "\r\n") == 0;
        int words = 0;
        for (size_t at, end = 0; (at = line.find_first_not_of(" \t", end)) != nowhere;) {
            end = line.find_first_of(" \t", at);
            const string word = line.substr(at, end - at);
            if (words++ ? add_pair(word, rows) : add_number(word, rows.labels)) continue;
            rows.bad_line = number;
            return rows;
        }
        if (words) rows.row_ends.push_back(rows.values.size());
    }
    return rows;
}

Rows parsed(const string& text) {
    const std::vector<char> bytes(text.begin(), text.end());
    const auto most = svm::measure(bytes.data(), bytes.size());
    Rows rows{std::vector<double>(most.rows), std::vector<double>(most.entries), std::vector<Index>(most.rows),
              std::vector<Index>(most.entries)};
    const auto found = svm::parse(bytes.data(), bytes.size(), rows.labels.data(), rows.row_ends.data(),
                                  rows.indices.data(), rows.values.data());
    rows.labels.resize(found.rows), rows.row_ends.resize(found.rows);
    rows.values.resize(found.entries), rows.indices.resize(found.entries);
    if (found.fault) rows.bad_line = found.lines;
    return rows;
}

string written(const Rows& rows) {
    std::vector<char> bytes(svm::longest_word * (rows.labels.size() + rows.values.size()));
    const auto size = svm::write(rows.labels.size(), rows.labels.data(), rows.row_ends.data(), rows.indices.data(),
                                 rows.values.data(), bytes.data());
    return {bytes.begin(), bytes.begin() + size};
}

std::mt19937_64 draw;

string digits(int most) {
    string run(1 + draw() % most, '0');
    for (char& digit : run) digit += draw() % 10;
    return run;
}

string number() {
    string word = string(draw() % 3 == 0, "+-"[draw() % 2]) + digits(draw() % 4 ? 3 : 22);
    if (draw() % 2) word += "." + digits(draw() % 4 ? 8 : 22);
    return draw() % 6 ? word : word + "e" + "+--"[draw() % 3] + std::to_string(draw() % 345);
}

string sound_text() {
    string text;
    for (int rows = 1 + draw() % 4; rows--; text += std::vector{"\n", "\r\n", "\r", " # 1:2\n"}[draw() % 4]) {
        text += number() + (draw() % 8 ? "" : " qid:" + digits(22));
        for (int pairs = draw() % 4; pairs--;) text += " \t"[draw() % 2] + digits(draw() % 8 ? 4 : 19) + ":" + number();
    }
    return text;
}

void mutate(string& text) {
    static const std::vector<string> pieces = {" ",
                                               "\t",
                                               "\n",
                                               "\r",
                                               "\v",
                                               "\f",
                                               ":",
                                               "#",
                                               "-",
                                               "+",
                                               ".",
                                               ",",
                                               "e",
                                               "0",
                                               "0x",
                                               "p1",
                                               "qid:",
                                               "nan",
                                               "nan(",
                                               "inf",
                                               " -0:",
                                               "e-999",
                                               "e999",
                                               "e99999999999999999999",
                                               "4611686018427387904:",
                                               "9223372036854775808",
                                               "9007199254740993",
                                               "18446744073709551616",
                                               "4.9e-324",
                                               "1.7976931348623159e308"};
    const auto at = draw() % (text.size() + 1);
    switch (draw() % 6) {
        case 0:
            text.resize(at);
            break;
        case 1:
            text.erase(at, 1 + draw() % 4);
            break;
        case 2:
            text.replace(at, draw() % 2, 1, static_cast<char>(draw()));
            break;
        case 3:
            text.insert(at, draw() % 8 ? draw() % 24 : draw() % 600, "09:\n"[draw() % 4]);
            break;
        default:
            text.replace(at, draw() % 3, pieces[draw() % pieces.size()]);
    }
}

int main(int count, char** arguments) {
    if (count != 3) return std::fputs("usage: fuzz ROUNDS SEED\n", stderr), 2;
    draw.seed(std::atoll(arguments[2]));
    long long read = 0, refused = 0;
    for (auto rounds = std::atoll(arguments[1]); rounds-- > 0;) {
        string text = sound_text();
        for (int changes = draw() % 4; changes--;) mutate(text);
        const Rows rows = parsed(text);
        const bool is_refused = rows.bad_line >= 0;
        ++(is_refused ? refused : read);
        if (agree(rows, read_plainly(text)) && (is_refused || agree(rows, parsed(written(rows))))) continue;
        std::printf("misread: b\"");
        for (unsigned char byte : text) std::printf(byte >= '#' && byte <= 'Z' ? "%c" : "\\x%02x", byte);
        return std::puts("\""), 1;
    }
    std::printf("%lld read, %lld refused\n", read, refused);
}
