// The MD6 hash function (Rivest et al., 2008, as revised in April 2009). MD6 was a SHA-3 candidate; it is not a
// standard. A digest never depends on the device, the threads, or how the message was cut into calls.
//
// Every call throws UsageError for a parameter out of range, DeviceError for a device that is missing or fails, and
// Cancelled when Execution::stop is requested.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/device.hpp"

namespace tercet::md6 {

inline constexpr int kMaxDigestBits = 512;
inline constexpr int kMaxLevels = 64;
inline constexpr int kMaxRounds = 255;
inline constexpr std::size_t kMaxKeyBytes = 64;
inline constexpr std::size_t kBlockBytes = 512;

enum class GpuKernel : std::uint8_t {
  automatic,    ///< The faster of the two for each level of the tree.
  wide,         ///< One compression to a thread.
  cooperative,  ///< Sixteen threads to a compression.
};

struct Parameters {
  int digest_bits = 256;      ///< d, 1 to 512.
  int levels = kMaxLevels;    ///< L, 0 to 64: the most tree levels. What they leave is hashed sequentially.
  std::optional<int> rounds;  ///< r, 0 to 255. The default is 40 + d / 4, and at least 80 with a key.
  std::string key;            ///< Up to 64 raw bytes.
  GpuKernel gpu_kernel = GpuKernel::automatic;  ///< Changes only the speed.

  bool operator==(const Parameters&) const = default;
};

/// Throws UsageError if a parameter is out of range.
void validate(const Parameters& parameters);

/// r, whether given or by default.
int round_count(const Parameters& parameters);

/// "MD6-256", or "MD6-512-k33-L2-r192" with the key's length, L and r where they are not the default.
std::string name(const Parameters& parameters);

class Digest {
 public:
  Digest() = default;
  /// The last `bit_count` bits, up to 512, of these bytes.
  Digest(std::span<const std::uint8_t> source, int bit_count);

  [[nodiscard]] int bit_count() const { return bit_count_; }
  /// ceil(d / 8) bytes. The unused low bits of the last one are zero.
  [[nodiscard]] std::span<const std::uint8_t> bytes() const {
    return {bytes_.data(), static_cast<std::size_t>(bit_count_ + 7) / 8};
  }
  /// ceil(d / 4) lower-case digits.
  [[nodiscard]] std::string hex() const;

  bool operator==(const Digest&) const = default;

 private:
  std::array<std::uint8_t, kMaxDigestBits / 8> bytes_{};
  int bit_count_ = 0;
};

/// The digest that these hex digits spell, in either letter case. Without `digest_bits`, d is four times their count,
/// and at least 128. Throws UsageError.
Digest parse_digest(std::string_view hex, std::optional<int> digest_bits = {});

/// A view of a message, or of part of one. Strings and contiguous ranges of bytes convert to it.
class Message {
 public:
  Message() = default;
  Message(const void* data, std::size_t byte_count) : data_(data), bit_count_(std::uint64_t{byte_count} * 8) {}
  Message(const char* text) : Message(std::string_view(text)) {}  // NOLINT(*-explicit-*)
  template <std::ranges::contiguous_range Range>
    requires(sizeof(std::ranges::range_value_t<Range>) == 1 && !std::convertible_to<const Range&, const char*>)
  Message(const Range& bytes) : Message(std::ranges::data(bytes), std::ranges::size(bytes)) {}  // NOLINT(*-explicit-*)

  /// The first `bit_count` bits at `data`, taking each byte from its top bit down.
  static Message of_bits(const void* data, std::uint64_t bit_count) {
    Message message(data, 0);
    message.bit_count_ = bit_count;
    return message;
  }

  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] std::uint64_t bit_count() const { return bit_count_; }

 private:
  const void* data_ = nullptr;
  std::uint64_t bit_count_ = 0;
};

Digest hash(Message message, const Parameters& parameters = {}, const Execution& execution = {});

/// Hashes a message that arrives in parts. A copy goes on by itself from the same point. Parts of a few MiB or more
/// are spread over the threads and devices; smaller ones are hashed by the calling thread, on one device.
/// Once update() has thrown, every later update() and digest() throws Error.
class Hasher {
 public:
  explicit Hasher(const Parameters& parameters = {}, const Execution& execution = {});
  Hasher(const Hasher& other);
  Hasher(Hasher&& other) noexcept;
  Hasher& operator=(const Hasher& other);
  Hasher& operator=(Hasher&& other) noexcept;
  ~Hasher();

  /// Appends any number of bits.
  Hasher& update(Message part);
  /// The digest of all that was appended so far. More may follow.
  [[nodiscard]] Digest digest() const;

  [[nodiscard]] const Parameters& parameters() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The digest of each message. Small messages share the SIMD lanes or the GPU, which is several times faster than a
/// call of hash() for each.
std::vector<Digest> hash_batch(std::span<const Message> messages, const Parameters& parameters = {},
                               const Execution& execution = {});

/// Hashes memory of a CUDA device where it lies, after the work queued on that device's default stream.
/// Execution::device must be "auto" or name that device. An address that is a multiple of 16 is fastest.
Digest hash_cuda_memory(const void* cuda_address, std::size_t byte_count, const Parameters& parameters = {},
                        const Execution& execution = {});

/// Hashes a file, pipe or device to its end, in bounded memory. The path "-" is standard input.
/// Throws FileError if it cannot be read, and InputError if it changes meanwhile.
Digest hash_file(const std::filesystem::path& path, const Parameters& parameters = {}, const Execution& execution = {});

struct FileResult {
  std::optional<Digest> digest;
  std::string error;     ///< Without a digest: "PATH: reason".
  int error_number = 0;  ///< The value of errno behind the error, if there is one.
};

/// hash_file() for each path, with small files hashed side by side. Calls `on_result` with each path's index, in order
/// and on the calling thread. A file that fails does not stop the others.
void hash_files(std::span<const std::filesystem::path> paths,
                const std::function<void(std::size_t index, const FileResult& result)>& on_result,
                const Parameters& parameters = {}, const Execution& execution = {});

}  // namespace tercet::md6
