#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "mersenne/gimps/checkpoint_formats.hpp"
#include "mersenne/gimps/journal.hpp"
#include "mersenne/gimps/sealed_text.hpp"
#include "runtime/text.hpp"

namespace {

using namespace tercet::mersenne;

template <class Parse>
void attempt(const Parse& parse, const std::string& text) {
  try {
    parse(text);
  } catch (const tercet::InputError&) {
    return;
  }
}

void parse_and_use_state(std::string_view text) {
  const SearchState state = parse_state(text);
  const Layout layout(state.job, state.taken_over);
  if (layout.piece_at(state.next) > layout.piece_count()) std::abort();
  class_checkpoint_of(state);
}

}  // namespace

// Each parser gets the input as it is, and under a correct checksum, which a fuzzer would never find.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  attempt(parse_class_checkpoint, text);
  attempt(parse_class_checkpoint, fmt::format("{} {:08X}", text, tercet::crc32_of(text)));
  attempt(parse_and_use_state, text);
  attempt(parse_and_use_state, seal_text("tercet-mersenne-state 1", text + "\n"));
  attempt(parse_and_use_state, seal_text("tercet-wagstaff-state 1", text + "\n"));
  attempt(parse_journal, seal_text("tercet-mersenne-journal 1", text + "\n"));
  return 0;
}
