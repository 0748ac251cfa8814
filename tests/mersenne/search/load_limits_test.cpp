#include "mersenne/search/load_limits.hpp"

#include <gtest/gtest.h>

#include "runtime/clock.hpp"

namespace tercet::mersenne {
namespace {

class SleepingWorker : public Worker {
 public:
  static constexpr double kSeconds = 0.02;

  Grain begin(std::string_view /*task*/) override { return {}; }
  Bytes run(PieceRange /*pieces*/, const std::stop_token& /*stop*/) override {
    sleep_unless_stopped(kSeconds, {});
    return "done";
  }
};

Workers three_sleeping_workers(const Device& /*device*/, int /*threads*/) {
  Workers workers(3);
  for (auto& worker : workers) worker = std::make_unique<SleepingWorker>();
  return workers;
}

TEST(MersenneLoadLimits, AGpuHasOneStreamWhichPausesUnlessStopped) {
  const Device card{.backend = Backend::cuda};
  EXPECT_EQ(with_limits(three_sleeping_workers, {})(card, 3).size(), 3U);
  EXPECT_EQ(with_limits(three_sleeping_workers, {.gpu_share = 0.2})(cpu_device(), 3).size(), 3U);

  const RemoteKind kind{"sleeping", [](std::string_view /*setup*/) { return WorkerFactory(three_sleeping_workers); }};
  const Workers workers = with_limits(kind).make_factory(remote_with_limits(kind, {.gpu_share = 0.2}).setup())(card, 3);
  ASSERT_EQ(workers.size(), 1U);
  const Stopwatch watch;
  EXPECT_EQ(workers[0]->run({0, 1}, {}), "done");
  EXPECT_GE(watch.seconds(), 5 * SleepingWorker::kSeconds);

  std::stop_source source;
  source.request_stop();
  EXPECT_FALSE(sleep_unless_stopped(1e6, source.get_token()));
}

}  // namespace
}  // namespace tercet::mersenne
