#include "runtime/pool.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace tercet {
namespace {

using Hook = std::function<void(const Device&, PieceRange, const std::stop_token&)>;

// Gives the sum of its piece numbers.
class SummingWorker final : public Worker {
 public:
  SummingWorker(Device device, Hook hook, Grain grain, std::size_t padding)
      : device_(std::move(device)), hook_(std::move(hook)), grain_(grain), padding_(padding) {}

  Grain begin(std::string_view /*task*/) override { return grain_; }
  Bytes run(PieceRange pieces, const std::stop_token& stop) override {
    if (hook_) hook_(device_, pieces, stop);
    const std::uint64_t sum = stop.stop_requested() ? 0 : (pieces.first + pieces.end - 1) * pieces.size() / 2;
    return pack(sum) + Bytes(padding_, 'x');
  }

 private:
  Device device_;
  Hook hook_;
  Grain grain_;
  std::size_t padding_;
};

PoolPlan summing_plan(const Hook& hook = {}, Grain grain = {3, 30}, std::size_t padding = 0) {
  return {.make_workers = [=](const Device& device, int threads) {
    Workers workers;
    for (int i = 0; i < threads; ++i) workers.push_back(std::make_unique<SummingWorker>(device, hook, grain, padding));
    return workers;
  }};
}

// Checks that results come whole, in order, and on the calling thread.
struct Tally {
  std::uint64_t next = 0;
  std::uint64_t enough = PieceRange().end;
  std::thread::id caller = std::this_thread::get_id();

  bool operator()(const PieceResult& result) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(result.pieces.first, next);
    EXPECT_EQ(Unpacker(result.bytes).next<std::uint64_t>(), (next + result.pieces.end - 1) * result.pieces.size() / 2);
    next = result.pieces.end;
    return next < enough;
  }
};

class PoolThreads : public ::testing::TestWithParam<int> {
 protected:
  static Execution on_cpu() { return {.device = "cpu", .threads = GetParam()}; }
};
INSTANTIATE_TEST_SUITE_P(Counts, PoolThreads, ::testing::Values(1, 2, 7));

TEST_P(PoolThreads, CombinesEveryPieceInOrderTaskAfterTask) {
  WorkerPool pool(on_cpu(), summing_plan());
  for (const std::uint64_t end : {5, 6, 7, 100, 10007}) {
    Tally tally{.next = 5};
    EXPECT_EQ(pool.run("", {5, end}, std::ref(tally)), Outcome::finished);
    EXPECT_EQ(tally.next, end);
  }
}

TEST_P(PoolThreads, RangesFollowTheGrain) {
  std::atomic<std::uint64_t> longest = 0;
  const Hook hook = [&](const Device&, PieceRange pieces, const std::stop_token&) {
    EXPECT_TRUE(pieces.size() % 4 == 0 && pieces.size() <= 42);
    if (pieces.size() == 40) longest = 40;
  };
  WorkerPool(on_cpu(), summing_plan(hook, {4, 42, 100})).run("", {0, 40000}, Tally());
  EXPECT_EQ(longest, 40);
}

TEST_P(PoolThreads, TheCombinerEndsAnEndlessTask) {
  Tally tally{.enough = 1000};
  EXPECT_EQ(WorkerPool(on_cpu(), summing_plan()).run("", {}, std::ref(tally)), Outcome::ended);
  EXPECT_LT(tally.next, 1030);
}

TEST_P(PoolThreads, AStopDiscardsResultsThatItCutShort) {
  std::stop_source source;
  Execution execution = on_cpu();
  execution.stop = source.get_token();
  const Hook hook = [&](const Device&, PieceRange pieces, const std::stop_token&) {
    if (pieces.end > 500) source.request_stop();
  };
  Tally tally;
  EXPECT_EQ(WorkerPool(execution, summing_plan(hook)).run("", {}, std::ref(tally)), Outcome::cancelled);
  EXPECT_LE(tally.next, 500);
}

TEST_P(PoolThreads, ExceptionsReachTheCallerAndThePoolGoesOn) {
  const Hook hook = [](const Device&, PieceRange pieces, const std::stop_token&) {
    if (pieces.first >= 2000) throw DeviceError("broken");
    if (pieces.first >= 1000) throw InputError("unreadable");
  };
  WorkerPool pool(on_cpu(), summing_plan(hook));
  EXPECT_THROW(pool.run("", {0, 1500}, Tally()), InputError);
  EXPECT_THROW(pool.run("", {2000, 3000}, Tally()), DeviceError);
  EXPECT_THROW(pool.run("", {0, 500}, [](const PieceResult&) -> bool { throw UsageError("no"); }), UsageError);
  EXPECT_EQ(pool.run("", {0, 500}, Tally()), Outcome::finished);
}

TEST(WorkerPool, AFailedDeviceGivesItsPiecesBack) {
  std::atomic<bool> has_failed = false;
  const Hook hook = [&](const Device& device, PieceRange, const std::stop_token&) {
    if (device.backend == Backend::reference) {
      has_failed = true;
      throw DeviceError("fell off the bus");
    }
    while (!has_failed) std::this_thread::yield();
  };
  std::vector<std::string> warnings;
  Execution execution{.device = "reference,cpu", .threads = 2};
  execution.on_message = [&](Severity severity, std::string_view text) {
    if (severity == Severity::warning) warnings.emplace_back(text);
  };
  WorkerPool pool(execution, summing_plan(hook));
  for (int task = 0; task < 2; ++task) {
    Tally tally;
    EXPECT_EQ(pool.run("", {0, 3000}, std::ref(tally)), Outcome::finished);
    EXPECT_EQ(tally.next, 3000);
  }
  EXPECT_EQ(warnings,
            std::vector<std::string>{"reference failed, and the other devices take over its work: fell off the bus"});
}

TEST(WorkerPool, NoRangeIsRedoneWhileAFailedDeviceMayStillWriteIt) {
  std::atomic<int> arrivals = 0;
  std::atomic<std::int64_t> being_written = -1;
  const Hook hook = [&](const Device& device, PieceRange pieces, const std::stop_token&) {
    if (device.backend == Backend::cpu) {
      while (arrivals < 2) std::this_thread::yield();
      EXPECT_NE(pieces.first, being_written);
    } else if (++arrivals == 1) {
      being_written = pieces.first;
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      being_written = -1;
    } else {
      throw DeviceError("fell off the bus");
    }
  };
  // A device that runs kernels has a thread for each worker.
  if (devices().back().backend != Backend::opencl) GTEST_SKIP() << "no OpenCL device";
  WorkerPool pool({.device = "opencl,cpu", .threads = 2}, summing_plan(hook));
  EXPECT_EQ(pool.run("", {0, 300}, Tally()), Outcome::finished);
}

TEST(WorkerPool, HoldsWorkersBackBehindASlowPiece) {
  std::atomic<std::uint64_t> started = 0;
  std::uint64_t started_meanwhile = 0;
  const Hook hook = [&](const Device&, PieceRange pieces, const std::stop_token&) {
    ++started;
    if (pieces.first != 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    started_meanwhile = started;
  };
  WorkerPool({.device = "cpu", .threads = 2}, summing_plan(hook, {1, 1}, 1 << 20)).run("", {0, 60}, Tally());
  EXPECT_LE(started_meanwhile, 18);
}

}  // namespace
}  // namespace tercet
