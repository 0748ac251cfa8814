// Any bytes as a proof of the range that they claim: what is released is that range of the true message.
#include <cstdlib>

#include "md6/known_answers.hpp"
#include "tercet/md6/proofs.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::md6;
  static const std::string message = test_pattern(9000);
  static const Digest digest = hash(message);
  const auto word_at = [&](std::size_t first) {
    std::uint64_t word = 0;
    for (std::size_t i = first; i < first + 8 && i < size; ++i) word = word << 8 | data[i];
    return word;
  };
  const ByteRange range{word_at(32), word_at(40)};
  try {
    const std::string_view bytes = verify_proof({reinterpret_cast<const char*>(data), size}, digest, range);
    if (bytes.size() != range.length || bytes != message.substr(range.offset, range.length)) std::abort();
  } catch (const tercet::Error&) {
    return 0;
  }
  return 0;
}
