#include "runtime/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/text.hpp"

namespace tercet {
namespace {

// Version 2 has "QUOTA PERIOD" in one file, with "max" for none; version 1 has two files, and -1.
std::optional<int> quota_in(const std::filesystem::path& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(static_cast<int>(std::ceil(quota / period))) : std::nullopt;
}

// Starts up to so many threads at once, and ends them again.
int count_startable(int most) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 4 << 20);   // as oneTBB's
  pthread_attr_setguardsize(&attributes, 64 << 20);  // for the address space that malloc gives each thread
  std::mutex gate;
  const auto wait_at_gate = [](void* own) -> void* {
    const std::scoped_lock passing(*static_cast<std::mutex*>(own));
    return nullptr;
  };
  std::vector<pthread_t> started;
  started.reserve(most);
  {
    const std::scoped_lock closed(gate);
    for (pthread_t thread{};
         std::ssize(started) < most && pthread_create(&thread, &attributes, wait_at_gate, &gate) == 0;) {
      started.push_back(thread);
    }
  }
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return static_cast<int>(started.size());
}

}  // namespace

std::optional<int> cgroup_cores(const std::filesystem::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = split(line, ':');  // number, controllers, path
    if (fields.size() < 3 || (!fields[1].empty() && std::ranges::count(split(fields[1], ','), "cpu") == 0)) continue;
    // A container may see its own group mounted as the top, under whatever path.
    for (std::filesystem::path group(fields[2].data());; group = group.parent_path()) {
      const std::optional<int> cores = quota_in(root / "sys/fs/cgroup" / fields[1] / group.relative_path());
      if (cores && (!least || *cores < *least)) least = cores;
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

int usable_threads() {
  static const std::optional<int> quota = cgroup_cores();
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  return std::min(cores, quota.value_or(cores));
}

int obtainable_threads(int wanted) {
  constexpr int kSpare = 4;  // for signals, drivers and builds
  static std::mutex mutex;
  static int proven = 1;  // oneTBB keeps its threads
  static bool at_limit = false;
  const std::scoped_lock lock(mutex);
  if (wanted > proven && !at_limit) {
    const int startable = count_startable(wanted + kSpare);
    at_limit = startable < wanted + kSpare;
    // Near a limit, the job's own memory and other processes need their share.
    proven = at_limit ? std::clamp(startable / 2, proven, wanted) : wanted;
  }
  return std::min(wanted, proven);
}

}  // namespace tercet
