// "auto" with workers that only sleep, so that their paces are known. Needs a GPU, or PoCL passing for one.
#include <gmock/gmock.h>

#include <atomic>
#include <map>
#include <thread>

#include "runtime/gpu.hpp"
#include "runtime/gpu_trial.hpp"
#include "runtime/pool/protocol.hpp"
#include "runtime/threads.hpp"
#include "support/data.hpp"

namespace tercet {
namespace {

using namespace std::chrono_literals;

class Auto : public ::testing::Test {
 protected:
  class Sleeper final : public Worker {
   public:
    Sleeper(Auto& test, bool on_gpu) : test_(test), on_gpu_(on_gpu) {}

    Grain begin(std::string_view task) override {
      if (!on_gpu_ && task == "for a GPU") throw UsageError("no such kernel");
      if (on_gpu_ && test_.gpu_ranges_left == 0) throw DeviceError("no machine code");
      return {.least = 1, .most = 1000, .seconds = 0.005};
    }
    Bytes run(PieceRange pieces, const std::stop_token& /*stop*/) override {
      if (on_gpu_ && --test_.gpu_ranges_left <= 0) throw DeviceError("fell off the bus");
      std::this_thread::sleep_for((on_gpu_ ? test_.gpu_piece : 1000us) * pieces.size());
      return {};
    }

   private:
    Auto& test_;
    bool on_gpu_;
  };

  void SetUp() override {
    if (!select_devices({}).front().is_gpu) GTEST_SKIP() << "no GPU";
    execution.on_message = [this](Severity /*severity*/, std::string_view text) {
      messages += std::string(text) + "\n";
    };
  }

  PoolPlan plan() {
    return {.make_workers = [this](const Device& device, int threads) {
      gpus_made += device.is_gpu ? 1 : 0;
      Workers workers(threads);
      for (auto& worker : workers) worker = std::make_unique<Sleeper>(*this, device.is_gpu);
      return workers;
    }};
  }

  // Runs a long task until this message has come, and a little longer.
  void run_until(WorkerPool& pool, const std::string& message) {
    const Stopwatch watch;
    std::uint64_t next = 0;
    int afterwards = 0;
    pool.run("", {}, [&](const PieceResult& result) {
      EXPECT_EQ(std::exchange(next, result.pieces.end), result.pieces.first);
      last_device = result.device;
      return (messages.find(message) == std::string::npos || ++afterwards < 30) && watch.seconds() < 20;
    });
    EXPECT_THAT(messages, ::testing::HasSubstr(message));
  }

  GpuTrial::Verdict verdict(double cpu_pace) {
    const std::stop_source cpu_stop;
    GpuTrial trial(execution, [this](const Execution& /*on_card*/) { return plan().make_workers; }, cpu_stop);
    trial.begin_task("", 1);
    trial.note_pace(cpu_pace, 1000);
    while (trial.poll() == GpuTrial::Verdict::open) std::this_thread::sleep_for(1ms);
    const GpuTrial::Verdict found = trial.poll();
    EXPECT_TRUE(found == GpuTrial::Verdict::gpu || !cpu_stop.stop_requested());
    return found;
  }

  Execution execution{.threads = 2};
  std::chrono::microseconds gpu_piece = 10us;
  std::atomic<int> gpu_ranges_left = 1 << 30;
  std::atomic<int> gpus_made = 0;
  std::string messages;
  std::string last_device;
};

TEST_F(Auto, AShortJobLeavesTheGpuAlone) {
  release_gpus();
  EXPECT_EQ(WorkerPool(execution, plan()).run("", {0, 30}, [](const PieceResult&) { return true; }), Outcome::finished);
  EXPECT_EQ(gpus_made, 0);
}

TEST_F(Auto, AFastGpuTakesOverFromAnyNumberOfThreads) {
  for (const int threads : {1, 2}) {
    execution.threads = threads;
    messages.clear();
    WorkerPool pool(execution, plan());
    run_until(pool, "cpu stands by");
    EXPECT_EQ(pool.description(), last_device);
    EXPECT_NE(last_device, "cpu");
  }
}

TEST_F(Auto, ASlowGpuStandsBy) {
  gpu_piece = 100ms;
  WorkerPool pool(execution, plan());
  run_until(pool, ":0 stands by");
  EXPECT_EQ(pool.description(), "cpu");
}

TEST_F(Auto, ACardThatCannotRunIsNamedWithTheCause) {
  gpu_ranges_left = 0;
  WorkerPool pool(execution, plan());
  run_until(pool, ":0: no machine code");
  EXPECT_EQ(last_device, "cpu");
}

TEST_F(Auto, TheCpuComesBackWhenTheCardFails) {
  gpu_ranges_left = 100;
  WorkerPool pool(execution, plan());
  run_until(pool, "over its work: fell off the bus");
  EXPECT_EQ(last_device, "cpu");
}

TEST_F(Auto, ATaskThatOnlyAGpuTakesWaitsForIt) {
  WorkerPool pool(execution, plan());
  EXPECT_EQ(pool.run("for a GPU", {0, 3}, [](const PieceResult& result) { return result.device != "cpu"; }),
            Outcome::finished);
}

TEST_F(Auto, ATrialGoesToTheFaster) {
  EXPECT_EQ(verdict(100), GpuTrial::Verdict::gpu);
  EXPECT_EQ(verdict(1e7), GpuTrial::Verdict::cpu);
}

TEST(Cards, EachGoesToOneOfTheRanksThatSeeIt) {
  const auto seeing = [](std::initializer_list<const char*> addresses) {
    std::vector<Device> cards;
    for (const char* address : addresses) {
      cards.push_back({.id = "cuda:" + std::to_string(cards.size()), .is_gpu = true, .bus_id = address});
    }
    return pack_cards(cards);
  };
  using Choices = std::vector<std::string>;
  EXPECT_EQ(share_out_cards({seeing({"a"}), seeing({"b"})}), (Choices{"cpu,cuda:0", "cpu,cuda:0"}));
  EXPECT_EQ(share_out_cards({seeing({"a"}), seeing({"a"})}), (Choices{"cpu,cuda:0", "cpu"}));
  EXPECT_EQ(share_out_cards({seeing({"a", "b", "c"}), seeing({"a", "b", "c"})}),
            (Choices{"cpu,cuda:0,cuda:2", "cpu,cuda:1"}));
}

TEST(Threads, TheTightestCgroupQuotaCounts) {
  const testing::TemporaryFolder root;
  for (const char* folder : {"proc/self", "sys/fs/cgroup/a/b", "sys/fs/cgroup/cpu,cpuacct"}) {
    std::filesystem::create_directories(root.path() / folder);
  }
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cores(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_cores(root.path()), 3);

  root.write("proc/self/cgroup", "5:cpuset:/a\n4:cpu,cpuacct:/docker/1234\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_cores(root.path()), 2);
}

}  // namespace
}  // namespace tercet
