#include "runtime/pool/remote_workers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/cluster.hpp"
#include "runtime/pool/protocol.hpp"
#include "runtime/text.hpp"

namespace tercet {
namespace {

std::uint64_t next_pool_id() {
  static std::uint64_t count = 0;  // only the cluster's thread comes here
  return ++count;
}

}  // namespace

bool RemoteWorkers::can_join(const PoolPlan& plan) {
  const Cluster* const cluster = Cluster::of_this_thread();
  return cluster != nullptr && cluster->rank() == 0 && !cluster->busy && !plan.remote.kind.empty();
}

RemoteWorkers::RemoteWorkers(const Execution& execution, const RemotePlan& plan, std::vector<Device>& own_devices)
    : cluster_(*Cluster::of_this_thread()), pool_id_(next_pool_id()), rank_offsets_(cluster_.size()) {
  const Bytes setup = plan.setup ? plan.setup() : Bytes();
  const std::vector<std::string> choices = DeviceChoice(execution.device).mode() == DeviceChoice::Mode::all
                                               ? deal_cards(own_devices)
                                               : std::vector<std::string>(cluster_.size(), execution.device);
  const std::vector<Message> answers =
      ask_each(kSetUp, [&](int rank) { return pack(pool_id_, plan.kind, setup, choices[rank], execution.threads); });
  std::size_t slots = 0;
  for (int rank = 1; rank < cluster_.size(); ++rank) {
    if (answers[rank].tag == kRefused) {
      tear_down();
      std::rethrow_exception(unpack_error(answers[rank].bytes, rank));
    }
    std::string ids;
    std::vector<std::size_t> sizes;
    std::string notices;
    unpack(answers[rank].bytes, ids, sizes, notices);
    for (const std::string_view notice : split_lines(notices)) {
      execution.say(Severity::notice, fmt::format("on rank {}: {}", rank, notice));
    }
    execution.say(Severity::detail, fmt::format("rank {} is using {}", rank, ids));
    rank_offsets_[rank] = slots;
    for (std::size_t i = 0; const std::string_view id : split(ids, ',')) {
      slots += devices_.emplace_back(DeviceState{fmt::format("{}@rank{}", id, rank), sizes[i++]}).workers;
    }
  }
}

std::vector<Message> RemoteWorkers::ask_each(int tag, const std::function<Bytes(int rank)>& question) {
  for (int rank = 1; rank < cluster_.size(); ++rank) cluster_.send(rank, tag, question(rank));
  std::vector<Message> answers(cluster_.size());
  for (int others = 1; others < cluster_.size(); ++others) {
    Message answer = cluster_.receive();
    const int rank = answer.rank;
    answers[rank] = std::move(answer);
  }
  return answers;
}

std::vector<std::string> RemoteWorkers::deal_cards(std::vector<Device>& own_devices) {
  std::vector<Bytes> lists = {pack_cards(own_devices)};
  for (Message& answer : ask_each(kListCards, [](int /*rank*/) { return Bytes(); })) {
    if (answer.rank != 0) lists.push_back(std::move(answer.bytes));
  }
  std::vector<std::string> choices = share_out_cards(lists);
  std::erase_if(own_devices, [own = DeviceChoice(choices[0])](const Device& device) { return !own.allows(device); });
  return choices;
}

RemoteWorkers::~RemoteWorkers() {  // NOLINT(bugprone-exception-escape): only a huge message throws
  if (Cluster::of_this_thread() == &cluster_) tear_down();
}

void RemoteWorkers::tear_down() { cluster_.send_to_others(kTearDown, pack(pool_id_)); }

int RemoteWorkers::rank_count() const { return static_cast<int>(rank_offsets_.size()); }

bool RemoteWorkers::are_available() const { return Cluster::of_this_thread() == &cluster_ && !cluster_.busy; }

std::size_t RemoteWorkers::scheduler_slot(int rank, std::uint32_t slot) const {
  return first_slot_ + rank_offsets_[rank] + slot;
}

void RemoteWorkers::begin(std::string_view task, Scheduler& scheduler) {
  cluster_.busy = true;
  for (DeviceState& device : devices_) {
    const std::size_t slot = scheduler.add_device(device);
    if (&device == &devices_.front()) first_slot_ = slot;
  }
  cluster_.send_to_others(kBegin, pack(pool_id_, task));
}

bool RemoteWorkers::relay(Scheduler& scheduler) {
  const std::optional<Message> message = cluster_.try_receive();
  if (message) {
    Unpacker fields(message->bytes);
    const auto slot = fields.next<std::uint32_t>();
    if (message->tag == kFailed) {
      scheduler.fail(scheduler_slot(message->rank, slot), unpack_error(fields.next<Bytes>(), message->rank));
    } else {
      unanswered_.push_back({message->rank, slot, fields.next<Grain>()});
      if (fields.next<bool>()) {
        const auto seconds = fields.next<double>();
        scheduler.hand_in(scheduler_slot(message->rank, slot), {fields.next<Bytes>(), seconds});
      }
    }
  }
  std::erase_if(unanswered_, [&](const Request& request) {
    const std::optional<PieceRange> pieces =
        scheduler.try_take(scheduler_slot(request.rank, request.slot), request.grain);
    if (pieces) cluster_.send(request.rank, kGrant, pack(request.slot, *pieces));
    return pieces.has_value();
  });
  return message.has_value();
}

void RemoteWorkers::end() {
  cluster_.send_to_others(kEnd, {});
  for (int working = cluster_.size() - 1; working > 0;) {
    if (cluster_.receive().tag == kIdle) --working;
  }
  unanswered_.clear();
  cluster_.busy = false;
}

}  // namespace tercet
