// Measures what rank 0 spends on handing out a range of pieces and taking its result:
//
//   mpirun -n 16 build/pool_messages
//
// The workers of the other ranks do nothing, so rank 0 is the limit.
#include <fmt/core.h>

#include <cstdio>
#include <ctime>

#include "runtime/clock.hpp"
#include "runtime/cluster.hpp"

namespace {

using namespace tercet;

class IdleWorker final : public Worker {
 public:
  Grain begin(std::string_view /*task*/) override { return {}; }
  Bytes run(PieceRange /*pieces*/, const std::stop_token& /*stop*/) override { return Bytes(kResultBytes, 'x'); }

 private:
  static constexpr std::size_t kResultBytes = 1024;
};

// Retires at once, so that rank 0's own threads stay out of the measurement.
class AbsentWorker final : public Worker {
 public:
  Grain begin(std::string_view /*task*/) override { throw DeviceError("rank 0 only hands out pieces"); }
  Bytes run(PieceRange /*pieces*/, const std::stop_token& /*stop*/) override { return {}; }
};

template <class Kind>
Workers make(const Device& /*device*/, int threads) {
  Workers workers;
  for (int i = 0; i < threads; ++i) workers.push_back(std::make_unique<Kind>());
  return workers;
}

void measure(int threads) {
  WorkerPool pool({.device = "cpu", .threads = threads},
                  {.make_workers = make<AbsentWorker>, .remote = {.kind = "idle"}});
  double ranges = 0;
  const Stopwatch watch;
  const std::clock_t start = std::clock();
  pool.run("", {}, [&](const PieceResult& /*result*/) {
    ++ranges;
    return watch.seconds() < 1;
  });
  const double processor_seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  fmt::print("{}, {} workers each: {:.0f} ranges/s, {:.1f} us of rank 0's processor time a range\n", pool.description(),
             threads, ranges / watch.seconds(), 1e6 * processor_seconds / ranges);
}

}  // namespace

int main() try {
  const std::unique_ptr<Cluster> cluster =
      Cluster::join({}, [](std::string_view text) { fmt::print(stderr, "{}\n", text); });
  if (!cluster) throw UsageError("run it under mpirun, with two ranks or more");
  if (cluster->rank() == 0) {
    for (const int threads : {1, 16}) measure(threads);
  } else {
    cluster->serve({{"idle", [](std::string_view /*setup*/) { return WorkerFactory(make<IdleWorker>); }}});
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
