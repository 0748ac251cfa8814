#include "runtime/pool.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "runtime/background.hpp"
#include "runtime/pool/late_gpus.hpp"
#include "runtime/pool/remote_workers.hpp"

namespace tercet {
namespace {

using namespace std::chrono_literals;

// Lets a lone worker run on the calling thread, which attends to the task between its ranges.
class InlineQueue final : public WorkQueue {
 public:
  InlineQueue(Scheduler& scheduler, std::function<bool()> goes_on)
      : scheduler_(scheduler), goes_on_(std::move(goes_on)) {}

  std::optional<PieceRange> exchange(std::size_t slot, const Grain& grain, std::optional<Finished> finished) override {
    if (finished) scheduler_.hand_in(slot, std::move(*finished));
    try {
      return goes_on_() ? scheduler_.try_take(slot, grain) : std::nullopt;
    } catch (...) {
      callers_error = std::current_exception();
      return std::nullopt;
    }
  }
  void fail(std::size_t slot, const std::exception_ptr& error) override { scheduler_.fail(slot, error); }
  [[nodiscard]] std::stop_token stop_token() const override { return scheduler_.stop_token(); }

  std::exception_ptr callers_error;

 private:
  Scheduler& scheduler_;
  std::function<bool()> goes_on_;
};

}  // namespace

class WorkerPool::State {
 public:
  State(Execution execution, PoolPlan plan) : execution_(std::move(execution)), plan_(std::move(plan)) {
    const StopScope scope(execution_.stop);
    const DeviceChoice::Mode mode = DeviceChoice(execution_.device).mode();
    const bool has_ranks = RemoteWorkers::can_join(plan_);
    const bool adds_gpus_late =
        mode == DeviceChoice::Mode::automatic || (mode == DeviceChoice::Mode::all && !has_ranks);
    Execution at_first = execution_;
    if (adds_gpus_late) at_first.device = "cpu";
    std::vector<Device> devices = select_devices(at_first);
    if (has_ranks) set_up_ranks(at_first, devices);
    local_ = make_local_workers(devices, plan_.make_workers, execution_);
    if (adds_gpus_late) late_.emplace(mode, execution_, plan_, local_);
    ranks_lack_gpus_ = adds_gpus_late && has_ranks;
  }

  Outcome run(std::string_view task, PieceRange pieces, const Combiner& combine) {
    if (late_) late_->begin_task();
    std::optional<Outcome> outcome;
    while (!outcome) outcome = Pass(*this, task, pieces, combine).run();
    if (late_) late_->end_task();
    return *outcome;
  }

 private:
  friend WorkerPool;

  // A task, or as much of it as runs before the workers have to be set up anew.
  class Pass {
   public:
    Pass(State& pool, std::string_view task, PieceRange& pieces, const Combiner& combine)
        : pool_(pool),
          task_(task),
          pieces_(pieces),
          combine_(combine),
          remote_(pool.remote_ && pool.remote_->are_available() ? pool.remote_.get() : nullptr),
          scheduler_(pieces) {}

    // Nothing if another pass has to follow.
    std::optional<Outcome> run() {
      std::exception_ptr callers_error;
      try {
        const std::stop_callback on_stop(pool_.execution_.stop, [&] { scheduler_.close(); });
        work();
      } catch (...) {
        callers_error = std::current_exception();
      }
      scheduler_.close();
      if (remote_ != nullptr) remote_->end();
      threads_.clear();
      if (callers_error) std::rethrow_exception(callers_error);
      pieces_ = scheduler_.rest();
      if (ended_) return Outcome::ended;
      if (workers_error_) return after_failure();
      if (pieces_.size() == 0) return Outcome::finished;
      if (pool_.execution_.stop.stop_requested()) return Outcome::cancelled;
      pool_.give_ranks_their_gpus();
      return std::nullopt;
    }

   private:
    void work() {
      // All are known to the scheduler before one can fail.
      std::vector<std::pair<DeviceWorkers*, std::size_t>> starting;
      for (DeviceWorkers& device : pool_.local_) {
        if (device.state.is_working()) starting.emplace_back(&device, scheduler_.add_device(device.state));
      }
      if (remote_ != nullptr) {
        remote_->begin(task_, scheduler_);
      } else if (starting.size() == 1 && starting[0].first->size() == 1) {
        InlineQueue queue(scheduler_, [&] { return attend(0us) && joining_.empty(); });
        starting[0].first->work(0, 0, task_, queue);
        if (queue.callers_error) std::rethrow_exception(queue.callers_error);
        if (joining_.empty()) return static_cast<void>(attend(0us));
      } else if (starting.empty()) {
        throw DeviceError("every device of this process has failed");
      }
      for (const auto& [device, slot] : starting) device->start(slot, task_, scheduler_, threads_);
      do {
        for (DeviceWorkers* device : std::exchange(joining_, {})) {
          device->start(scheduler_.add_device(device->state), task_, scheduler_, threads_);
        }
      } while (attend(patience()));
    }

    // MPI has no wait that a local worker could interrupt, so rank 0 polls.
    std::chrono::microseconds patience() {
      if (remote_ != nullptr) return remote_->relay(scheduler_) ? 0us : 200us;
      return pool_.late_ && pool_.late_->is_undecided() ? 4ms : 1000ms;
    }

    // Passes the scheduler's news to the combiner and the message callback, and says whether the pass goes on.
    bool attend(std::chrono::microseconds patience) {
      const Scheduler::News news = scheduler_.collect(patience);
      for (const std::string& warning : news.warnings) pool_.execution_.say(Severity::warning, warning);
      for (const Scheduler::Entry& entry : news.results) {
        ended_ = ended_ || !combine_({entry.pieces, entry.bytes, entry.device->label});
      }
      workers_error_ = news.error;
      if (news.over || ended_ || news.error) return false;
      if (!pool_.late_) return true;
      for (DeviceWorkers* device : pool_.late_->review(scheduler_, task_)) joining_.push_back(device);
      return !(remote_ != nullptr && pool_.ranks_lack_gpus_ && pool_.late_->favours_gpus());
    }

    std::nullopt_t after_failure() {
      try {
        std::rethrow_exception(workers_error_);
      } catch (const DeviceError& error) {
        if (!pool_.late_ || !pool_.late_->fall_back(error)) throw;
      } catch (const UsageError&) {
        if (!pool_.late_ || !pool_.late_->replace_cpu(task_)) throw;
      }
      return std::nullopt;
    }

    State& pool_;
    std::string_view task_;
    PieceRange& pieces_;
    const Combiner& combine_;
    RemoteWorkers* remote_;
    Scheduler scheduler_;
    std::vector<std::jthread> threads_;
    std::vector<DeviceWorkers*> joining_;
    std::exception_ptr workers_error_;
    bool ended_ = false;
  };

  void give_ranks_their_gpus() {
    ranks_lack_gpus_ = false;
    std::vector<Device> own;
    set_up_ranks(execution_, own);
  }

  // Of a second set-up, only what is new is told.
  void set_up_ranks(Execution execution, std::vector<Device>& own_devices) {
    execution.on_message = [this](Severity severity, std::string_view text) {
      if (told_of_ranks_.emplace(text).second) execution_.say(severity, text);
    };
    remote_.reset();
    remote_ = std::make_unique<RemoteWorkers>(execution, plan_.remote, own_devices);
  }

  Execution execution_;
  PoolPlan plan_;  // kept, since it may own what the workers refer to
  LocalWorkers local_;
  std::unique_ptr<RemoteWorkers> remote_;
  std::set<std::string> told_of_ranks_;
  bool ranks_lack_gpus_ = false;
  std::optional<LateGpus> late_;
};

WorkerPool::WorkerPool(const Execution& execution, const PoolPlan& plan)
    : state_(std::make_unique<State>(execution, plan)) {}

WorkerPool::~WorkerPool() = default;

std::vector<Device> WorkerPool::devices() const {
  std::vector<Device> found;
  for (const DeviceWorkers& workers : state_->local_) {
    if (!workers.state.standing_by) found.push_back(workers.device());
  }
  return found;
}

std::string WorkerPool::description() const {
  const std::string own = device_ids(devices());
  return state_->remote_ ? fmt::format("{} on {} ranks", own, state_->remote_->rank_count()) : own;
}

Outcome WorkerPool::run(std::string_view task, PieceRange pieces, const Combiner& combine) {
  return pieces.end <= pieces.first ? Outcome::finished : state_->run(task, pieces, combine);
}

}  // namespace tercet
