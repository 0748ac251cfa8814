#include "md6/lists/checksum_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr auto kNowhere = std::string_view::npos;

char line_end_of(std::string_view start) {
  for (const char candidate : {'\0', '\n', '\r'}) {
    if (start.find(candidate) != kNowhere) return candidate;
  }
  return '\n';
}

/// Undoes \\ and \n, and coreutils' \r or the reference's \-.
std::optional<std::string> unescaped_name(std::string_view text, bool by_reference) {
  const std::string_view letters = by_reference ? "\\n-" : "\\nr";
  const std::string_view meanings = by_reference ? "\\\n-" : "\\\n\r";
  std::string name;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      name += text[i];
      continue;
    }
    const std::size_t which = ++i < text.size() ? letters.find(text[i]) : kNowhere;
    if (which == kNowhere) return std::nullopt;
    name += meanings[which];
  }
  return name;
}

bool read_in_range(std::string_view text, int least, int most, std::optional<int>& value) {
  const std::optional<int> number = parse_number<int>(trim(text));
  if (!number || *number < least || *number > most) return false;
  value = number;
  return true;
}

/// "md6-512-k33-l2-r192". The key is a stand-in of the right length.
std::optional<StatedParameters> parse_label(std::string_view lower_label) {
  const std::vector<std::string_view> parts = split(lower_label, '-');
  StatedParameters stated;
  std::optional<int> key_bytes;
  if (parts.size() < 2 || parts[0] != "md6" || !read_in_range(parts[1], 1, kMaxDigestBits, stated.digest_bits))
    return std::nullopt;
  std::size_t next = 2;
  const auto take = [&](char letter, int most, std::optional<int>& value) {
    if (next < parts.size() && parts[next].starts_with(letter) && read_in_range(parts[next].substr(1), 0, most, value))
      ++next;
  };
  take('k', kMaxKeyBytes, key_bytes);
  take('l', kMaxLevels, stated.levels);
  take('r', kMaxRounds, stated.rounds);
  if (next < parts.size()) return std::nullopt;
  stated.key = std::string(key_bytes.value_or(0), '\0');
  stated.levels = stated.complete().levels;
  stated.rounds = round_count(stated.complete());
  return stated;
}

/// Fills a gap in what a list states from what the user gave, or notes that they differ.
template <class T>
void merge_given(std::optional<T>& stated, const std::optional<T>& given, std::string_view what,
                 std::string& conflict) {
  if (stated && given && *stated != *given) conflict = fmt::format("the list has another {} than the one given", what);
  if (!stated) stated = given;
}

}  // namespace

Parameters StatedParameters::complete() const {
  const Parameters defaults;
  return {digest_bits.value_or(defaults.digest_bits), levels.value_or(defaults.levels), rounds, key.value_or("")};
}

ListReader::ListReader(std::string list_name, StatedParameters given, OnLine on_line)
    : list_name_(std::move(list_name)), given_(std::move(given)), on_line_(std::move(on_line)) {}

void ListReader::feed(std::string_view part) {
  if (!line_end_) {
    part = without_bom(part, list_name_);
    line_end_ = line_end_of(part);
  }
  while (!part.empty()) {
    const std::size_t end = part.find(*line_end_);
    line_ += part.substr(0, std::min(end, kMaxLineBytes + 1 - line_.size()));
    if (end == kNowhere) return;
    end_line();
    part.remove_prefix(end + 1);
  }
}

void ListReader::finish() {
  if (!line_.empty()) end_line();
}

void ListReader::end_line() {
  const std::string whole = std::exchange(line_, {});
  ++line_number_;
  if (whole.size() > kMaxLineBytes) return on_line_(line_number_, std::nullopt);
  std::string_view line = whole;
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);  // where lists were joined
  if (line_end_ == '\n' && line.ends_with('\r')) line.remove_suffix(1);
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  if (trim(line).empty() || line.starts_with('#') || take_option(line)) return;

  std::optional<ListEntry> entry = parse_entry(line);
  const bool was_standard_input = entry && reference_options_ && entry->subject.name == "-";
  if (!was_standard_input) on_line_(line_number_, std::move(entry));
}

bool ListReader::take_option(std::string_view line) {
  if (line.size() < 2 || line[0] != '-') return false;
  StatedParameters options = reference_options_.value_or(StatedParameters{});
  const std::string_view value = line.substr(2);
  bool well_formed = false;
  switch (line[1]) {
    case 'd':
      well_formed = read_in_range(value, 1, kMaxDigestBits, options.digest_bits);
      break;
    case 'L':
      well_formed = read_in_range(value, 0, kMaxLevels, options.levels);
      break;
    case 'r':
      well_formed = read_in_range(value, 0, kMaxRounds, options.rounds);
      break;
    case 'K':
      well_formed = value.size() <= kMaxKeyBytes;
      options.key = value;
      break;
    case '-':
      well_formed = value.starts_with(' ');  // the date and timings, but not the armour of a signed list
      break;
    default:
      return line[1] == ' ';
  }
  if (well_formed) reference_options_ = options;
  return well_formed;
}

std::optional<ListEntry> ListReader::parse_entry(std::string_view line) const {
  const bool marked = line.starts_with('\\');
  if (marked) line.remove_prefix(1);
  const bool tagged = equal_ignoring_case(line.substr(0, 3), "md6");
  std::optional<ListEntry> entry = tagged ? parse_tagged(line) : parse_plain(line);
  if (!entry) return std::nullopt;

  Subject& subject = entry->subject;
  const bool by_reference = reference_options_ && !tagged && !marked;
  // The reference escapes the names of files, a leading dash included, and not the messages that it spells.
  if (marked || (by_reference && !spelled_subject(subject.name))) {
    const std::optional<std::string> name = unescaped_name(subject.name, by_reference);
    if (!name) return std::nullopt;
    subject.name = *name;
    if (by_reference) return entry;
  }
  subject = spelled_subject(subject.name).value_or(subject);
  return entry;
}

std::optional<ListEntry> ListReader::parse_plain(std::string_view line) const {
  const std::size_t blank = line.find_first_of(kBlanks);
  if (blank == kNowhere) return std::nullopt;
  std::string_view name = line.substr(blank + 1);
  if (!reference_options_ && name.size() > 1 && (name[0] == ' ' || name[0] == '*')) name.remove_prefix(1);
  return make_entry(line.substr(0, blank), name, reference_options_.value_or(StatedParameters{}));
}

std::optional<ListEntry> ListReader::parse_tagged(std::string_view line) const {
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (open == kNowhere || close == kNowhere || close < open) return std::nullopt;
  const std::string_view rest = trim(line.substr(close + 1));
  std::optional<StatedParameters> stated = parse_label(to_lower(trim(line.substr(0, open))));
  if (!stated || !rest.starts_with('=')) return std::nullopt;

  const std::size_t key_bytes = std::exchange(stated->key, std::nullopt).value_or("").size();
  std::optional<ListEntry> entry = make_entry(trim(rest.substr(1)), line.substr(open + 1, close - open - 1), *stated);
  if (entry && entry->parameters.key.size() != key_bytes) {
    entry->conflict =
        key_bytes == 0 ? "it was hashed without a key" : fmt::format("it needs a key of {} bytes", key_bytes);
  }
  return entry;
}

std::optional<ListEntry> ListReader::make_entry(std::string_view hex, std::string_view name,
                                                StatedParameters stated) const {
  if (hex.empty() || hex.size() > kMaxDigestBits / 4 || hex.find_first_not_of("0123456789abcdefABCDEF") != kNowhere ||
      name.empty() || name.find('\0') != kNowhere) {
    return std::nullopt;
  }
  std::string conflict;
  merge_given(stated.digest_bits, given_.digest_bits, "digest length", conflict);
  merge_given(stated.levels, given_.levels, "level limit", conflict);
  merge_given(stated.rounds, given_.rounds, "round count", conflict);
  merge_given(stated.key, given_.key, "key", conflict);
  const int digits = static_cast<int>(hex.size());
  stated.digest_bits = stated.digest_bits.value_or(4 * digits);
  if ((*stated.digest_bits + 3) / 4 != digits) return std::nullopt;
  return ListEntry{{.name = std::string(name)}, stated.complete(), to_lower(hex), conflict};
}

}  // namespace tercet::md6
