// Splits delimited text into rows of cells, after RFC 4180, and turns those into columns: numbers, and
// dictionary codes for the other cells. Only `"` quotes, and only at a cell's start.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/numerals.hpp"

namespace fc::csv {

using Cell = std::string_view;

constexpr Index longest_quotation = Index{1} << 24;
constexpr char runs_of_blanks = '\0';  // as the separator: the columns are aligned with spaces and tabs

enum Outcome : int { row, blank, unfinished, bad_quotation, too_few, too_many, swallowed_rows };

inline Cell trimmed(Cell cell) {
    while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
    while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
    return cell;
}

// Whether all of a cell is one finite number, written with `decimal` and without groups of thousands.
inline bool read_number(Cell cell, char decimal, double& value) {
    if (cell.empty() || cell.front() > '9') return false;
    const char* end = cell.data() + cell.size();
    return fc::read_number(cell.data(), end, value, decimal) == end;
}

// CR CR LF is one line end: Python's csv module writes it to a text file on Windows.
inline const char* past_line_end(const char* at, const char* end) {
    if (end - at > 2 && std::memcmp(at, "\r\r\n", 3) == 0) return at + 3;
    if (end - at > 1 && std::memcmp(at, "\r\n", 2) == 0) return at + 2;
    return at + (at < end);
}

inline Index count_lines(const char* at, Index size) {
    const char* end = at + size;
    Index count = 0;
    if (std::memchr(at, '\r', size)) {
        for (; (at = std::find_if(at, end, is_line_end)) < end; at = past_line_end(at, end)) ++count;
    } else {
        for (; (at = static_cast<const char*>(std::memchr(at, '\n', end - at))); ++at) ++count;
    }
    return count;
}

// Iterates over the rows of text that ends at the end of a line. A `width` of 0 allows any number of cells.
class Rows {
public:
    std::vector<Cell> cells;   // of the last row. They stay valid as long as the text and this object do
    bool is_doubtful = false;  // the last row has several lines, and each has the width of a row

    Rows(const char* text, Index size, char separator, Index width, bool is_last)
        : text_(text), at_(text), end_(text + size), is_aligned_(separator == runs_of_blanks),
          separator_(is_aligned_ ? ' ' : separator), width_(width), is_last_(is_last) {}

    bool is_done() const { return at_ == end_; }
    Index offset() const { return at_ - text_; }
    bool is_empty() const {
        return std::all_of(cells.begin(), cells.end(), [](Cell cell) { return trimmed(cell).empty(); });
    }

    // After anything but a row or a blank line, the offset stays at the start of the offending row.
    Outcome next() {
        is_doubtful = false;
        const Outcome outcome = split_any_way();
        if (outcome == row || outcome == blank) at_ = next_;
        return outcome;
    }

    // Takes the rest of the line as one cell.
    void pass_line() {
        const char* stop = std::find_if(at_, end_, is_line_end);
        cells.assign(1, Cell(at_, stop - at_));
        at_ = past_line_end(stop, end_);
    }

private:
    enum Quoting { doubled, backslashed, unquoted };

    const char *text_, *at_, *end_, *next_ = nullptr;
    const bool is_aligned_;
    const char separator_;
    const Index width_;
    const bool is_last_;
    bool spans_lines_ = false;
    std::deque<std::string> unescaped_;

    // RFC 4180 comes first. A row that it does not fit may follow another writer's rule.
    Outcome split_any_way() {
        Outcome outcome = split(at_, doubled, is_aligned_);
        if (outcome == row && spans_lines_) outcome = check_lines();
        if (outcome == row || outcome == unfinished) return outcome;
        const bool is_blank_row = (outcome == too_few || outcome == too_many) && is_empty();
        if (is_aligned_ && split(at_, doubled, false) == row) return row;  // two spaces around a missing cell
        if (is_blank_row) return blank;
        if (outcome != swallowed_rows && has_backslashed_quote()) {  // R, MySQL and Spark
            const Outcome other = split(at_, backslashed, is_aligned_);
            if (other == row || other == unfinished) return other;
        }
        if (separator_ != '\t') return outcome;
        return split(at_, unquoted, false);  // IANA's TSV has no quoting
    }

    bool has_backslashed_quote() const {
        const char* stop = std::find_if(next_, end_, is_line_end);
        return Cell(at_, stop - at_).find("\\\"") != Cell::npos;
    }

    // Decides whether a row of several lines is really several rows, which two stray quotation marks have enclosed. It
    // may be if each line has a full row of cells. That is enough evidence with tabs, which cells seldom contain. Prose
    // does contain commas, so other separators also need many such lines, or numbers in the same column of each.
    Outcome check_lines() {
        const char* stop = next_;
        std::vector<bool> is_numeric;
        Index lines = 0;
        bool are_full = true;
        for (const char* line = at_; line < stop && are_full; line = next_) {
            split(line, unquoted, is_aligned_);
            if (is_empty()) continue;
            if (lines++ == 0) is_numeric.assign(width_ ? width_ : cells.size(), true);
            are_full = cells.size() == is_numeric.size();
            double value;
            for (std::size_t at = 0; are_full && at < cells.size(); ++at) {
                is_numeric[at] = is_numeric[at] && read_number(trimmed(cells[at]), '.', value);
            }
        }
        const Index numbers = std::count(is_numeric.begin(), is_numeric.end(), true) * (lines - 1);
        is_doubtful = are_full && lines > 1;
        constexpr Index many = 50;  // more lines than prose would fill with just as many commas
        const bool is_plain = separator_ == '\t' || numbers > 1 || lines > many;
        if (is_doubtful && is_numeric.size() > 1 && is_plain) return swallowed_rows;
        return split(at_, doubled, is_aligned_);
    }

    // If `aligned`, any run of spaces and tabs is one separator.
    Outcome split(const char* at, Quoting quoting, bool aligned) {
        cells.clear();
        spans_lines_ = false;
        for (;; ++at) {
            const char* first = at;
            while (first < end_ && is_padding(*first, aligned)) ++first;
            if (aligned && (first == end_ || is_line_end(*first))) {
                at = first;
                break;
            }
            if (first < end_ && *first == '"' && quoting != unquoted) {
                if (const Outcome outcome = add_quoted(first, quoting); outcome != row) return outcome;
                for (at = next_; !aligned && at < end_ && is_padding(*at, false);) ++at;
                if (at != cell_end(at, aligned)) return bad_quotation;
                if (spans_lines_ && width_ && Index(cells.size()) > width_) return bad_quotation;
            } else {
                if (!aligned) first = at;
                at = cell_end(first, aligned);
                const bool is_enclosed = quoting == unquoted && at - first > 1 && *first == '"' && at[-1] == '"';
                cells.emplace_back(first + is_enclosed, at - first - 2 * is_enclosed);
            }
            if (at == end_ || is_line_end(*at)) break;
        }
        next_ = past_line_end(at, end_);
        const Index count = cells.size();
        return !width_ || count == width_ ? row : count < width_ ? too_few : too_many;
    }

    bool is_padding(char c, bool aligned) const { return is_blank(c) && (aligned || c != separator_); }

    // Testing eight bytes at once avoids an unpredictable branch on each.
    const char* cell_end(const char* at, bool aligned) const {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
        constexpr std::uint64_t each = 0x0101010101010101;
        for (; !aligned && end_ - at >= 8; at += 8) {
            std::uint64_t bytes;
            std::memcpy(&bytes, at, 8);
            const auto equal = [bytes](char c) { return ((bytes ^ c * each) - each) & ~bytes; };
            const std::uint64_t found = (equal(separator_) | equal('\n') | equal('\r')) & 0x80 * each;
            if (found) return at + __builtin_ctzll(found) / 8;
        }
#endif
        while (at < end_ && *at != separator_ && !is_line_end(*at) && !(aligned && *at == '\t')) ++at;
        return at;
    }

    // Leaves `next_` after the closing mark, or at the opening one if there is none.
    Outcome add_quoted(const char* mark, Quoting quoting) {
        const char escape = quoting == doubled ? '"' : '\\';
        const char *first = mark + 1, *stop = first + std::min<Index>(end_ - first, longest_quotation);
        const char *at = first, *copied = first;
        std::string copy;
        for (; at < stop; ++at) {
            if (*at == escape && at + 1 < end_ && (at[1] == '"' || at[1] == escape)) {
                if (at[1] == '"') copy.append(copied, at), copied = at + 1;
                ++at;
            } else if (*at == '"') {
                break;
            }
            spans_lines_ |= is_line_end(*at);
        }
        next_ = at < stop ? at + 1 : mark;
        if (at >= stop) return stop == end_ && !is_last_ ? unfinished : bad_quotation;
        if (copied == first) cells.emplace_back(first, at - first);
        else cells.emplace_back(unescaped_.emplace_back(std::move(copy.append(copied, at))));
        return row;
    }
};

// The end of the last complete row, in text that more will follow. A malformed row is left for the parser to report.
inline Index whole_rows_end(const char* text, Index size, char separator, Index width) {
    if (!std::memchr(text, '"', size)) return size;
    for (Rows rows(text, size, separator, width, false); !rows.is_done();) {
        const Outcome outcome = rows.next();
        if (outcome != row && outcome != blank) return outcome == unfinished ? rows.offset() : size;
    }
    return size;
}

// Gives each distinct word a code, in order of first appearance. It is a hash table with linear probing.
class Dictionary {
public:
    std::vector<Cell> words;

    std::int32_t code_of(Cell word) {
        const std::uint64_t key = key_of(word);
        const auto size = static_cast<std::uint32_t>(word.size());
        for (std::size_t at = home(key);; at = (at + 1) & (slots_.size() - 1)) {
            const Slot& slot = slots_[at];
            if (slot.key == key && slot.size == size && (size <= 8 || words[slot.code] == word)) return slot.code;
            if (slot.size == 0) return add(at, key, word);
        }
    }

private:
    struct Slot {
        std::uint64_t key;
        std::uint32_t size;  // 0 if the slot is free
        std::int32_t code;
    };

    int bits_ = 4;
    std::vector<Slot> slots_ = std::vector<Slot>(16);

    // With its size, the key of a word of up to eight bytes identifies it, which spares a comparison.
    static std::uint64_t key_of(Cell word) {
        const std::size_t size = word.size();
        if (size > 8) return std::hash<Cell>{}(word);
        const auto* bytes = reinterpret_cast<const unsigned char*>(word.data());
        if (size < 4) return bytes[0] | bytes[size / 2] << 8 | bytes[size - 1] << 16;
        std::uint32_t head, tail;
        std::memcpy(&head, bytes, 4);
        std::memcpy(&tail, bytes + size - 4, 4);
        return head | std::uint64_t{tail} << 32;
    }

    std::size_t home(std::uint64_t key) const { return (key ^ key >> 29) * 0x9E3779B97F4A7C15 >> (64 - bits_); }

    std::int32_t add(std::size_t at, std::uint64_t key, Cell word) {
        const auto code = static_cast<std::int32_t>(words.size());
        slots_[at] = {key, static_cast<std::uint32_t>(word.size()), code};
        words.push_back(word);
        if (words.size() * (bits_ < 10 ? 8 : 2) > slots_.size()) grow();  // small tables can afford to be sparse
        return code;
    }

    void grow() {
        std::vector<Slot> old(std::size_t{1} << ++bits_);
        old.swap(slots_);
        for (const Slot& slot : old) {
            if (slot.size == 0) continue;
            std::size_t at = home(slot.key);
            while (slots_[at].size) at = (at + 1) & (slots_.size() - 1);
            slots_[at] = slot;
        }
    }
};

struct Column {
    Index place = 0;
    double* numbers = nullptr;      // NaN where a cell is no number. If null, every cell is a word
    std::int32_t* codes = nullptr;  // -1 where a cell is a number, or empty
    Dictionary dictionary;

    // Whether the numerals may be identifiers, since parsing would lose a difference: 0420, 20 digits, or 3.10 and 3.1.
    bool may_hold_codes() const { return is_padded_or_long_ || (has_final_zero_ && fewest_ < most_); }

    void set(Index row, Cell cell, char decimal) {
        if (numbers) {
            if (const Cell numeral = trimmed(cell); read_number(numeral, decimal, numbers[row])) {
                note_spelling(numeral, decimal);
                codes[row] = -1;
                return;
            }
            numbers[row] = NAN;
        }
        codes[row] = cell.empty() ? -1 : dictionary.code_of(cell);
    }

private:
    bool is_padded_or_long_ = false, has_final_zero_ = false;
    std::size_t fewest_ = Cell::npos, most_ = 0;  // digits after the decimal mark

    void note_spelling(Cell numeral, char decimal) {
        const std::size_t size = numeral.size();
        std::size_t mark = 0;
        while (mark < size && numeral[mark] != decimal) ++mark;
        is_padded_or_long_ |= ((numeral[0] == '0') & (mark > 1)) | ((mark == size) & (size > 15));
        if (mark == size) return;
        const std::size_t decimals = size - mark - 1;
        has_final_zero_ |= (decimals > 1) & (numeral.back() == '0') & (size < 16);
        fewest_ = std::min(fewest_, decimals), most_ = std::max(most_, decimals);
    }
};

struct Counts {
    Index rows = 0, empty_rows = 0, headers = 0;
    int outcome = row;  // anything else describes the malformed row at `Rows::offset`
};

// Files that were joined end to end repeat their header, and any byte-order mark before it.
inline bool is_header(const std::vector<Cell>& cells, const std::vector<std::string>& header) {
    if (cells.size() != header.size() || cells.back() != header.back()) return false;
    const bool has_mark = cells[0].substr(0, 3) == "\xEF\xBB\xBF";
    return (has_mark || cells[0] == header[0]) && std::equal(cells.begin() + 1, cells.end(), header.begin() + 1);
}

// Fills a column at a time from a tile of rows, so that one dictionary at a time is in the cache.
inline Counts fill(Rows& rows, Index width, char decimal, bool keep_empty_rows, const std::vector<std::string>& header,
                   std::vector<Column>& columns) {
    constexpr Index cached_cells = 1 << 15;  // half a megabyte, which the second-level cache holds
    const std::size_t tile_cells = std::max<Index>(cached_cells, 16 * width);
    std::vector<Cell> tile;
    Counts counts;
    while (!rows.is_done()) {
        for (tile.clear(); tile.size() < tile_cells && !rows.is_done();) {
            const Outcome outcome = rows.next();
            if (outcome == blank) continue;
            if ((counts.outcome = outcome) != row) return counts;
            if (!keep_empty_rows && rows.is_empty()) ++counts.empty_rows;
            else if (is_header(rows.cells, header)) ++counts.headers;
            else tile.insert(tile.end(), rows.cells.begin(), rows.cells.end());
        }
        const Index count = tile.size() / width;
        for (Column& column : columns)
            for (Index at = 0; at < count; ++at) column.set(counts.rows + at, tile[at * width + column.place], decimal);
        counts.rows += count;
    }
    return counts;
}

}  // namespace fc::csv
