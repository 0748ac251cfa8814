#include "md6/known_answers.hpp"

#include <fmt/core.h>

#include "md6/cpu/reference.hpp"
#include "md6/tree/tree.hpp"

namespace tercet::md6 {
namespace {

struct KnownAnswer {
  int digest_bits;
  int levels;
  int rounds;
  std::string_view key;
  std::uint64_t bit_count;  ///< Of test_pattern().
  std::string_view hex;

  [[nodiscard]] Parameters parameters() const { return {digest_bits, levels, rounds, std::string(key)}; }
};

/// The longest is last.
constexpr std::array<KnownAnswer, 7> kKnownAnswers = {{
    {274, 2, 108, "\xa5\xca\xef", 66061, "1f64554641fe87c8a7b0fdf0eb801a1e14273603fad7a32b92395a295676b92f30464"},
    {256, 64, 104, "", 0, "bca38b24a804aa37d821d31af00f5598230122c5bbfc4c4ad5ed40e4258f04ca"},
    {256, 0, 104, "", 9224, "1ae8466a697804ca7ef53d9ef2ccc84af0c7207fafc5e64eeab337d593ab3e01"},
    {207, 1, 91, "\xa5", 369221, "1e512c51cb7e53e6315d204955a0496efa81fe798e4d71b05488"},
    {256, 64, 104, "", 135168, "64b0402a998df9874de7f97d74c6ae35a6706e0d2d8f4aaac803dc14e66ddd92"},
    {256, 3, 104, "", 8388616, "598ab334b330130b77f1940b7c4e40f85cf62892a1cabbf0cc352fd3a188776d"},
    {256, 64, 104, "", 16777224, "8bcfa3901ea0f23df0ea3fa9895e65d7259a1b7afe7207cdca517f849c461ae0"},
}};

void require_answer(const Digest& digest, const KnownAnswer& known, std::string_view device) {
  if (digest.hex() != known.hex) {
    throw DeviceError(fmt::format("{} gave a wrong {} digest for a known message of {} bits", device,
                                  name(known.parameters()), known.bit_count));
  }
}

}  // namespace

std::string test_pattern(std::size_t byte_count) {
  std::string bytes;
  bytes.reserve(byte_count);
  while (bytes.size() < std::min<std::size_t>(byte_count, 251)) bytes += static_cast<char>(bytes.size());
  while (bytes.size() < byte_count) bytes.append(bytes, 0, byte_count - bytes.size());
  return bytes;
}

void check_kernels(Compressor& compressor, const Device& device) {
  const KnownAnswer& known = kKnownAnswers.front();  // its two tree levels and its chain use every kernel
  const std::string bytes = test_pattern(divide_up(known.bit_count, 8));
  Config config(known.parameters());
  for (const GpuKernel kernel : {GpuKernel::wide, GpuKernel::cooperative}) {
    config.gpu_kernel = kernel;
    require_answer(hash_alone(config, Message::of_bits(bytes.data(), known.bit_count), compressor), known, device.id);
    if (!runs_kernels(device)) return;
  }
  // That key fills only one of its eight words.
  for (const GpuKernel kernel : {GpuKernel::wide, GpuKernel::cooperative}) {
    const Parameters keyed{.rounds = 12, .key = test_pattern(kMaxKeyBytes), .gpu_kernel = kernel};
    if (hash_alone(Config(keyed), "abc", compressor).hex() != reference::hash_hex("abc", keyed))
      throw DeviceError(fmt::format("{} gave a wrong {} digest for a known message", device.id, name(keyed)));
  }
}

std::string selftest(const Execution& execution) {
  const std::string bytes = test_pattern(divide_up(kKnownAnswers.back().bit_count, 8));
  for (const KnownAnswer& known : kKnownAnswers) {
    const Message message = Message::of_bits(bytes.data(), known.bit_count);
    require_answer(hash(message, known.parameters(), execution), known, execution.device);
    if (known.bit_count > kPieceBytes) continue;
    for (const Digest& digest : hash_batch(std::vector(3, message), known.parameters(), execution)) {
      require_answer(digest, known, execution.device);
    }
  }
  return fmt::format("{} digests, singly and in batches", kKnownAnswers.size());
}

}  // namespace tercet::md6
