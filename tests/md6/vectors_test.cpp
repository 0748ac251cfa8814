// Known answers: the report's examples, and those of the reference library.
#include <gtest/gtest.h>

#include "md6/cpu/reference.hpp"
#include "md6/known_answers.hpp"
#include "md6/lists/checksum_line.hpp"
#include "runtime/devices.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace tercet::md6 {
namespace {

struct Vector {
  Parameters parameters;
  std::uint64_t bit_count = 0;
  std::string hex;
};

/// The rows whose message has from `least_bytes` to `most_bytes`.
std::vector<Vector> read_vectors(std::uint64_t least_bytes, std::uint64_t most_bytes) {
  std::vector<Vector> vectors;
  for (const auto& row : testing::read_shared_table("md6/vectors.tsv")) {
    Vector vector{{std::stoi(row[0]), std::stoi(row[1]), std::stoi(row[2])}, std::stoull(row[4]), row[5]};
    for (std::size_t i = 0; i + 1 < row[3].size(); i += 2) {
      vector.parameters.key += static_cast<char>(std::stoi(row[3].substr(i, 2), nullptr, 16));
    }
    if (vector.bit_count / 8 >= least_bytes && vector.bit_count / 8 <= most_bytes) vectors.push_back(vector);
  }
  return vectors;
}

constexpr std::uint64_t kShortVectorBytes = 1 << 20;
constexpr std::uint64_t kMediumVectorBytes = 25 << 20;

class Md6Vectors : public testing::BackendTest {
 protected:
  void expect_all(const std::vector<Vector>& vectors, GpuKernel kernel = GpuKernel::automatic) const {
    ASSERT_FALSE(vectors.empty());
    std::string bytes;
    for (Vector vector : vectors) {
      if (bytes.size() <= vector.bit_count / 8) bytes = test_pattern(vector.bit_count / 8 + 1);
      vector.parameters.gpu_kernel = kernel;
      Execution where = execution();
      where.threads = testing::full_run() ? 0 : where.threads;
      EXPECT_EQ(hash(Message::of_bits(bytes.data(), vector.bit_count), vector.parameters, where).hex(), vector.hex)
          << name(vector.parameters) << ", " << vector.bit_count << " bits";
    }
    RecordProperty("rows", static_cast<int>(vectors.size()));
  }
};
TERCET_TEST_ALL_BACKENDS(Md6Vectors);

TEST_P(Md6Vectors, ExamplesOfTheReport) {
  const auto hex = [&](std::string_view spelled, const Parameters& parameters) {
    return hash_spelled(spelled_subject(spelled).value(), parameters, execution()).hex();
  };
  EXPECT_EQ(hex("-M", {}), "bca38b24a804aa37d821d31af00f5598230122c5bbfc4c4ad5ed40e4258f04ca");
  EXPECT_EQ(hex("-Mabc", {}), "230637d4e6845cf0d092b558e87625f03881dd53a7439da34cf3b94ed0d8b2c5");
  EXPECT_EQ(hex("-Mabc", {.digest_bits = 5}), "60");
  EXPECT_EQ(hex("-Mabc", {.digest_bits = 13}), "7928");
  EXPECT_EQ(hex("-Mabc", {.rounds = 5}), "8854c14dc284f840ed71ad7ba542855ce189633e48c797a55121a746be48cec8");
  EXPECT_EQ(hex("-B600", {.digest_bits = 224, .rounds = 5, .key = "abcde12345"}),
            "894cf0598ad3288ed4bb5ac5df23eba0ac388a11b7ed2e3dd5ec5131");
  EXPECT_EQ(hex("-B800", {.levels = 0}), "4e78ab5ec8926a3db0dcfa09ed48de6c33a7399e70f01ebfc02abb52767594e2");
}

TEST_P(Md6Vectors, Selftest) { EXPECT_NO_THROW(selftest(execution())); }

TEST_P(Md6Vectors, ShortRows) {
  TERCET_SKIP_WITHOUT_SHARED();
  const std::vector<Vector> vectors = read_vectors(0, kShortVectorBytes);
  ASSERT_GT(vectors.size(), 300);
  expect_all(vectors);
}

class Md6KernelVectors : public Md6Vectors {};
TERCET_TEST_BACKENDS(Md6KernelVectors, gpu_backends);

TEST_P(Md6KernelVectors, ShortRowsWithEachKernelForced) {
  TERCET_SKIP_WITHOUT_SHARED();
  if (!device().is_gpu && !testing::full_run()) GTEST_SKIP() << "slow without a GPU: set TERCET_FULL=1";
  const std::vector<Vector> vectors = read_vectors(0, kShortVectorBytes);
  expect_all(vectors, GpuKernel::wide);
  expect_all(vectors, GpuKernel::cooperative);
}

TEST_P(Md6Vectors, MediumRows) {
  TERCET_SKIP_WITHOUT_SHARED();
  if (device().backend == Backend::reference && !testing::full_run()) GTEST_SKIP() << "slow: set TERCET_FULL=1";
  expect_all(read_vectors(kShortVectorBytes + 1, kMediumVectorBytes));
}

TEST_P(Md6Vectors, LargeRows) {
  TERCET_SKIP_WITHOUT_SHARED();
  TERCET_SKIP_UNLESS_FULL();
  const std::vector<Vector> vectors = read_vectors(kMediumVectorBytes + 1, UINT64_MAX);
  ASSERT_EQ(vectors.size(), 8);
  expect_all(vectors);
}

TEST(Md6Oracle, MatchesTheReferenceLibrary) {
  TERCET_SKIP_WITHOUT_SHARED();
  const std::string bytes = test_pattern(kShortVectorBytes + 1);
  for (const Vector& vector : read_vectors(0, kShortVectorBytes)) {
    EXPECT_EQ(reference::hash_hex(Message::of_bits(bytes.data(), vector.bit_count), vector.parameters), vector.hex);
  }
}

TEST(Md6Parameters, NamesAndDefaultRounds) {
  EXPECT_EQ(name({}), "MD6-256");
  EXPECT_EQ(name({.rounds = 104}), "MD6-256");
  EXPECT_EQ(name({512, 2, 192, std::string(33, 'k')}), "MD6-512-k33-L2-r192");
  EXPECT_EQ(round_count({.digest_bits = 128}), 72);
  EXPECT_EQ(round_count({.digest_bits = 128, .key = "k"}), 80);
  EXPECT_EQ(round_count({.rounds = 0, .key = "k"}), 0);
}

TEST(Md6Parameters, OutOfRangeIsAUsageError) {
  for (const Parameters& bad : std::vector<Parameters>{{.digest_bits = 0},
                                                       {.digest_bits = 513},
                                                       {.levels = -1},
                                                       {.levels = 65},
                                                       {.rounds = -1},
                                                       {.rounds = 256},
                                                       {.key = std::string(65, 'k')}}) {
    EXPECT_THROW(hash("abc", bad), UsageError);
    EXPECT_THROW(Hasher{bad}, UsageError);
    EXPECT_THROW(hash_batch({}, bad), UsageError);
    EXPECT_THROW(hash_file("missing", bad), UsageError);
  }
}

}  // namespace
}  // namespace tercet::md6
