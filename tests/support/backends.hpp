// Runs one suite over every back end and SIMD target:
//
//   class Md6Vectors : public tercet::testing::BackendTest {};
//   TERCET_TEST_ALL_BACKENDS(Md6Vectors);
//   TEST_P(Md6Vectors, Match) { ... execution() ... }
//
// Tests are named Every/Md6Vectors.Match/cpu_avx2. A back end that the machine lacks is skipped.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tercet/device.hpp"

namespace tercet::testing {

/// "reference", "cpu_portable", "cpu_avx2", "cpu_avx512" (or "cpu_neon"), "cuda", "opencl"
std::vector<std::string> all_backends();
std::vector<std::string> cpu_backends();
std::vector<std::string> gpu_backends();
/// All but the reference.
std::vector<std::string> tuned_backends();

class BackendTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] const Device& device() const { return device_; }
  /// Names the device, with two threads.
  [[nodiscard]] Execution execution() const;

 private:
  Device device_;
};

/// Whether TERCET_FULL=1 asks for the slow validations.
bool full_run();

}  // namespace tercet::testing

#define TERCET_TEST_BACKENDS(suite, backends)                                                \
  INSTANTIATE_TEST_SUITE_P(Every, suite, ::testing::ValuesIn(::tercet::testing::backends()), \
                           [](const auto& instance) { return instance.param; })
#define TERCET_TEST_ALL_BACKENDS(suite) TERCET_TEST_BACKENDS(suite, all_backends)

#define TERCET_SKIP_UNLESS_FULL() \
  if (!::tercet::testing::full_run()) GTEST_SKIP() << "slow: set TERCET_FULL=1"
