#include "runtime/pool.hpp"

#include <fmt/core.h>

#include "runtime/pool/local_workers.hpp"
#include "runtime/pool/remote_workers.hpp"
#include "runtime/pool/scheduler.hpp"

namespace tercet {
namespace {

using namespace std::chrono_literals;

// The calling thread's part in a task: it passes the scheduler's news to the combiner and the message callback.
class Collector {
 public:
  Collector(Scheduler& scheduler, const Execution& execution, const Combiner& combine)
      : scheduler_(scheduler), execution_(execution), combine_(combine) {}

  // Says whether the task goes on.
  bool attend(std::chrono::microseconds patience) {
    const Scheduler::News news = scheduler_.collect(patience);
    for (const std::string& warning : news.warnings) execution_.say(Severity::warning, warning);
    for (const Scheduler::Entry& entry : news.results) {
      if (!ended_ && !combine_({entry.pieces, entry.bytes, entry.post->label})) {
        ended_ = true;
        scheduler_.close();
      }
    }
    if (news.error && !ended_) std::rethrow_exception(news.error);
    return !news.over && !ended_;
  }

  [[nodiscard]] Outcome outcome() const {
    if (ended_) return Outcome::ended;
    return scheduler_.is_complete() ? Outcome::finished : Outcome::cancelled;
  }

 private:
  Scheduler& scheduler_;
  const Execution& execution_;
  const Combiner& combine_;
  bool ended_ = false;
};

// Lets a lone worker run on the calling thread, which combines between its ranges.
class InlineQueue final : public WorkQueue {
 public:
  InlineQueue(Scheduler& scheduler, Collector& collector) : scheduler_(scheduler), collector_(collector) {}

  std::optional<PieceRange> exchange(std::size_t slot, const Grain& grain, std::optional<Finished> finished) override {
    if (finished) scheduler_.hand_in(slot, std::move(*finished));
    return collector_.attend(0us) ? scheduler_.try_take(slot, grain) : std::nullopt;
  }
  void fail(std::size_t /*slot*/, const std::exception_ptr& error) override { std::rethrow_exception(error); }
  [[nodiscard]] std::stop_token stop_token() const override { return scheduler_.stop_token(); }

 private:
  Scheduler& scheduler_;
  Collector& collector_;
};

// MPI has no wait that a local worker could interrupt, so rank 0 polls.
void attend_with_ranks(Collector& collector, Scheduler& scheduler, RemoteWorkers& remote) {
  constexpr auto kPollInterval = 200us;
  while (collector.attend(remote.relay(scheduler) ? 0us : kPollInterval)) {
  }
}

}  // namespace

struct WorkerPool::State {
  Execution execution;
  LocalWorkers team;
  std::unique_ptr<RemoteWorkers> remote;
  std::vector<DeviceState> posts;
};

WorkerPool::WorkerPool(const Execution& execution, const PoolPlan& plan)
    : state_(std::make_unique<State>(State{.execution = execution,
                                           .team = LocalWorkers(execution, plan.workload, plan.make_workers),
                                           .remote = RemoteWorkers::hire(execution, plan)})) {
  for (const Device& device : devices()) state_->posts.push_back({device.id});
}

WorkerPool::~WorkerPool() = default;

const std::vector<Device>& WorkerPool::devices() const { return state_->team.devices(); }

std::string WorkerPool::description() const {
  std::string text;
  for (const Device& device : devices()) text += (text.empty() ? "" : ",") + device.id;
  return state_->remote ? fmt::format("{} on {} ranks", text, state_->remote->rank_count()) : text;
}

Outcome WorkerPool::run(std::string_view task, PieceRange pieces, const Combiner& combine) {
  if (pieces.end <= pieces.first) return Outcome::finished;
  RemoteWorkers* const remote = state_->remote && state_->remote->are_available() ? state_->remote.get() : nullptr;

  std::vector<DeviceState*> posts;
  for (const std::uint32_t device : state_->team.slot_devices()) posts.push_back(&state_->posts[device]);
  const std::size_t local_slots = posts.size();
  if (remote != nullptr) posts.insert(posts.end(), remote->slot_posts().begin(), remote->slot_posts().end());

  Scheduler scheduler(pieces, posts);
  Collector collector(scheduler, state_->execution, combine);
  const std::stop_callback on_stop(state_->execution.stop, [&] { scheduler.close(); });
  if (posts.size() == 1) {
    InlineQueue solo(scheduler, collector);
    state_->team.work(0, task, solo);
    return collector.outcome();
  }

  const std::vector<std::jthread> threads = state_->team.start(task, scheduler);
  std::exception_ptr error;
  try {
    if (remote != nullptr) {
      remote->begin(task, local_slots);
      attend_with_ranks(collector, scheduler, *remote);
    } else {
      while (collector.attend(1s)) {
      }
    }
  } catch (...) {
    error = std::current_exception();
  }
  scheduler.close();
  if (remote != nullptr) remote->end();
  if (error) std::rethrow_exception(error);
  return collector.outcome();
}

}  // namespace tercet
