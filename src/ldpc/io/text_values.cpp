// Bits and LLRs as text. A line may be of any length, so the text is read a word at a time.
#include <fmt/core.h>

#include "ldpc/code/scanner.hpp"
#include "ldpc/io/frame_files.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

// Any other arrangement than the three of FrameFormat::text is refused unless it is said to be
// frames in columns: it may be that, or frames of another code, and reading on would give wrong frames without a sign.
class TextValues final : public ValueSource {
 public:
  TextValues(std::streambuf& in, std::string name, FrameShape shape, bool in_columns)
      : in_(in), name_(std::move(name)), shape_(shape), in_columns_(in_columns) {
    std::string mark;
    while (mark.size() < 3 && in_.sgetc() >= 0x80) mark += static_cast<char>(in_.sbumpc());
    if (!without_bom(mark, name_).empty()) refuse_word(mark);
  }

  std::size_t read(std::span<float> values) override {
    std::size_t count = 0;
    for (; count < values.size() && find_word(); ++count) {
      values[count] = shape_.bits ? next_bit() : next_number();
      ++line_values_;
    }
    return count;
  }

 private:
  static constexpr int kEnd = std::streambuf::traits_type::eof();
  static constexpr std::size_t kLongestWord = 400;  // DBL_MAX, as %f prints it, has 316 characters

  static bool ends_line(int c) { return c == '\n' || c == '\r' || c == kEnd; }
  static bool ends_word(int c) {
    return ends_line(c) || c == ' ' || c == '\t' || c == ',' || c == ';' || c == '"' || c == '#' || c == '%';
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", name_, line_number_, cause));
  }

  [[noreturn]] void report_cut() const {
    throw CutInput(
        fmt::format("{}:{}: the input ends after {} values of this line", name_, line_number_, line_values_));
  }

  [[noreturn]] void refuse_word(std::string_view word) const {
    const std::string shown = excerpt(word);
    fail(fmt::format("{} is not {}{}", shown, shape_.bits ? "a bit" : "a number",
                     shown.find("\\x") == std::string::npos ? "" : "; for binary data, name the input format"));
  }

  // Skips to the next word, if there is one.
  bool find_word() {
    bool comma = false;
    bool other_gap = false;
    bool quoted = false;
    for (int c = in_.sgetc(); ends_word(c); c = in_.sgetc()) {
      if (ends_line(c)) end_line(c == kEnd);
      if (c == kEnd && in_columns_ && lines_ != shape_.length) {
        fail(fmt::format("the columns have {} values, but a frame has {}", lines_, shape_.length));
      }
      if (c == kEnd) return false;
      in_.sbumpc();
      if (c == '\n' || (c == '\r' && in_.sgetc() != '\n')) ++line_number_;
      if (c == '#' || c == '%') skip_comment(static_cast<char>(c));
      quoted |= c == '"';
      (c == ',' ? comma : other_gap) = true;
    }
    if (line_values_ != 0) {
      bare_comma_seen_ |= comma && !other_gap;
      gap_without_comma_seen_ |= quoted || (other_gap && !comma);
      if (bare_comma_seen_ && gap_without_comma_seen_) {
        fail("commas are mixed with other separators; if they are decimal commas, write points");
      }
    }
    return true;
  }

  void skip_comment(char mark) {
    for (word_ = mark; !ends_line(in_.sgetc()); in_.sbumpc()) {
      if (word_.size() < kLongestWord) word_ += static_cast<char>(in_.sgetc());
    }
    if (is_spreadsheet_error(word_)) refuse_word(word_);
  }

  void end_line(bool lacks_line_end) {
    if (line_values_ == 0) return;
    const bool first_line = ++lines_ == 1;
    if (first_line) width_ = line_values_;
    if (in_columns_) {
      if (line_values_ != width_) fail(fmt::format("this line has {} values and the first {}", line_values_, width_));
    } else if (lacks_line_end && line_values_ < width_ && width_ == shape_.length) {
      report_cut();
    } else if (first_line ? width_ != 1 && width_ % shape_.length != 0
                          : line_values_ != width_ || (width_ != 1 && width_ != shape_.length)) {
      fail(fmt::format("this line has {} values{}, but a frame has {}; put one frame or one value on each line{}",
                       line_values_, line_values_ == width_ ? "" : fmt::format(" and the first {}", width_),
                       shape_.length,
                       line_values_ == width_ ? ", or if each column is a frame, give --frames-in-columns" : ""));
    }
    line_values_ = 0;
  }

  // Bits need no separator, so digits are taken one at a time; but "1.0" and "0.000e+00" are one bit each.
  float next_bit() {
    const int digit = in_.sgetc();
    if (digit != '0' && digit != '1') return next_number();
    return in_.snextc() == '.' ? next_number(std::string(1, static_cast<char>(digit))) : digit == '1' ? 1.0F : 0.0F;
  }

  float next_number(const std::string& start = {}) {
    word_ = start;
    while (!ends_word(in_.sgetc()) && word_.size() < kLongestWord) word_ += static_cast<char>(in_.sbumpc());
    const auto value = word_.size() < kLongestWord ? parse_number<double>(word_) : std::nullopt;
    if (!value && in_.sgetc() == kEnd && parse_number<double>(word_ + "0")) report_cut();
    if (!value || (shape_.bits && *value != 0 && *value != 1)) refuse_word(word_);
    return static_cast<float>(*value);
  }

  std::streambuf& in_;
  std::string name_;
  FrameShape shape_;
  bool in_columns_;
  std::string word_;
  std::uint64_t line_number_ = 1;
  std::uint64_t line_values_ = 0;
  std::uint64_t lines_ = 0;  // that have any values
  std::uint64_t width_ = 0;  // values on the first line that has any
  bool bare_comma_seen_ = false;
  bool gap_without_comma_seen_ = false;
};

}  // namespace

std::unique_ptr<ValueSource> text_values(std::streambuf& in, const std::string& name, FrameShape shape,
                                         bool in_columns) {
  auto values = std::make_unique<TextValues>(in, name, shape, in_columns);
  return in_columns ? transposed_values(*values, shape.length) : std::move(values);
}

}  // namespace tercet::ldpc
