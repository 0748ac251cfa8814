#include "runtime/pool/late_gpus.hpp"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "runtime/background.hpp"

namespace tercet {
namespace {

// No GPU speeds up a task that is shorter than some launches, nor a pool that is shorter than its joining.
constexpr double kLeastTaskSeconds = 0.002;
constexpr double kLeastPoolSeconds = 0.05;
// Past this, the CPU's cores are better left to feed the GPU, or to the user.
constexpr double kGpuAloneRatio = 2;
// Below this, a GPU gives less than its host threads and its late last range take.
constexpr double kCpuAloneRatio = 0.1;
constexpr double kTrialSeconds = 0.3;

// What earlier pools of this process have spent with no GPU: many large files are one long job.
std::atomic<double> spent_by_earlier_pools = 0;

}  // namespace

LateGpus::LateGpus(DeviceChoice::Mode mode, const Execution& execution, const PoolPlan& plan, LocalWorkers& local)
    : mode_(mode), execution_(execution), plan_(plan), local_(local) {}

LateGpus::~LateGpus() {
  if (spent_ > kLeastPoolSeconds && (!plan_.gpu_could_help || plan_.gpu_could_help())) spent_by_earlier_pools += spent_;
}

void LateGpus::begin_task() {
  in_task_.restart();
  joined_in_task_ = false;
}

void LateGpus::end_task() {
  if (const double seconds = in_task_.seconds(); seconds > kLeastTaskSeconds) spent_ += seconds;
}

void LateGpus::start(std::string_view task) {
  has_started_ = true;
  starter_.emplace(mode_, execution_.threads, [this, own = Bytes(task)](const Device& card, const Execution& on_card) {
    DeviceWorkers workers(card, plan_.make_workers, on_card);
    if (workers.size() == 0) return;
    workers.prepare(own);
    const std::scoped_lock lock(mutex_);
    ready_.push_back(std::move(workers));
  });
}

std::vector<DeviceWorkers*> LateGpus::take_ready() {
  const bool over = starter_->poll(execution_);
  std::vector<DeviceWorkers*> joining;
  {
    const std::scoped_lock lock(mutex_);
    for (; !ready_.empty(); ready_.pop_front()) joining.push_back(&local_.emplace_back(std::move(ready_.front())));
  }
  for (const DeviceWorkers* gpu : joining) announce_device(execution_, gpu->device());
  if (over) starter_.reset();
  if (over && local_.size() == 1) favours_gpus_ = true;
  return joining;
}

std::vector<DeviceWorkers*> LateGpus::review(Scheduler& scheduler, std::string_view task) {
  if (mode_ == DeviceChoice::Mode::all) {
    if (!has_started_) start(task);
    return starter_ ? take_ready() : std::vector<DeviceWorkers*>();
  }

  const double now = spent_ + in_task_.seconds();
  std::vector<DeviceWorkers*> joining;
  if (starter_) joining = take_ready();
  DeviceWorkers* const gpu = local_.size() > 1 ? &local_.back() : nullptr;
  const DeviceState gpu_state = gpu != nullptr ? scheduler.read(gpu->state) : DeviceState{.failed = true};
  if (joining.empty() && gpu_state.is_working()) compare(scheduler, *gpu);

  const bool may_rejoin = gpu_state.standing_by && !gpu_state.failed && !joined_in_task_;
  if ((!has_started_ || may_rejoin) && (!plan_.gpu_could_help || plan_.gpu_could_help())) {
    const double pace = scheduler.read(local_.front().state).pieces_per_second();
    const std::optional<double> left =
        pace > 0 ? std::optional(static_cast<double>(scheduler.rest().size()) / pace) : std::nullopt;
    if (may_rejoin) {  // it may have lost on tasks too small for it
      if (left > 10 * kTrialSeconds) joining = {gpu};
    } else if (gpu_start_pays(now + (left > kLeastPoolSeconds ? spent_by_earlier_pools.load() : 0), left)) {
      start(task);
    }
  }
  if (!joining.empty()) {
    joined_at_ = now;
    joined_in_task_ = true;
  }
  return joining;
}

void LateGpus::compare(Scheduler& scheduler, DeviceWorkers& gpu) {
  DeviceWorkers& cpu = local_.front();
  const DeviceState cpu_state = scheduler.read(cpu.state);
  if (!cpu_state.is_working() || cpu_state.pieces_per_second() == 0) return;
  const double gpu_pace = scheduler.read(gpu.state).pieces_per_second();
  const double cpu_pace = cpu_state.pieces_per_second();
  const auto let_stand_by = [&](DeviceWorkers& slower) {
    scheduler.stand_by(slower.state);
    execution_.say(Severity::detail, fmt::format("{} stands by: the pace of {} is {:.2g} times the CPU's",
                                                 slower.device().id, gpu.device().id, gpu_pace / cpu_pace));
  };
  // A kernel that is still being built may be many times faster.
  const bool is_tried = spent_ + in_task_.seconds() > joined_at_ + kTrialSeconds && !has_background_work();
  if (gpu_pace > kGpuAloneRatio * cpu_pace) {
    let_stand_by(cpu);
    favours_gpus_ = true;
  } else if (is_tried && gpu_pace < kCpuAloneRatio * cpu_pace) {
    let_stand_by(gpu);
  } else if (is_tried && gpu_pace > cpu_pace) {
    favours_gpus_ = true;
  }
}

bool LateGpus::replace_cpu(std::string_view task) {
  if (local_.front().state.failed) return false;
  if (!has_started_) start(task);
  while (starter_ && !execution_.stop.stop_requested()) {
    take_ready();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (local_.size() == 1) return false;
  local_.front().state.failed = local_.front().state.standing_by = true;
  return true;
}

bool LateGpus::fall_back(const DeviceError& cause) {
  DeviceState& cpu = local_.front().state;
  if (!cpu.standing_by || cpu.failed) return false;
  cpu.standing_by = false;
  local_.back().state.failed = true;
  execution_.say(Severity::warning, fmt::format("{} failed, and the CPU takes over its work: {}",
                                                local_.back().device().id, cause.what()));
  return true;
}

}  // namespace tercet
