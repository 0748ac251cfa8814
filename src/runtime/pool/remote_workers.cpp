#include "runtime/pool/remote_workers.hpp"

#include <fmt/core.h>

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

std::unique_ptr<RemoteWorkers> RemoteWorkers::hire(const Execution& execution, const PoolPlan& plan) {
  Cluster* const cluster = Cluster::of_this_thread();
  if (cluster == nullptr || cluster->rank() != 0 || cluster->busy || plan.remote.kind.empty()) return nullptr;
  return std::make_unique<RemoteWorkers>(*cluster, execution, plan);
}

RemoteWorkers::RemoteWorkers(Cluster& cluster, const Execution& execution, const PoolPlan& plan)
    : cluster_(cluster), pool_id_(next_pool_id()), rank_offsets_(cluster.size()) {
  const Bytes setup = plan.remote.setup ? plan.remote.setup() : Bytes();
  cluster_.send_to_others(kHire,
                          pack(pool_id_, plan.remote.kind, setup, execution.device, execution.threads, plan.workload));
  std::vector<Message> answers(cluster_.size());
  for (int others = 1; others < cluster_.size(); ++others) {
    Message answer = cluster_.receive();
    const int rank = answer.rank;
    answers[rank] = std::move(answer);
  }
  for (int rank = 1; rank < cluster_.size(); ++rank) {
    if (answers[rank].tag == kRefused) {
      dismiss();
      std::rethrow_exception(unpack_error(answers[rank].bytes, rank));
    }
    std::string device_ids;
    std::vector<std::uint32_t> slot_devices;
    unpack(answers[rank].bytes, device_ids, slot_devices);
    execution.say(Severity::detail, fmt::format("rank {} is using {}", rank, device_ids));
    const std::size_t first_post = posts_.size();
    for (const std::string_view id : split(device_ids, ',')) posts_.push_back({fmt::format("{}@rank{}", id, rank)});
    rank_offsets_[rank] = slot_posts_.size();
    for (const std::uint32_t device : slot_devices) slot_posts_.push_back(&posts_[first_post + device]);
  }
}

RemoteWorkers::~RemoteWorkers() {  // NOLINT(bugprone-exception-escape): only a huge message throws
  if (Cluster::of_this_thread() == &cluster_) dismiss();
}

void RemoteWorkers::dismiss() { cluster_.send_to_others(kDismiss, pack(pool_id_)); }

int RemoteWorkers::rank_count() const { return static_cast<int>(rank_offsets_.size()); }

bool RemoteWorkers::are_available() const { return Cluster::of_this_thread() == &cluster_ && !cluster_.busy; }

std::size_t RemoteWorkers::scheduler_slot(int rank, std::uint32_t slot) const {
  return first_slot_ + rank_offsets_[rank] + slot;
}

void RemoteWorkers::begin(std::string_view task, std::size_t first_slot) {
  cluster_.busy = true;
  first_slot_ = first_slot;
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
