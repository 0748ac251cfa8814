#include "md6/lists/checksum_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "md6/tree/config.hpp"
#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr auto kNowhere = std::string_view::npos;

constexpr std::string_view kAnyHexDigit = "0123456789abcdefABCDEF";
/// So much of a list decides how its lines end.
constexpr std::size_t kStartBytes = 1 << 18;

/// The default for the shortest sound digest.
constexpr int kLeastSoundRounds = 72;

/// How many of the lines that end in `end` start with a digest or a label.
std::size_t count_likely_entries(std::string_view text, char end) {
  return std::ranges::count_if(split(text, end), [](std::string_view line) {
    if (line.starts_with('\\')) line.remove_prefix(1);
    const std::size_t digits = line.find_first_not_of(kAnyHexDigit);
    return line.starts_with("MD6") || (digits > 0 && digits != kNowhere && line[digits] == ' ');
  });
}

/// Names in a list with NULs may hold line ends, and a damaged list of lines may hold NULs.
char line_end_of(std::string_view start) {
  const char visible = start.find('\n') == kNowhere && start.find('\r') != kNowhere ? '\r' : '\n';
  if (start.find('\0') == kNowhere) return visible;
  const std::size_t by_nul = count_likely_entries(start, '\0');
  const std::size_t by_visible = count_likely_entries(start, visible);
  if (by_nul != by_visible) return by_nul > by_visible ? '\0' : visible;
  const bool has_run_of_nuls = start.find(std::string_view("\0\0", 2)) != kNowhere;
  return start.find(visible) == kNowhere || (start.ends_with('\0') && !has_run_of_nuls) ? '\0' : visible;
}

std::string_view fault_of(std::string_view line) {
  if (line.find('\0') != kNowhere) return "the line holds a NUL byte";
  line = trim(line);
  const bool is_digest = line.size() >= kLeastSoundBits / 4 && line.find_first_not_of(kAnyHexDigit) == kNowhere;
  return is_digest ? "a digest stands alone: two spaces and the file's name must follow it" : "";
}

bool is_start_of_entry(std::string_view line) {
  if (line.starts_with('\\')) line.remove_prefix(1);
  line = line.substr(0, line.find('\0'));
  const std::size_t digits = line.find_first_not_of(kAnyHexDigit);
  return line.starts_with(std::string_view("MD6-").substr(0, line.size())) || digits == kNowhere ||
         digits >= kLeastSoundBits / 4;
}

std::string weak_options_of(const Parameters& parameters, const StatedParameters& given) {
  Parameters usual = parameters;
  usual.rounds.reset();
  std::string options;
  if (!given.digest_bits && parameters.digest_bits < kLeastSoundBits)
    options = fmt::format("-d{}", parameters.digest_bits);
  if (!given.rounds && round_count(parameters) < std::min(round_count(usual), kLeastSoundRounds))
    options += fmt::format("{}-r{}", options.empty() ? "" : " ", round_count(parameters));
  return options;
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
  return {digest_bits.value_or(defaults.digest_bits), levels.value_or(defaults.levels), rounds, key.value_or(""),
          gpu_kernel};
}

ListReader::ListReader(std::string list_name, StatedParameters given, OnLine on_line)
    : list_name_(std::move(list_name)), given_(std::move(given)), on_line_(std::move(on_line)) {}

void ListReader::feed(std::string_view part) {
  if (line_end_) return split_lines(part);
  start_ += part;
  if (start_.size() >= kStartBytes) take_start();
}

void ListReader::finish() {
  if (!line_end_) take_start();
  if (!line_.empty()) end_line(false);
}

void ListReader::read(InputFile& list, const std::stop_token& stop) {
  std::string buffer(kStartBytes, '\0');
  while (const std::size_t size = list.read(buffer, stop)) {
    if (stop.stop_requested()) throw Cancelled();
    feed({buffer.data(), size});
  }
  finish();
}

std::string ListReader::line_end() const { return has_crlf_ ? "\r\n" : std::string(1, line_end_.value_or('\n')); }

void ListReader::take_start() {
  const std::string whole = std::exchange(start_, {});
  const std::string_view start = without_bom(whole, list_name_);
  line_begin_ = offset_ = whole.size() - start.size();
  // Where more follows, the last line is not whole.
  const std::size_t last_end = whole.size() < kStartBytes ? kNowhere : start.find_last_of(std::string_view("\0\n", 2));
  line_end_ = line_end_of(last_end == kNowhere ? start : start.substr(0, last_end + 1));
  split_lines(start);
}

void ListReader::split_lines(std::string_view part) {
  while (!part.empty()) {
    const std::size_t end = part.find(*line_end_);
    line_ += part.substr(0, std::min(end, kMaxLineBytes + 1 - line_.size()));
    offset_ += end == kNowhere ? part.size() : end + 1;
    if (end == kNowhere) return;
    end_line(true);
    part.remove_prefix(end + 1);
  }
}

void ListReader::end_line(bool is_ended) {
  const std::string whole = std::exchange(line_, {});
  ListLine found{++line_number_, std::exchange(line_begin_, offset_), offset_, is_ended};
  if (whole.size() > kMaxLineBytes) return on_line_(found);
  std::string_view line = whole;
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);  // where lists were joined
  if (line_end_ == '\n' && is_ended) has_crlf_ = line.ends_with('\r');
  if (line_end_ == '\n' && line.ends_with('\r')) line.remove_suffix(1);
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  if (trim(line).empty() || line.starts_with('#') || line.starts_with(';') || take_option(line)) return;

  found.entry = parse_entry(line);
  if (!found.entry) {
    found.fault = fault_of(line);
    found.is_cut = !is_ended && is_start_of_entry(line);
  } else if (reference_options_ && found.entry->subject.name == "-") {
    return;  // that program's standard input
  }
  on_line_(found);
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

std::optional<ListEntry> ListReader::parse_entry(std::string_view line) {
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
  if (std::optional<Subject> spelled = spelled_subject(subject.name)) {
    subject = std::move(*spelled);
    subject.may_be_file = !by_reference;
  }
  return entry;
}

std::optional<ListEntry> ListReader::parse_plain(std::string_view line) {
  const std::size_t blank = line.find_first_of(kBlanks);
  if (blank == kNowhere) return std::nullopt;
  const std::string_view hex = line.substr(0, blank);
  const std::string_view rest = line.substr(blank + 1);
  if (reference_options_) return make_entry(hex, rest, *reference_options_);

  if (rest == " " || rest == "*") return std::nullopt;
  const bool has_mark = has_one_blank_ != true && (rest.starts_with(' ') || rest.starts_with('*'));
  // Prose such as "2024 release" or "A note" has this shape too.
  if (!has_mark && hex.size() < kLeastSoundBits / 4 && !given_.digest_bits) return std::nullopt;
  std::optional<ListEntry> entry = make_entry(hex, rest.substr(has_mark ? 1 : 0), {});
  if (!entry) return std::nullopt;
  has_one_blank_ = has_one_blank_.value_or(!has_mark);
  entry->style = {.tagged = *has_one_blank_, .binary = has_mark && rest[0] == '*'};
  return entry;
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
  if (!entry) return std::nullopt;
  entry->style.tagged = true;
  if (entry->parameters.key.size() != key_bytes) {
    entry->conflict =
        key_bytes == 0 ? "it was hashed without a key" : fmt::format("it needs a key of {} bytes", key_bytes);
  }
  return entry;
}

std::optional<ListEntry> ListReader::make_entry(std::string_view hex, std::string_view name,
                                                StatedParameters stated) const {
  if (hex.empty() || hex.size() > kMaxDigestBits / 4 || hex.find_first_not_of(kAnyHexDigit) != kNowhere ||
      name.empty() || name.find('\0') != kNowhere) {
    return std::nullopt;
  }
  std::string conflict;
  merge_given(stated.digest_bits, given_.digest_bits, "digest length", conflict);
  merge_given(stated.levels, given_.levels, "level limit", conflict);
  merge_given(stated.rounds, given_.rounds, "round count", conflict);
  merge_given(stated.key, given_.key, "key", conflict);
  stated.gpu_kernel = given_.gpu_kernel;
  const int bits = stated.digest_bits.value_or(4 * static_cast<int>(hex.size()));
  stated.digest_bits = bits;
  hex = without_padding_digit(hex, bits);
  if (std::ssize(hex) != divide_up(bits, 4)) return std::nullopt;
  const Parameters parameters = stated.complete();
  return ListEntry{
      {.name = std::string(name)}, parameters, to_lower(hex), conflict, weak_options_of(parameters, given_)};
}

std::string list_name(const std::filesystem::path& list) {
  return list == "-" ? "standard input" : printable(list.native());
}

}  // namespace tercet::md6
