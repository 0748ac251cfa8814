#include "md6/lists/catalogue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "md6/files/names.hpp"
#include "runtime/rounding.hpp"

namespace tercet::md6 {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

/// Copies stretches of the old list, front to back, and puts new lines between them.
class ListRewriter {
 public:
  ListRewriter(const InputFile* list, OutputFile& output, std::string_view line_end)
      : list_(list), output_(output), line_end_(line_end) {}

  void copy_until(std::uint64_t end) {
    while (next_ < end) {
      if (next_ >= buffer_offset_ + buffer_.size()) fill();
      const std::string_view part = std::string_view(buffer_).substr(next_ - buffer_offset_, end - next_);
      output_.write(part);
      next_ += part.size();
      last_byte_ = part.back();
    }
  }

  void skip_until(std::uint64_t end) { next_ = end; }

  void insert(std::string_view line, bool is_after_old_lines) {
    if (is_after_old_lines && last_byte_.value_or(line_end_.back()) != line_end_.back()) output_.write(line_end_);
    output_.write(line);
    last_byte_.reset();
  }

 private:
  void fill() {
    buffer_offset_ = next_;
    buffer_.resize(1 << 18);
    buffer_.resize(list_->read_at(next_, buffer_));
    if (buffer_.empty()) throw InputError(list_name(list_->path()) + ": changed while it was being read");
  }

  const InputFile* list_;
  OutputFile& output_;
  std::string_view line_end_;
  std::string buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::uint64_t next_ = 0;
  std::optional<char> last_byte_;
};

}  // namespace

std::string_view CatalogueEntry::packed_digest() const {
  return {digest, static_cast<std::size_t>(divide_up(kind->parameters.digest_bits, 8))};
}

std::string CatalogueEntry::hex() const {
  std::string text(divide_up(kind->parameters.digest_bits, 4), '0');
  for (std::size_t i = 0; i < text.size(); ++i) text[i] = kHexDigits[(digest[i / 2] >> (4 * (i % 2))) & 15];
  return text;
}

void CatalogueEntry::set_digest(std::string_view hex) const {
  for (std::size_t i = 0; i < hex.size(); ++i) {
    const int value = hex[i] <= '9' ? hex[i] - '0' : hex[i] - 'a' + 10;
    digest[i / 2] = static_cast<char>(i % 2 == 0 ? value : digest[i / 2] | value << 4);
  }
}

Catalogue::Catalogue(InputFile* list, const ListOptions& options, Judge& judge, const Execution& execution)
    : list_(list), line_end_(1, options.style.zero ? '\0' : '\n') {
  if (list != nullptr) {
    list_bytes_ = whole_bytes_ = list->stamp().value_or(FileStamp{}).size;
    ListReader reader(judge.list_name(), options.parameters, [&](const ListLine& line) { take_line(line, judge); });
    reader.read(*list, execution.stop);
    if (listed.empty() && judge.summary.malformed > (has_cut_line() ? 1 : 0))
      throw InputError(judge.list_name() + ": no properly formatted checksum lines found");
    if (!listed.empty() || !options.style.zero) line_end_ = reader.line_end();
    is_of_reference_program_ = reader.is_of_reference_program();
  }

  const auto usual = std::ranges::max_element(kinds_, {}, [](const auto& pair) { return pair.second.count; });
  usual_kind_ = listed.empty() ? &kind_of(options.parameters.complete(), options.style, {}) : &usual->second;
  by_name_.reserve(listed.size());
  for (CatalogueEntry& entry : listed) by_name_.push_back(&entry);
  std::ranges::stable_sort(by_name_, {}, &CatalogueEntry::key);
}

void Catalogue::take_line(const ListLine& line, Judge& judge) {
  if (!line.entry) {
    if (line.is_cut) whole_bytes_ = line.begin;
    return judge.tell_malformed(line.number, line.fault);
  }
  const Subject subject = judge.subject_of(*line.entry);
  if (subject.kind != Subject::Kind::file || subject.name == "-") {
    ++judge.summary.unread;
    return;
  }
  LineKind& kind = kind_of(line.entry->parameters, line.entry->style, judge.objection_to(*line.entry));
  ++kind.count;
  CatalogueEntry& entry = listed.emplace_back(make_entry(subject.name, kind));
  entry.set_digest(line.entry->hex);
  entry.begin = line.begin;
  entry.line = line.number;
  entry.line_bytes = line.end - line.begin;
  if (!line.is_ended) unended_entry_ = &entry;
}

LineKind& Catalogue::kind_of(const Parameters& parameters, const LineStyle& style, const std::string& objection) {
  const std::string key =
      fmt::format("{} {} {} {} {}", name(parameters), style.tagged, style.binary, objection, parameters.key);
  const auto [place, is_new] = kinds_.try_emplace(key);
  if (is_new) {
    place->second = {parameters, style, objection};
    place->second.parameters.rounds = round_count(parameters);  // so that equal hashes have equal parameters
  }
  return place->second;
}

CatalogueEntry Catalogue::make_entry(std::string_view name, LineKind& kind) {
  const std::string key = normal_name(name);
  CatalogueEntry entry{.name = keep(name), .kind = &kind};
  entry.key = name.ends_with(key) ? entry.name.substr(name.size() - key.size()) : keep(key);
  entry.digest = static_cast<char*>(texts_.allocate(divide_up(kind.parameters.digest_bits, 8), 1));
  return entry;
}

std::string_view Catalogue::keep(std::string_view text) {
  char* const kept = static_cast<char*>(texts_.allocate(text.size(), 1));
  return {kept, text.copy(kept, text.size())};
}

std::span<CatalogueEntry* const> Catalogue::find(std::string_view key) const {
  return std::ranges::equal_range(by_name_, key, {}, &CatalogueEntry::key);
}

void Catalogue::add(std::string_view name) { added.push_back(make_entry(name, *usual_kind_)); }

void Catalogue::sort_added() {
  if (!std::ranges::is_sorted(added, name_precedes, &CatalogueEntry::key))
    std::ranges::sort(added, name_precedes, &CatalogueEntry::key);
  added.erase(std::ranges::unique(added, {}, &CatalogueEntry::key).begin(), added.end());
}

std::string Catalogue::line_of(const CatalogueEntry& entry) const {
  LineStyle style = entry.kind->style;
  style.zero = line_end_.front() == '\0';
  std::string line = checksum_line(entry.hex(), {.name = std::string(entry.name)}, entry.kind->parameters, style);
  line.pop_back();
  return line + line_end_;
}

void Catalogue::write(OutputFile& output) const {
  ListRewriter rewriter(list_, output, line_end_);
  auto next_added = added.begin();
  const auto insert_added_before = [&](const CatalogueEntry* old) {
    for (; next_added != added.end() && (old == nullptr || name_precedes(next_added->key, old->key)); ++next_added) {
      if (next_added->state == FileState::hashed) rewriter.insert(line_of(*next_added), old == nullptr);
    }
  };
  for (const CatalogueEntry& entry : listed) {
    rewriter.copy_until(entry.begin);
    insert_added_before(&entry);
    if (entry.state == FileState::hashed) rewriter.insert(line_of(entry), false);
    const std::uint64_t end = entry.begin + entry.line_bytes;
    if (entry.keeps_line()) {
      rewriter.copy_until(end);
    } else {
      rewriter.skip_until(end);
    }
  }
  rewriter.copy_until(whole_bytes_);
  insert_added_before(nullptr);
  if (list_ != nullptr) list_->require_unchanged();
}

}  // namespace tercet::md6
