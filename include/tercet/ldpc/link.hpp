// What lies between encoder and decoder: which bits are sent, as which symbols, over which channel.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

/// QAM is Gray-labelled as in 5G NR; 8PSK and APSK are those of DVB-S2 and S2X. A standard link has its own labels.
enum class Modulation : std::uint8_t {
  bpsk,
  qpsk,
  psk8,
  apsk16,
  apsk32,
  qam16,
  qam64,
  qam256,
  qam1024,
  pi2bpsk,
  apsk8,
  apsk64,
  apsk128,
  apsk256,
};

enum class Demapper : std::uint8_t { exact, max_log };

enum class Channel : std::uint8_t {
  awgn,
  rayleigh,  ///< Flat fading of unit mean power, known to the receiver, and then AWGN.
  bsc,       ///< Binary symmetric channel.
  bec,       ///< Binary erasure channel.
};

/// The most bits sent for one frame.
inline constexpr std::uint32_t kMaxSentBits = 1U << 25;

/// The parameters of a standard's whole chain (standard_link.hpp). Each link refuses those that it has no use for.
struct StandardOptions {
  std::string name;  ///< Empty for a code alone. A Link sets it.
  std::optional<std::uint32_t> mcs;

  // nr-tb takes `mcs` and `prbs`, or else `payload_bits`, `target_rate`, a modulation and the sent bits.
  std::optional<std::uint32_t> mcs_table;  ///< 1 (the default) to 4.
  std::optional<std::uint32_t> prbs;       ///< Resource blocks.
  std::optional<std::uint32_t> symbols;    ///< OFDM symbols; by default 14.
  std::optional<std::uint32_t> overhead;   ///< Elements of a resource block that carry no data; by default 12.
  std::optional<double> tb_scaling;        ///< 1 (the default), 0.5 or 0.25.
  std::optional<std::uint32_t> payload_bits;
  std::optional<double> target_rate;
  std::optional<std::uint32_t> layers;
  std::optional<std::uint32_t> lbrm_bits;  ///< TBS_LBRM, which limits the circular buffer.
  std::optional<std::uint32_t> rnti;       ///< Without it nothing is scrambled.
  std::optional<std::uint32_t> scrambling_id;
  std::optional<std::uint32_t> codeword_index;
  /// A simulation sends these redundancy versions in turn, until the CRCs hold.
  std::vector<int> harq;

  // wifi-ht and wifi-vht take `bytes`, and `mcs` or else `symbol_bits` and `code_rate`.
  std::optional<std::uint32_t> bytes;
  std::optional<std::uint32_t> bandwidth;  ///< In MHz; by default 20.
  std::optional<std::uint32_t> streams;
  std::optional<std::uint32_t> symbol_bits;  ///< N_CBPS
  std::optional<double> code_rate;
  bool stbc = false;
  /// The scrambler's last seven bits before the packet, the latest lowest. Without it nothing is scrambled.
  std::optional<std::uint32_t> scrambler_seed;

  bool operator==(const StandardOptions&) const = default;
};

/// What a simulation counts of a standard link, besides frames and errors.
struct LinkCounts {
  std::vector<std::uint64_t> errors_after;  ///< [t]: the frames whose payload is wrong after transmission t + 1.
  std::uint64_t transmissions = 0;
  std::uint64_t block_errors = 0;     ///< Wrong codewords after the first transmission, before any outer code.
  std::uint64_t rejected_frames = 0;  ///< Those that the receiver knows to be damaged in the end.

  bool operator==(const LinkCounts&) const = default;
};

struct LinkOptions {
  Modulation modulation = Modulation::bpsk;
  Demapper demapper = Demapper::exact;
  Channel channel = Channel::awgn;
  /// Rayleigh: how many symbols in a row share a gain; 0 for a whole frame.
  std::uint32_t fading_block = 1;

  /// K. The code's information bits after the first K are zeros that both ends know, and are not sent: shortening,
  /// or NR's fillers.
  std::optional<std::uint32_t> info_bits;
  /// E, for one transmission. The bits that may be sent form a circular buffer, so a smaller E leaves out the last
  /// of them and a larger one repeats the first.
  std::optional<std::uint32_t> sent_bits;
  /// Columns that are never sent, besides the code's own.
  std::vector<std::uint32_t> punctured;

  /// NR: one transmission for each of these versions (0 to 3), whose LLRs are added. Empty means version 0 alone.
  std::vector<int> redundancy_versions;
  /// NR: the length of the circular buffer, for limited-buffer rate matching.
  std::optional<std::uint32_t> buffer_bits;
  /// The row-column bit interleaver of NR, with a row for each bit of a symbol. By default only NR codes have it.
  std::optional<bool> interleave;
  /// NR, in place of `sent_bits`: E for each of the redundancy versions, where they differ.
  std::vector<std::uint32_t> transmission_bits{};

  StandardOptions standard{};

  bool operator==(const LinkOptions&) const = default;
};

/// The 5G NR code (base graph and lifting size) for K information bits, CRC included, sent as E bits. The standard
/// goes by the target rate, for which K / E stands in: within some 2% of 0.67, name the code yourself.
Code nr_code(std::uint32_t info_bits, std::uint32_t sent_bits);

/// Which column of the codeword each sent bit is: puncturing, shortening, repetition and interleaving in one map.
class RateMatcher {
 public:
  /// Throws UsageError for options that do not fit the code.
  explicit RateMatcher(const Code& code, const LinkOptions& options = {});

  /// The columns that carry the K information bits.
  [[nodiscard]] std::span<const std::uint32_t> data_columns() const { return data_columns_; }
  /// The columns that are known zeros.
  [[nodiscard]] std::span<const std::uint32_t> known_columns() const { return known_columns_; }
  /// For each sent bit, over all transmissions and in the order of sending, its column.
  [[nodiscard]] std::span<const std::uint32_t> sent_columns() const { return sent_columns_; }

  /// The bits to send for any number of codewords.
  [[nodiscard]] std::vector<std::uint8_t> select(std::span<const std::uint8_t> codewords) const;
  /// The decoder's input for any number of received frames: repeats are added, an unsent bit gets 0 and a known one
  /// infinity.
  [[nodiscard]] std::vector<float> combine(std::span<const float> received) const;

 private:
  std::uint32_t length_;
  std::vector<std::uint32_t> data_columns_;
  std::vector<std::uint32_t> known_columns_;
  std::vector<std::uint32_t> sent_columns_;
};

/// How the frames of a link lie in the caller's arrays.
struct FrameLayout {
  /// Bits are eight to a byte, the first on top, and each frame starts a new byte. Otherwise each has a byte.
  bool packed = false;
  /// All n columns come out, in place of the bits sent or the information bits.
  bool codeword_output = false;

  // The rest is for a Decoder only.
  bool codeword_input = false;   ///< A frame has n LLRs, with 0 for the bits that were not sent.
  bool positive_is_one = false;  ///< Sionna's sign, for the LLRs in and the posteriors out.
  double input_scale = 1;        ///< What the input has for an LLR of 1.
};

/// From K information bits to the E bits that a link sends. Copies share their tables, and any thread may use one.
class Encoder {
 public:
  /// Throws UsageError for options that do not fit the code, or a code with no encoder.
  explicit Encoder(const Code& code, const LinkOptions& link = {}, const FrameLayout& layout = {});

  /// The bits of a frame.
  [[nodiscard]] std::uint32_t input_length() const;
  [[nodiscard]] std::uint32_t output_length() const;

  /// Any number of frames. Throws UsageError if the sizes disagree, or a byte is no bit.
  void encode(std::span<const std::uint8_t> messages, std::span<std::uint8_t> sent) const;
  [[nodiscard]] std::vector<std::uint8_t> encode(std::span<const std::uint8_t> messages) const;
  /// As encode(), where both spans are memory of one CUDA device, which does the work.
  void encode_cuda(std::span<const std::uint8_t> messages, std::span<std::uint8_t> sent) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tercet::ldpc
