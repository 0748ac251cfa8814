#include "runtime/crew.hpp"

#include <fmt/core.h>

#include "runtime/crew/ledger.hpp"
#include "runtime/crew/remote_teams.hpp"
#include "runtime/crew/team.hpp"

namespace tercet {
namespace {

using namespace std::chrono_literals;

// The calling thread's part in a task: it passes the ledger's news to the combiner and the message callback.
class Foreman {
 public:
  Foreman(Ledger& ledger, const Execution& execution, const Combiner& combine)
      : ledger_(ledger), execution_(execution), combine_(combine) {}

  // Says whether the task goes on.
  bool attend(std::chrono::microseconds patience) {
    const Ledger::News news = ledger_.collect(patience);
    for (const std::string& warning : news.warnings) execution_.say(Severity::warning, warning);
    for (const Ledger::Entry& entry : news.results) {
      if (!ended_ && !combine_({entry.pieces, entry.bytes, entry.post->label})) {
        ended_ = true;
        ledger_.close();
      }
    }
    if (news.error && !ended_) std::rethrow_exception(news.error);
    return !news.over && !ended_;
  }

  [[nodiscard]] Outcome outcome() const {
    if (ended_) return Outcome::ended;
    return ledger_.is_complete() ? Outcome::finished : Outcome::cancelled;
  }

 private:
  Ledger& ledger_;
  const Execution& execution_;
  const Combiner& combine_;
  bool ended_ = false;
};

// Lets a lone worker run on the calling thread, which combines between its ranges.
class SoloDispenser final : public Dispenser {
 public:
  SoloDispenser(Ledger& ledger, Foreman& foreman) : ledger_(ledger), foreman_(foreman) {}

  std::optional<PieceRange> exchange(std::size_t slot, const Appetite& appetite,
                                     std::optional<Finished> finished) override {
    if (finished) ledger_.hand_in(slot, std::move(*finished));
    return foreman_.attend(0us) ? ledger_.try_take(slot, appetite) : std::nullopt;
  }
  void fail(std::size_t /*slot*/, const std::exception_ptr& error) override { std::rethrow_exception(error); }
  [[nodiscard]] std::stop_token stop_token() const override { return ledger_.stop_token(); }

 private:
  Ledger& ledger_;
  Foreman& foreman_;
};

// MPI has no wait that a local worker could interrupt, so rank 0 polls.
void attend_with_ranks(Foreman& foreman, Ledger& ledger, RemoteTeams& remote) {
  constexpr auto kPollInterval = 200us;
  while (foreman.attend(remote.relay(ledger) ? 0us : kPollInterval)) {
  }
}

}  // namespace

struct Crew::State {
  Execution execution;
  Team team;
  std::unique_ptr<RemoteTeams> remote;
  std::vector<Post> posts;
};

Crew::Crew(const Execution& execution, const CrewPlan& plan)
    : state_(std::make_unique<State>(State{.execution = execution,
                                           .team = Team(execution, plan.workload, plan.make_workers),
                                           .remote = RemoteTeams::hire(execution, plan)})) {
  for (const Device& device : devices()) state_->posts.push_back({device.id});
}

Crew::~Crew() = default;

const std::vector<Device>& Crew::devices() const { return state_->team.devices(); }

std::string Crew::description() const {
  std::string text;
  for (const Device& device : devices()) text += (text.empty() ? "" : ",") + device.id;
  return state_->remote ? fmt::format("{} on {} ranks", text, state_->remote->rank_count()) : text;
}

Outcome Crew::run(std::string_view task, PieceRange pieces, const Combiner& combine) {
  if (pieces.end <= pieces.first) return Outcome::finished;
  RemoteTeams* const remote = state_->remote && state_->remote->are_available() ? state_->remote.get() : nullptr;

  std::vector<Post*> posts;
  for (const std::uint32_t device : state_->team.slot_devices()) posts.push_back(&state_->posts[device]);
  const std::size_t local_slots = posts.size();
  if (remote != nullptr) posts.insert(posts.end(), remote->slot_posts().begin(), remote->slot_posts().end());

  Ledger ledger(pieces, posts);
  Foreman foreman(ledger, state_->execution, combine);
  const std::stop_callback on_stop(state_->execution.stop, [&] { ledger.close(); });
  if (posts.size() == 1) {
    SoloDispenser solo(ledger, foreman);
    state_->team.work(0, task, solo);
    return foreman.outcome();
  }

  const std::vector<std::jthread> threads = state_->team.start(task, ledger);
  std::exception_ptr error;
  try {
    if (remote != nullptr) {
      remote->begin(task, local_slots);
      attend_with_ranks(foreman, ledger, *remote);
    } else {
      while (foreman.attend(1s)) {
      }
    }
  } catch (...) {
    error = std::current_exception();
  }
  ledger.close();
  if (remote != nullptr) remote->end();
  if (error) std::rethrow_exception(error);
  return foreman.outcome();
}

}  // namespace tercet
