// Reads error rates from a table, as a spreadsheet, a script or another simulator saves it.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "ldpc/code/scanner.hpp"
#include "ldpc/floor/floor_file.hpp"
#include "ldpc/sim/result_output.hpp"
#include "ldpc/sim/results.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"
#include "tercet/ldpc/plot.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::size_t kMaxCurveColumns = 1000;

// Our name for a heading such as "Eb/N0 (dB)" or "BLER"; empty for one that is not drawn.
std::string_view column_meaning(std::string_view heading) {
  static const std::map<std::string_view, std::string_view> meanings{{"ebn0", "ebn0_db"},
                                                                     {"ebno", "ebn0_db"},
                                                                     {"esn0", "esn0_db"},
                                                                     {"esno", "esn0_db"},
                                                                     {"probability", "probability"},
                                                                     {"fer", "fer"},
                                                                     {"bler", "fer"},
                                                                     {"wer", "fer"},
                                                                     {"cer", "fer"},
                                                                     {"ferlow", "fer_low"},
                                                                     {"ferhigh", "fer_high"},
                                                                     {"ber", "ber"},
                                                                     {"berlow", "ber_low"},
                                                                     {"berhigh", "ber_high"},
                                                                     {"frames", "frames"},
                                                                     {"frameerrors", "frame_errors"}};
  std::string key = to_lower(heading);
  std::erase_if(key, [](unsigned char c) { return std::isalnum(c) == 0; });
  if (key.ends_with("db")) key.resize(key.size() - 2);
  const auto found = meanings.find(key);
  return found == meanings.end() ? "" : found->second;
}

class CurveReader {
 public:
  CurveReader(std::string_view text, std::string_view name) : rest_(without_bom(text, name)), name_(name) {}

  std::vector<CurvePoint> read() {
    read_headings();
    std::vector<CurvePoint> points;
    while (next_row()) {
      if (cells_.size() > width_ && !cells_.back().empty()) {
        fail(fmt::format("this line has {} cells, but the first names {} columns", cells_.size(), width_));
      }
      if (points.size() == kMaxPoints) fail(fmt::format("a curve may have {} points at most", kMaxPoints));
      points.push_back(read_point());
    }
    if (points.empty()) fail("the table has no points");
    return points;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", name_, std::max<std::size_t>(line_number_, 1), cause));
  }

  // Passes over comments and rows with nothing in them. The headings decide the separator.
  bool next_row() {
    while (!rest_.empty()) {
      ++line_number_;
      const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
      const std::size_t first = line.find_first_not_of(" \t,;");
      const bool is_comment = first != std::string_view::npos && (line[first] == '#' || line[first] == '%') &&
                              trim(line).front() == line[first] && !is_spreadsheet_error(line.substr(first));
      if (first != std::string_view::npos && !is_comment) {
        if (separator_ == 0) separator_ = separator_of(line);
        split_row();
        return true;
      }
      rest_.remove_prefix(line.size());
      skip_line_end();
    }
    return false;
  }

  static char separator_of(std::string_view headings) {
    for (const char candidate : {';', ',', '\t'}) {
      if (trim(headings).find(candidate) != std::string_view::npos) return candidate;
    }
    return ' ';
  }

  void skip_line_end() { rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size())); }

  // Quotes protect separators and line ends. Under spaces, any run of white space parts two cells.
  void split_row() {
    cells_.clear();
    for (bool row_ended = false; !row_ended;) {
      std::size_t end = 0;
      for (bool quoted = false; end < rest_.size(); ++end) {
        const char c = rest_[end];
        quoted ^= c == '"';
        if (!quoted && (c == separator_ || c == '\r' || c == '\n' || (separator_ == ' ' && c == '\t'))) break;
      }
      std::string_view cell = trim(rest_.substr(0, end));
      if (separator_ != ' ' || !cell.empty()) {
        if (cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"')) cell = cell.substr(1, cell.size() - 2);
        if (cells_.size() == kMaxCurveColumns)
          fail(fmt::format("a table may have {} columns at most", kMaxCurveColumns));
        cells_.push_back(cell);
      }
      row_ended = end == rest_.size() || rest_[end] == '\r' || rest_[end] == '\n';
      rest_.remove_prefix(row_ended ? end : end + 1);
    }
    skip_line_end();
  }

  // "FER against Eb/N0" has the words of headings, but the real ones follow.
  [[nodiscard]] bool is_above_words() const {
    CurveReader ahead = *this;
    ahead.separator_ = 0;
    return ahead.next_row() &&
           std::ranges::any_of(ahead.cells_, [](auto cell) { return !column_meaning(cell).empty(); }) &&
           std::ranges::none_of(ahead.cells_, [](auto cell) { return parse_number<double>(cell).has_value(); });
  }

  // A title may stand above them.
  void read_headings() {
    constexpr int kMostTitleRows = 20;
    for (int row = 0; row <= kMostTitleRows && next_row(); ++row, separator_ = 0) {
      width_ = cells_.size();
      columns_.clear();
      std::string_view repeated;
      for (std::size_t column = 0; column < width_; ++column) {
        const std::string_view meaning = column_meaning(cells_[column]);
        if (!meaning.empty() && !columns_.emplace(meaning, column).second) repeated = meaning;
      }
      const auto has = [&](std::string_view meaning) { return columns_.contains(meaning); };
      if (!has("ebn0_db") && !has("esn0_db") && !has("probability")) continue;
      if (!has("fer") && !has("ber") && !(has("frames") && has("frame_errors"))) continue;
      if (!repeated.empty()) fail(fmt::format("two columns give {}; put each curve in a file of its own", repeated));
      if (!is_above_words()) return;
    }
    line_number_ = 1;
    fail(
        "this is no result file, and a table's first line must name its columns: ebn0_db, esn0_db or probability; "
        "and fer, ber, or frames and frame_errors");
  }

  // Nothing for a cell that is empty or marked as missing.
  [[nodiscard]] std::optional<double> number(std::string_view meaning, double least, double most) const {
    const auto column = columns_.find(meaning);
    if (column == columns_.end() || column->second >= cells_.size()) return std::nullopt;
    std::string text = to_lower(trim(cells_[column->second]));
    if (text.empty() || text == "-" || text == "nan" || text == "na" || text == "#n/a") return std::nullopt;
    if (text.starts_with("\xE2\x88\x92")) text.replace(0, 3, "-");  // the minus sign of a typeset paper
    // A comma in a count may part its thousands.
    if (most <= 1000) std::ranges::replace(text, ',', '.');
    const auto value = parse_number<double>(text);
    if (!value || !(*value >= least && *value <= most)) {
      fail(fmt::format("{} must be a number from {:g} to {:g}, not {}", meaning, least, most,
                       excerpt(cells_[column->second])));
    }
    return value;
  }

  [[nodiscard]] std::optional<Estimate> rate(const std::string& meaning) const {
    const auto value = number(meaning, 0, 1);
    if (!value) return std::nullopt;
    const auto low = number(meaning + "_low", 0, *value);
    const auto high = number(meaning + "_high", *value, 1);
    return low && high ? Estimate{*value, *low, *high} : Estimate{*value, 0, 0};
  }

  [[nodiscard]] CurvePoint read_point() const {
    CurvePoint point{number("ebn0_db", -1000, 1000), number("esn0_db", -1000, 1000), number("probability", 0, 1),
                     rate("fer"), rate("ber")};
    if (!point.ebn0_db && !point.esn0_db && !point.probability) fail("this line does not say where its point is");
    const auto frames = number("frames", 0, 1e19);
    const auto errors = number("frame_errors", 0, frames.value_or(1e19));
    if (frames >= 1 && errors && (!point.fer || point.fer->high == 0)) {
      point.fer = PointResult{.frames = static_cast<std::uint64_t>(*frames),
                              .frame_errors = static_cast<std::uint64_t>(*errors)}
                      .fer();
    }
    return point;
  }

  std::string_view rest_;
  std::string_view name_;
  std::size_t line_number_ = 0;
  char separator_ = 0;
  std::size_t width_ = 0;
  std::vector<std::string_view> cells_;
  std::map<std::string_view, std::size_t> columns_;
};

}  // namespace

Curve Curve::from_csv(std::string_view text, std::string name) {
  std::vector<CurvePoint> points = CurveReader(text, name).read();
  return {std::move(name), std::move(points)};
}

PlotSource load_plot_source(const std::filesystem::path& path) {
  const std::string text = read_file(path, kMaxResultBytes);
  if (trim(without_bom(text, path.string())).starts_with('{')) {
    if (is_floor_text(text)) return parse_floor(text, path.string());
    return parse_results(text, path.string());
  }
  Curve curve = Curve::from_csv(text, path.string());
  curve.name = path.stem().string();
  return curve;
}

}  // namespace tercet::ldpc
