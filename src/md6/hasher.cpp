// Messages in host memory: in one call, or in parts.
#include <utility>

#include "md6/job.hpp"

namespace tercet::md6 {

Digest hash(Message message, const Parameters& parameters, const Execution& execution) {
  const Config config(parameters);
  Job job(config, execution, home_device(execution), message.bit_count() / 8);
  const Digest digest = job.hash(message);
  job.announce_home();
  return digest;
}

struct Hasher::State {
  void require_intact() const {
    if (!intact) throw Error("an earlier update of this hasher failed part-way");
  }

  void add(Job& job, std::string_view bytes) {
    job.add(tree, byte_count, bytes);
    byte_count += bytes.size();
  }

  /// Appends whole bytes behind the extra bits, and so leaves as many extra bits again.
  void add_shifted(Job& job, std::string_view bytes) {
    constexpr std::size_t kSliceBytes = 32 * kPieceBytes;
    for (std::size_t first = 0; first < bytes.size(); first += kSliceBytes) {
      std::string slice(bytes.substr(first, kSliceBytes));
      for (char& byte : slice) byte = shift_in(byte);
      add(job, slice);
    }
  }

  /// Fills up the extra bits from the top of `byte`, and keeps its other bits in their place.
  char shift_in(char byte) {
    const auto next = static_cast<std::uint8_t>(byte);
    return static_cast<char>(std::exchange(extra.byte, static_cast<char>(next << (8 - extra.count))) |
                             (next >> extra.count));
  }

  void add_bits(Job& job, ExtraBits more) {
    const char joined = shift_in(more.byte);
    if (extra.count + more.count >= 8) {
      add(job, {&joined, 1});
    } else {
      extra.byte = joined;
    }
    extra.count = (extra.count + more.count) % 8;
  }

  Parameters parameters;
  Config config;
  Execution execution;
  Device home;
  Tree tree;
  std::uint64_t byte_count = 0;
  ExtraBits extra{};
  bool intact = true;
};

Hasher::Hasher(const Parameters& parameters, const Execution& execution) {
  const Config config(parameters);
  state_ = std::make_unique<State>(State{parameters, config, execution, home_device(execution), Tree(config)});
}

Hasher::Hasher(const Hasher& other) : state_(std::make_unique<State>(*other.state_)) {}
Hasher::Hasher(Hasher&& other) noexcept = default;
Hasher& Hasher::operator=(const Hasher& other) { return *this = Hasher(other); }
Hasher& Hasher::operator=(Hasher&& other) noexcept = default;
Hasher::~Hasher() = default;

Hasher& Hasher::update(Message part) {
  State& state = *state_;
  state.require_intact();
  const std::string_view whole = whole_bytes_of(part);
  state.intact = false;
  Job job(state.config, state.execution, state.home, whole.size());
  if (state.extra.count == 0) {
    state.add(job, whole);
  } else {
    state.add_shifted(job, whole);
  }
  state.add_bits(job, extra_bits_of(part));
  state.intact = true;
  return *this;
}

Digest Hasher::digest() const {
  state_->require_intact();
  return Tree(state_->tree).finish(*make_compressor(state_->home), state_->extra);
}

const Parameters& Hasher::parameters() const { return state_->parameters; }

}  // namespace tercet::md6
