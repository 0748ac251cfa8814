// Any bytes as a tree file, with the CRC put right so that the fuzzer gets past it: one that is taken is written back
// the same.
#include <cstdlib>

#include "md6/proofs/stored_format.hpp"
#include "md6/proofs/tree_file.hpp"
#include "runtime/text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::md6;
  std::string bytes(reinterpret_cast<const char*>(data), size - std::min<std::size_t>(size, 8));
  append_word(bytes, tercet::crc32_of(bytes));
  LevelCompressor compressor(Config(Parameters{}), {});
  try {
    if (encode_tree(decode_tree(bytes, compressor), compressor.config()) != bytes) std::abort();
  } catch (const tercet::InputError&) {
    return 0;
  }
  return 0;
}
