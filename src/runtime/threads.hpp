// How many threads this process may have, and can get.
#pragma once

#include <filesystem>
#include <optional>

namespace tercet {

/// The hardware threads that its affinity mask and its cgroups' quotas allow.
int usable_threads();

/// The least CPU quota, in whole cores, of the cgroups that `root`/proc/self/cgroup names and of their ancestors.
std::optional<int> cgroup_cores(const std::filesystem::path& root = "/");

/// `wanted`, or fewer if limits on processes or address space would stop so many. oneTBB aborts when it cannot start
/// a thread, so ask before giving it a count.
int obtainable_threads(int wanted);

}  // namespace tercet
