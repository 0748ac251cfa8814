#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  constexpr int kSkippedStatus = 77;
  setenv("RC_PARAMS", "seed=1", 0);  // RapidCheck would seed itself at random
  ::testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  const bool none_ran = ::testing::UnitTest::GetInstance()->successful_test_count() == 0;
  return status == 0 && none_ran ? kSkippedStatus : status;
}
