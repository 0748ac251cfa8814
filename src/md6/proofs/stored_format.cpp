#include "md6/proofs/stored_format.hpp"

#include <fmt/core.h>

#include "md6/proofs/levels.hpp"

namespace tercet::md6 {
namespace {

constexpr std::uint64_t kStoredVersion = 1;

std::string name_of_control(std::uint64_t control) {
  const auto field = [control](int first_bit, int bits) {
    return static_cast<int>(control >> first_bit & ((1U << bits) - 1));
  };
  return name(Parameters{field(0, 12), field(40, 8), field(48, 12), std::string(field(12, 8), '\0')});
}

}  // namespace

void append_word(std::string& bytes, std::uint64_t word) {
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(word >> shift);
}

std::string stored_header(const StoredFormat& format, const Config& config) {
  std::string header(format.mark);
  append_word(header, kStoredVersion);
  append_word(header, config.setup.control);
  return header;
}

StoredReader::StoredReader(std::string_view bytes, const StoredFormat& format, const Config& config)
    : rest_(bytes), format_(format), config_(config) {
  if (!bytes.starts_with(format.mark)) throw InputError(fmt::format("this is not an MD6 {}", format.noun));
  take(format.mark.size());
  if (const std::uint64_t version = take_word(); version != kStoredVersion)
    refuse(fmt::format("has format version {}, and this release reads version {}", version, kStoredVersion));
  if (const std::uint64_t control = take_word(); control != config.setup.control) {
    const std::string stored = name_of_control(control);
    const std::string given = name_of_control(config.setup.control);
    refuse(stored == given ? "is damaged" : fmt::format("is for {}, but the parameters given are {}", stored, given));
  }
}

std::string_view StoredReader::take(std::uint64_t byte_count) {
  if (byte_count > rest_.size()) refuse("is cut short or damaged");
  const std::string_view front = rest_.substr(0, byte_count);
  rest_.remove_prefix(byte_count);
  return front;
}

std::uint64_t StoredReader::take_word() {
  std::uint64_t word = 0;
  for (const char byte : take(8)) word = word << 8 | static_cast<std::uint8_t>(byte);
  return word;
}

std::uint64_t StoredReader::take_message_bytes() {
  const std::uint64_t byte_count = take_word();
  if (byte_count >> 61 != 0) refuse("is damaged: MD6 takes fewer than 2^64 bits");
  require_whole_tree(config_, byte_count);
  return byte_count;
}

void StoredReader::require_end() const {
  if (!rest_.empty()) refuse("is too long or damaged");
}

void StoredReader::refuse(std::string_view what) const {
  throw InputError(fmt::format("the {} {}", format_.noun, what));
}

}  // namespace tercet::md6
