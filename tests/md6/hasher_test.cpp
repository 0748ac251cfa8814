// Messages in memory, whole, in parts and in batches, against the oracle.
#include <gtest/gtest.h>

#include "md6/backends.hpp"
#include "md6/known_answers.hpp"
#include "md6/messages.hpp"
#include "md6/tree/tree.hpp"
#include "support/backends.hpp"

namespace tercet::md6 {
namespace {

class Md6Memory : public testing::BackendTest {
 protected:
  std::uint64_t below(std::uint64_t end) { return random_() % end; }

  Parameters random_parameters() {
    constexpr std::array<int, 8> kLevels = {0, 1, 2, 3, 5, 6, 7, 64};
    return {static_cast<int>(1 + below(512)), kLevels[below(kLevels.size())], static_cast<int>(below(20)),
            random_bytes(below(2) * below(65), below(99)), static_cast<GpuKernel>(below(3))};
  }

  /// Of every order of magnitude, and often at or beside a power of two.
  std::uint64_t random_bit_count(int most_log2) {
    const std::uint64_t scale = std::uint64_t{1} << below(most_log2 + 1);
    return below(2) == 0 ? below(scale) : scale + below(3) - 1;
  }

 private:
  std::mt19937_64 random_{2008};
};
TERCET_TEST_ALL_BACKENDS(Md6Memory);

void append_bits(std::string& bytes, std::uint64_t& bit_count, Message part) {
  const auto* source = static_cast<const std::uint8_t*>(part.data());
  const std::uint64_t end = bit_count + part.bit_count();
  bytes.resize(end / 8 + 2);
  auto* target = reinterpret_cast<std::uint8_t*>(&bytes[bit_count / 8]);
  *target &= 0xff00 >> bit_count % 8;
  for (std::uint64_t left = divide_up(part.bit_count(), 8); left > 0; --left, ++source) {
    *target |= *source >> bit_count % 8;
    *++target = *source << (8 - bit_count % 8);
  }
  bit_count = end;
}

/// The reference back end differs from the CPU's only in its compression function, so it sits out the long messages.
class Md6LongMemory : public testing::BackendTest {};
TERCET_TEST_BACKENDS(Md6LongMemory, tuned_backends);

TEST_P(Md6Memory, RandomSplitsGiveTheOraclesDigest) {
  const std::string source = random_bytes(4 * kPieceBytes + 100);
  for (int trial = 0; trial < (testing::full_run() ? 60 : 20); ++trial) {
    const Parameters parameters = random_parameters();
    const std::uint64_t mask = trial % 2 == 0 ? ~7ULL : ~0ULL;  // whole bytes, or any bits
    Hasher hasher(parameters, execution());
    std::string bytes;
    std::uint64_t bit_count = 0;
    for (int part = 0; part < 6; ++part) {
      const bool is_long = trial % 10 < 2 && part == 3;
      const Message message =
          Message::of_bits(&source[below(64)], (is_long ? 26 * kPieceBytes + below(99) : random_bit_count(19)) & mask);
      hasher.update(message);
      append_bits(bytes, bit_count, message);
      if (part != 1 && part != 5) continue;
      ASSERT_EQ(hasher.digest().hex(), reference::hash_hex(Message::of_bits(bytes.data(), bit_count), parameters))
          << "trial " << trial << ", " << name(parameters) << ", " << bit_count << " bits";
    }
  }
}

TEST_P(Md6LongMemory, LengthsAroundPieces) {
  const std::string bytes = random_bytes(4 * kPieceBytes + 1);
  for (const int levels : {6, 7, 64}) {
    for (const std::size_t size : {kPieceBytes, (levels == 7 ? 4 : 2) * kPieceBytes}) {
      for (const std::uint64_t bit_count : {8 * size - 1, 8 * size, 8 * size + 1}) {
        const Message message = Message::of_bits(bytes.data(), bit_count);
        EXPECT_EQ(hash(message, quick(levels), execution()).hex(), reference::hash_hex(message, quick(levels)))
            << "L = " << levels << ", " << bit_count << " bits";
      }
    }
  }
}

TEST_P(Md6Memory, BatchesGiveTheOraclesDigests) {
  const std::string source = random_bytes(5 * kPieceBytes);
  for (int trial = 0; trial < (testing::full_run() ? 16 : 8); ++trial) {
    const Parameters parameters = random_parameters();
    std::vector<Message> messages(trial == 0 ? 3000 : below(40));
    for (Message& message : messages)
      message = Message::of_bits(&source[below(999)], random_bit_count(trial == 0 ? 13 : 18));
    if (trial % 8 == 1) messages.insert(messages.begin(), {source, Message(source.data(), kPieceBytes)});
    const std::vector<Digest> digests = hash_batch(messages, parameters, execution());
    ASSERT_EQ(digests.size(), messages.size());
    for (std::size_t i = 0; i < messages.size(); ++i) {
      ASSERT_EQ(digests[i].hex(), reference::hash_hex(messages[i], parameters))
          << "trial " << trial << ", message " << i;
    }
  }
}

TEST_P(Md6LongMemory, SharesAMessageWithTheCpu) {
  const std::string bytes = test_pattern(20 * kPieceBytes + 5);
  EXPECT_EQ(hash(bytes, quick(), {.device = "cpu," + device().id, .threads = 3}), hash(bytes, quick(), {.threads = 1}));
}

TEST_P(Md6LongMemory, LongRunsOfSlices) {
  const std::string bytes = test_pattern(41 * kPieceBytes + 5);
  const auto read = [&](std::uint64_t offset, std::span<char> buffer) {
    return std::string_view(bytes).substr(offset, buffer.size());
  };
  const Config config(quick());
  const std::shared_ptr<Compressor> compressor = make_compressor(device());
  Tree tree(config);
  const std::uint64_t run = std::min<std::uint64_t>(compressor->longest_run(), 38);
  for (std::uint64_t first = 0; first * kPieceBytes < bytes.size(); first += run) {
    tree.add_pieces(compressor->reduce_pieces(config, {first, first + run}, read).chunks, *compressor);
  }
  EXPECT_EQ(std::move(tree).finish(*compressor), hash(bytes, quick()));
}

TEST(Md6Hasher, ACopyGoesOnByItself) {
  Hasher first;
  first.update("ab");
  Hasher second(quick());
  second = first;
  EXPECT_EQ(second.update("c").digest(), hash("abc"));
  EXPECT_EQ(first.digest(), hash("ab"));
  EXPECT_EQ(first.update("x").digest(), hash("abx"));
  EXPECT_EQ(second.parameters(), Parameters{});
}

TEST(Md6Hasher, ReportsProgressAndStopsOnRequest) {
  const std::string bytes = random_bytes(8 * kPieceBytes + 3);
  Progress last;
  hash(bytes, quick(), {.on_progress = [&](const Progress& progress) { last = progress; }});
  EXPECT_EQ(last.done, bytes.size());
  EXPECT_EQ(last.total, bytes.size());

  std::stop_source stop;
  Hasher hasher(quick(), {.stop = stop.get_token(), .on_progress = [&](const Progress&) { stop.request_stop(); }});
  EXPECT_THROW(hasher.update(bytes), Cancelled);
  EXPECT_THROW(std::ignore = hasher.digest(), Error);
}

}  // namespace
}  // namespace tercet::md6
