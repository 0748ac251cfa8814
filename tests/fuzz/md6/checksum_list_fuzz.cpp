// Any bytes as a checksum list: every entry that comes out has valid parameters and a digest of their length.
#include <cstdlib>

#include "md6/lists/checksum_list.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::md6;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto on_line = [size](const ListLine& line) {
    if (line.begin >= line.end || line.end > size) std::abort();
    const std::optional<ListEntry>& entry = line.entry;
    if (!entry) return;
    validate(entry->parameters);
    if (std::ssize(entry->hex) != (entry->parameters.digest_bits + 3) / 4 || entry->subject.name.empty()) std::abort();
    if (shown_name(entry->subject.name).find('\n') != std::string::npos) std::abort();
  };
  for (const StatedParameters& given : {StatedParameters{}, StatedParameters{13, 2, 5, "key"}}) {
    try {
      ListReader reader("list", given, on_line);
      reader.feed(text.substr(0, size / 2));
      reader.feed(text.substr(size / 2));
      reader.finish();
    } catch (const tercet::InputError&) {
      return 0;  // UTF-16
    }
  }
  return 0;
}
