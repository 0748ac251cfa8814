// The kernels, and messages in a device's own memory.
#include <gtest/gtest.h>

#include "md6/backends.hpp"
#include "md6/gpu/gpu_compressor.hpp"
#include "md6/messages.hpp"
#include "md6/resident.hpp"
#include "runtime/devices.hpp"
#include "support/backends.hpp"

namespace tercet::md6 {
namespace {

class Md6KernelsSmall : public testing::BackendTest {};
TERCET_TEST_BACKENDS(Md6KernelsSmall, gpu_backends);

TEST_P(Md6KernelsSmall, EveryRemainderOfRoundsInEveryMode) {
  const std::string bytes = random_bytes(2100);
  const std::vector<Message> batch = {bytes, "abc", Message(bytes.data(), 700)};
  for (int rounds = 0; rounds < 14; ++rounds) {
    const Parameters parameters{512, rounds % 3, rounds, "key", rounds < 7 ? GpuKernel::cooperative : GpuKernel::wide};
    EXPECT_EQ(hash(bytes, parameters, execution()).hex(), reference::hash_hex(bytes, parameters)) << rounds;
    const std::vector<Digest> digests = hash_batch(batch, parameters, execution());
    for (std::size_t i = 0; i < batch.size(); ++i)
      EXPECT_EQ(digests[i].hex(), reference::hash_hex(batch[i], parameters)) << rounds;
  }
}

TEST(Md6LaunchLimit, SettlesAtItsTimeOnACardOfAnySpeed) {
  for (const double rounds_per_second : {5e6, 1e8, 7e10}) {  // the last is an H100
    LaunchLimit limit(8);
    for (const std::uint64_t rounds : {0, 255, 1, 104}) {
      double seconds = 0;
      for (int launch = 0; launch < 6; ++launch) {
        const std::uint64_t nodes = limit.nodes(rounds);
        seconds = 2e-5 + static_cast<double>(nodes * (rounds + 5)) / rounds_per_second;
        EXPECT_LT(seconds, 0.05);
        limit.record(nodes, rounds, seconds);
      }
      EXPECT_GT(seconds, 0.02);
    }
  }
}

class Md6Launches : public testing::BackendTest {};
TERCET_TEST_BACKENDS(Md6Launches, gpu_backends);

TEST_P(Md6Launches, AChainOfMoreLoopTurnsThanADriverAllows) {
  const std::string bytes = random_bytes(400 * kChainBytes + 1);
  const Parameters parameters{.levels = 0, .rounds = kMaxRounds};
  EXPECT_EQ(hash(bytes, parameters, execution()).hex(), reference::hash_hex(bytes, parameters));
}

TEST_P(Md6Launches, AnotherStreamSeesOneAfterWait) {
  const std::string blocks = random_bytes(200 * kBlockBytes);
  const Config config({.rounds = kMaxRounds});
  const Md6Row row = config.row({.bit_count = 8 * blocks.size()}, false);
  const std::string expected = make_compressor(reference_device())->reduce(config, {&row, 1}, blocks);
  const Buffer input = open_gpu(device()).upload_bytes(blocks.data(), blocks.size());
  const Buffer output = open_gpu(device()).upload(std::vector<char>(expected.size()));
  const auto writer = lend_gpu_compressor(device());
  const auto reader = lend_gpu_compressor(device());
  ASSERT_TRUE(reader->download({&output}, expected.size()) != expected);
  writer->queue_rows(config, {&row, 1}, {&input}, Place{&output});
  writer->wait();
  EXPECT_TRUE(reader->download({&output}, expected.size()) == expected);
}

TEST_P(Md6Launches, NoneFollowsAStop) {
  const std::shared_ptr<Compressor> compressor = make_compressor(device());
  const std::stop_source stop;
  compressor->stop_on(stop.get_token());
  stop.request_stop();
  const Config config(quick());
  const Md6Row row = config.row({.bit_count = 8}, true);
  EXPECT_THROW(compressor->reduce(config, {&row, 1}, "a"), Cancelled);
  EXPECT_THROW(compressor->chain(config, row, std::string(kChunkBytes, '\0'), "a"), Cancelled);
}

class Md6Resident : public testing::BackendTest {};
TERCET_TEST_BACKENDS(Md6Resident, gpu_backends);

TEST_P(Md6Resident, GivesTheDigestOfTheSameBytesOnTheHost) {
  const std::string bytes = random_bytes(3 * kPieceBytes + 600);
  const Buffer memory = open_gpu(device()).upload_bytes(bytes.data(), bytes.size());
  for (const int levels : {0, 1, 6, 64}) {
    for (const std::size_t size :
         {std::size_t{1}, kBlockBytes, kPieceBytes, 2 * kPieceBytes + kBlockBytes, bytes.size()}) {
      EXPECT_EQ(hash_resident(Config(quick(levels)), execution(), device(), memory, size, levels != 1),
                hash({bytes.data(), size}, quick(levels)))
          << "L = " << levels << ", " << size << " bytes";
    }
  }
}

TEST_P(Md6Resident, GathersRunsOfTwoStreams) {
  const std::string period = random_bytes(kPieceBytes + 1);
  std::string bytes;
  for (int i = 0; i < 129; ++i) bytes += period;
  const Buffer memory = open_gpu(device()).upload_bytes(bytes.data(), bytes.size());
  for (const int levels : {2, 64}) {
    EXPECT_EQ(hash_resident(Config(quick(levels)), execution(), device(), memory, bytes.size(), levels == 64),
              hash(bytes, quick(levels)));
  }
}

TEST_P(Md6Resident, TakesCudaAddressesOfAnyAlignment) {
  if (device().backend != Backend::cuda) GTEST_SKIP() << "only CUDA has addresses";
  const std::string period = random_bytes(kPieceBytes + 1);
  std::string bytes;
  for (int i = 0; i < 600; ++i) bytes += period;  // more than a run, and with L = 1 more than a section
  const Buffer memory = open_gpu(device()).upload_bytes(bytes.data(), bytes.size());
  const auto* const address = static_cast<const char*>(memory.handle.get());
  for (const std::size_t offset : {0, 3, 16}) {
    for (const std::size_t size : {std::size_t{0}, std::size_t{1024}, 70 * kPieceBytes, bytes.size() - offset}) {
      EXPECT_EQ(hash_cuda_memory(address + offset, size), hash({&bytes[offset], size}, {}, {.device = "cpu"}))
          << offset << ", " << size;
    }
  }
  const Parameters shallow{.levels = 1, .rounds = 6};
  EXPECT_EQ(hash_cuda_memory(address, bytes.size(), shallow), hash(bytes, shallow, {.device = "cpu"}));
  EXPECT_THROW(hash_cuda_memory(address, 1, {}, {.device = "cpu"}), UsageError);
  EXPECT_THROW(hash_cuda_memory(bytes.data(), 1), UsageError);
}

}  // namespace
}  // namespace tercet::md6
