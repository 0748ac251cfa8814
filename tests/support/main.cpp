#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1", 0);  // RapidCheck would seed itself at random
  ::testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
