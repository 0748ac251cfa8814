// Walks through a matrix file line by line, and words its errors as "FILE:LINE: cause".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::ldpc {

// Whether a comment is really a cell such as #N/A. Skipping it would drop the rest of a row without a sign.
bool is_spreadsheet_error(std::string_view comment);

// Lines end in LF, CRLF or CR. '#' and '%' begin comments. White space, commas, semicolons and quotes part the words.
class Scanner {
 public:
  Scanner(std::string_view text, std::string_view name) : rest_(text), name_(name) {}

  // Moves to the next line that has a word. At the end of the text it returns false and stays on the last line.
  bool next_line();
  // The same where the text must go on: `wanted` says with what.
  void need_line(std::string_view wanted);
  // Fails if any line with a word follows.
  void need_end(std::string_view after);

  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }
  // The current line without its comment.
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] std::size_t line_number() const { return line_number_; }
  [[nodiscard]] std::string name() const { return std::string(name_); }

  // A whole number from `least` to `most`. NumPy and MATLAB may write it as 1.0 or 1.000e+00.
  [[nodiscard]] std::int64_t integer(std::string_view word, std::int64_t least, std::int64_t most,
                                     std::string_view what) const;
  [[nodiscard]] std::uint32_t count(std::string_view word, std::uint32_t least, std::uint32_t most,
                                    std::string_view what) const {
    return static_cast<std::uint32_t>(integer(word, least, most, what));
  }

  [[noreturn]] void fail(std::string_view cause) const { fail_at(line_number_, cause); }
  [[noreturn]] void fail_at(std::size_t line_number, std::string_view cause) const;

 private:
  std::string_view rest_;
  std::string_view name_;
  std::string_view line_;
  std::vector<std::string_view> words_;
  std::size_t line_number_ = 0;
};

}  // namespace tercet::ldpc
