// The standards' whole coding chains, from a payload to the symbols that a transmitter sends, and back.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

struct LinkLayout;
struct Mapping;

/// What may change from one transmission of a 5G transport block to the next. By default each stays as it was.
struct Retransmission {
  int redundancy_version = 0;
  std::optional<Modulation> modulation{};
  std::optional<std::uint32_t> sent_bits{};
  std::optional<std::uint32_t> layers{};
};

/// A 5G NR transport block, a DVB frame, a Wi-Fi packet or a CCSDS frame: outer codes, one or more LDPC codewords
/// (its blocks), rate matching, interleaver and scramblers.
///
/// A Link is immutable. Copies share their data, and any thread may use one.
class Link {
 public:
  /// One of standard_links(), in any letter case. Throws UsageError, with the rule that the options break.
  explicit Link(std::string_view name, const LinkOptions& options = {});

  [[nodiscard]] const std::string& name() const;
  /// With the name and every default written out.
  [[nodiscard]] const LinkOptions& options() const;
  /// The code of each block.
  [[nodiscard]] const Code& code() const;
  [[nodiscard]] std::uint32_t blocks() const;
  [[nodiscard]] std::uint32_t payload_bits() const;
  /// Of a frame: one transmission for each of LinkOptions::redundancy_versions, one after the other.
  [[nodiscard]] std::uint32_t sent_bits() const;
  /// Those sizes, and the steps by which the standard arrives at them.
  [[nodiscard]] std::vector<Field> summary() const;

  /// The bits as they are mapped to symbols, for any number of payloads; one bit (0 or 1) to a byte.
  [[nodiscard]] std::vector<std::uint8_t> encode(std::span<const std::uint8_t> payloads) const;

  /// The link that sends the same transport block again. Throws UsageError unless this one is "nr-tb".
  [[nodiscard]] Link retransmission(const Retransmission& changes) const;

 private:
  friend const LinkLayout& layout_of(const Link& link);

  std::shared_ptr<const LinkLayout> layout_;
};

/// A line of the catalogue of links. The sizes are 0 where options decide them.
struct StandardLink {
  std::string name;
  std::string description;
  std::uint32_t payload_bits = 0;
  std::uint32_t sent_bits = 0;
};

const std::vector<StandardLink>& standard_links();
bool is_standard_link(std::string_view name);

/// Between the bits of whole frames and complex symbols of unit mean energy.
class Modem {
 public:
  /// With the standard's own constellation.
  explicit Modem(const Link& link);
  /// For frames of a code alone. Zeros fill a frame's last symbol, and the code rate picks APSK's radii.
  Modem(Modulation modulation, std::uint32_t frame_bits, double rate);

  [[nodiscard]] std::uint32_t frame_symbols() const;

  [[nodiscard]] std::vector<std::complex<float>> modulate(std::span<const std::uint8_t> bits) const;
  /// An LLR for each bit. `n0` is the variance of the complex noise, so Es/N0 is 1 / n0. A symbol that is not finite
  /// is an InputError.
  [[nodiscard]] std::vector<float> demap(std::span<const std::complex<float>> symbols, double n0,
                                         Demapper demapper = Demapper::exact) const;

 private:
  std::shared_ptr<const Mapping> mapping_;
  std::uint32_t frame_bits_;
  std::uint32_t transmission_bits_;
};

/// What a receiver keeps of some frames from one transmission to the next: the sum of the LLRs of each bit, and the
/// blocks that have passed their check.
class SoftBuffer {
 public:
  explicit SoftBuffer(const Link& link, std::size_t frames = 1);

  [[nodiscard]] const Link& link() const { return link_; }
  [[nodiscard]] std::size_t frames() const { return frames_; }

  /// Adds transmission.sent_bits() LLRs for each frame; give zeros for one that was not sent again. Throws UsageError
  /// unless the transmission is of the same payload size, code and buffer length, and InputError for a NaN.
  void add(const Link& transmission, std::span<const float> llrs);
  /// Forgets everything, for new data.
  void clear();
  void clear(std::size_t frame);

  /// The sums by frame, block and column, without the code's punctured columns: for 5G NR, N values a block.
  [[nodiscard]] std::vector<float> values() const;

 private:
  friend class LinkDecoder;

  Link link_;
  std::size_t frames_;
  std::vector<std::uint8_t> received_;  ///< By column: whether any block has had an LLR for it.
  std::vector<float> sums_;
  std::vector<std::uint8_t> decisions_;
  std::vector<std::uint8_t> converged_;
  std::vector<std::uint8_t> passed_;
};

/// What a LinkDecoder made of some frames.
struct DecodedFrames {
  std::vector<std::uint8_t> payloads;
  /// One a frame: 1 if its CRCs hold, its BCH decoder succeeded or, where it has neither, all its blocks converged.
  std::vector<std::uint8_t> passed;
  std::vector<std::uint32_t> corrected;  ///< One a frame: the bits that the BCH decoder mended.

  std::vector<std::uint8_t> blocks_passed;  ///< This and the next two have an entry for each block of each frame.
  std::vector<std::uint8_t> converged;
  std::vector<std::uint32_t> iterations;  ///< 0 for a block that had passed before.
};

/// Decodes a link's frames. Use one from one thread at a time.
class LinkDecoder {
 public:
  /// Keeps a copy of `execution`. Throws UsageError for options that cannot be combined.
  explicit LinkDecoder(const Link& link, const DecoderOptions& options = {}, const Execution& execution = {});
  ~LinkDecoder();
  LinkDecoder(LinkDecoder&&) noexcept;
  LinkDecoder& operator=(LinkDecoder&&) noexcept;

  /// Any number of frames of Link::sent_bits() LLRs each. Infinities are welcome; a NaN is an InputError.
  DecodedFrames decode(std::span<const float> llrs);
  /// Decodes the blocks that have not passed yet, and notes in the buffer those that now do.
  DecodedFrames decode(SoftBuffer& buffer);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// As for a code. options.link may name a channel, its fading and a demapper, in place of the link's, and nothing else.
Results simulate(const Link& link, const SimulationOptions& options, const Execution& execution = {},
                 const PointCallback& on_point = {});
Threshold find_threshold(const Link& link, const SimulationOptions& options, double target_fer,
                         const Execution& execution = {}, const PointCallback& on_point = {});

}  // namespace tercet::ldpc
