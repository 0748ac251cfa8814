#include "runtime/gpu_trial.hpp"

#include <fmt/core.h>

#include "runtime/background.hpp"

namespace tercet {
namespace {

// A clear lead shows within some batches; a narrow one takes longer to tell from noise.
constexpr double kClearRatio = 1.5;
constexpr double kClearSeconds = 0.005;
constexpr double kLeastRatio = 1.1;
constexpr double kLongestSeconds = 0.25;

// Of the time that is left: the card has all to do again, and has no specialised kernel at first.
constexpr double kShareSaved = 0.75;

class SharedWorker final : public Worker {
 public:
  explicit SharedWorker(std::shared_ptr<Worker> worker) : worker_(std::move(worker)) {}

  Grain begin(std::string_view task) override { return worker_->begin(task); }
  Bytes run(PieceRange pieces, const std::stop_token& stop) override { return worker_->run(pieces, stop); }

 private:
  std::shared_ptr<Worker> worker_;
};

// For one pool after another, on one device.
WorkerFactory made_once(WorkerFactory make) {
  return [make = std::move(make), made = std::make_shared<Workers>()](const Device& device, int threads) {
    if (made->empty()) *made = make(device, threads);
    Workers shares;
    for (const auto& worker : *made)
      shares.push_back(std::make_unique<SharedWorker>(std::shared_ptr<Worker>(made, worker.get())));
    return shares;
  };
}

}  // namespace

GpuTrial::GpuTrial(Execution execution, FactoryOnCard gpu_workers, std::stop_source cpu_stop)
    : execution_(std::move(execution)), gpu_workers_(std::move(gpu_workers)), cpu_stop_(std::move(cpu_stop)) {}

void GpuTrial::begin_task(Bytes task, double first_pieces) {
  {
    const std::scoped_lock lock(mutex_);
    if (starter_ && task == cpu_.task) return;
    cpu_ = {.task = std::move(task),
            .first_pieces = first_pieces,
            .seconds_left = starter_ ? cpu_.seconds_left : std::nullopt};
  }
  if (starter_) return;
  since_start_.restart();
  starter_.emplace(DeviceChoice::Mode::automatic, execution_.threads, std::bind_front(&GpuTrial::time_card, this),
                   [this] { return gpu_start_pays(since_start_.seconds(), cpu_work().seconds_left); });
}

void GpuTrial::note_pace(double pieces_per_second, double seconds_left) {
  const std::scoped_lock lock(mutex_);
  cpu_.pace = pieces_per_second;
  cpu_.seconds_left = seconds_left * kShareSaved;
}

GpuTrial::CpuWork GpuTrial::cpu_work() {
  const std::scoped_lock lock(mutex_);
  return cpu_;
}

void GpuTrial::time_card(const Device& card, const Execution& on_card) {
  const PoolPlan plan{.make_workers = made_once(gpu_workers_(on_card))};
  WorkerPool pool({.device = on_card.device, .threads = on_card.threads, .stop = on_card.stop}, plan);
  for (;;) {
    const bool was_building = has_background_work();  // a faster kernel may be on its way
    CpuWork cpu = cpu_work();
    std::optional<Stopwatch> watch;  // from the first result, which bears the set-up
    double pieces = 0;
    int results = 0;
    double ratio = 0;
    const Outcome outcome = pool.run(Bytes(cpu.task), {}, [&](const PieceResult& result) {
      if (results++ == 0) return watch.emplace(), true;
      if (CpuWork latest = cpu_work(); latest.task == cpu.task) cpu = std::move(latest);
      pieces += static_cast<double>(result.pieces.size());
      const double seconds = watch->seconds();
      ratio = pieces / seconds / (cpu.pace > 0 ? cpu.pace : cpu.first_pieces / cpu.since_begin.seconds());
      const bool is_long_enough = results > 2 && seconds > (ratio > kClearRatio ? kClearSeconds : kLongestSeconds);
      if (is_long_enough && ratio > kLeastRatio) {
        winner_ = card;
        speed_ratio_ = ratio;
        winners_workers_ = plan.make_workers;
        gpu_won_ = true;
        cpu_stop_.request_stop();
      }
      return !is_long_enough;
    });
    if (outcome == Outcome::cancelled || gpu_won_) return;
    if (cpu.pace > 0 && !was_building && !has_background_work()) {
      on_card.say(Severity::detail, fmt::format("{} stays out: its pace is {:.2g} times the CPU's", card.id, ratio));
      return;
    }
  }
}

GpuTrial::Verdict GpuTrial::poll() {
  const bool is_over = starter_ && starter_->poll(execution_);
  if (gpu_won_) return Verdict::gpu;
  return is_over ? Verdict::cpu : Verdict::open;
}

}  // namespace tercet
