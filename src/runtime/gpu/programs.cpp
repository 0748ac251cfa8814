// A device's programs: embedded, from the disk cache, or compiled.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "runtime/bytes.hpp"
#include "runtime/cache.hpp"
#include "runtime/gpu/backends.hpp"

namespace tercet {
namespace {

constexpr std::string_view kKernelTopic = "kernels";
constexpr std::uint64_t kForGood = std::numeric_limits<std::uint64_t>::max();
// A specialised program takes up to some MiB on the card and on the host, and some milliseconds to load again.
constexpr std::size_t kMaxIdlePrograms = 16;

bool has_failed(const Build& build) {
  try {
    if (build.is_done()) build.wait();
    return false;
  } catch (const std::exception&) {
    return true;
  }
}

}  // namespace

std::string kernel_text(const KernelSource& source, std::string_view specialisation) {
  constexpr std::string_view kPreludeEnd = "#endif  // TERCET_PRELUDE_H\n";
  const std::size_t body = source.text.find(kPreludeEnd) + kPreludeEnd.size();
  return fmt::format("{}{}\n{}", source.text.substr(0, body), specialisation, source.text.substr(body));
}

const Program& GpuWithPrograms::load(const KernelSource& source, std::string_view specialisation) {
  return find_or_start(source, specialisation, true)->wait();
}

std::shared_ptr<Build> GpuWithPrograms::build(const KernelSource& source, std::string_view specialisation) {
  // The program goes first, then the device.
  const auto shares = std::make_shared<std::pair<std::shared_ptr<Gpu>, std::shared_ptr<Build>>>(
      shared_from_this(), find_or_start(source, specialisation, false));
  return {shares, shares->second.get()};
}

std::shared_ptr<Build> GpuWithPrograms::find_or_start(const KernelSource& source, std::string_view specialisation,
                                                      bool for_good) {
  check_not_forked();
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[{source.text.data(), std::string(specialisation)}];
  entry.last_use = for_good ? kForGood : std::max(entry.last_use, ++uses_);
  if (entry.build && !has_failed(*entry.build)) return entry.build;  // a card that was full may have room now
  std::shared_ptr<Build> started = entry.build =
      std::make_shared<Build>([self = shared_from_this(), source, text = std::string(specialisation)] {
        return self->make_program(source, text);
      });
  evict();
  return started;
}

void GpuWithPrograms::evict() {
  std::vector<std::map<Key, Entry>::iterator> idle;
  for (auto at = entries_.begin(); at != entries_.end(); ++at) {
    const Entry& entry = at->second;
    if (entry.last_use != kForGood && entry.build.use_count() == 1 && entry.build->is_done()) idle.push_back(at);
  }
  std::ranges::sort(idle, std::greater(), [](const auto& at) { return at->second.last_use; });
  for (std::size_t i = kMaxIdlePrograms; i < idle.size(); ++i) entries_.erase(idle[i]);
}

std::unique_ptr<Program> GpuWithPrograms::make_program(const KernelSource& source, std::string_view specialisation) {
  if (const std::string_view code = embedded_code(source, specialisation); !code.empty()) {
    if (std::unique_ptr<Program> program = load_binary(code)) return program;
  }
  const std::string text = kernel_text(source, specialisation);
  const std::optional<std::string> cached = cache_read(kKernelTopic, cache_key(text));
  if (std::unique_ptr<Program> program = cached ? load_binary(*cached) : nullptr) return program;
  Compiled compiled = compile(source.name, text);
  if (compiled.binary != cached) cache_write(kKernelTopic, cache_key(text), compiled.binary);
  return std::move(compiled.program);
}

bool GpuWithPrograms::is_built(const KernelSource& source, std::string_view specialisation) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find({source.text.data(), std::string(specialisation)});
    if (found != entries_.end() && found->second.build->is_done()) return !has_failed(*found->second.build);
  }
  return !embedded_code(source, specialisation).empty() ||
         cache_read(kKernelTopic, cache_key(kernel_text(source, specialisation)));
}

std::string_view GpuWithPrograms::embedded_code(const KernelSource& source, std::string_view specialisation) const {
  return device_.backend == Backend::cuda && specialisation.empty() ? source.cuda_code : std::string_view();
}

std::string GpuWithPrograms::cache_key(std::string_view text) const {
  return pack(device_.backend, device_.name, traits_.driver, text);
}

const Kernel& ProgramWithKernels::kernel(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Kernel>& kernel = kernels_[name];
  if (!kernel) kernel = make_kernel(name);
  return *kernel;
}

}  // namespace tercet
