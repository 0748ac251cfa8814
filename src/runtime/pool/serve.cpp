// What a rank other than 0 does: it builds teams at rank 0's word, and passes their messages.
#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <utility>

#include "runtime/cluster.hpp"
#include "runtime/pool/local_workers.hpp"
#include "runtime/pool/protocol.hpp"

namespace tercet {
namespace {

// Stands in for rank 0's scheduler. Workers leave messages here, since only the serving thread may call MPI.
class RemoteQueue final : public WorkQueue {
 public:
  explicit RemoteQueue(std::size_t slots) : grants_(slots) {}

  std::optional<PieceRange> exchange(std::size_t slot, const Grain& grain, std::optional<Finished> finished) override {
    const bool has_result = finished.has_value();
    const Finished result = std::move(finished).value_or(Finished{});
    post(kRequest, pack(static_cast<std::uint32_t>(slot), grain, has_result, result.seconds, result.bytes));
    std::unique_lock lock(mutex_);
    ++expected_grants_;
    granted_.wait(lock, stop_.get_token(), [&] { return grants_[slot].has_value(); });
    --expected_grants_;
    return stop_.stop_requested() ? std::nullopt : std::exchange(grants_[slot], std::nullopt);
  }

  void fail(std::size_t slot, const std::exception_ptr& error) override {
    post(kFailed, pack(static_cast<std::uint32_t>(slot), pack_error(error)));
  }

  [[nodiscard]] std::stop_token stop_token() const override { return stop_.get_token(); }

  // Waits briefly for messages to send; more briefly while a worker idles for rank 0's answer.
  std::vector<Message> outgoing() {
    std::unique_lock lock(mutex_);
    const std::chrono::microseconds patience(expected_grants_ > 0 ? 50 : 1000);
    posted_.wait_for(lock, patience, [&] { return !outbox_.empty(); });
    return std::exchange(outbox_, {});
  }

  void grant(std::uint32_t slot, PieceRange pieces) {
    const std::scoped_lock lock(mutex_);
    grants_[slot] = pieces;
    granted_.notify_all();
  }

  void close() { stop_.request_stop(); }

 private:
  void post(MessageTag tag, Bytes bytes) {
    const std::scoped_lock lock(mutex_);
    outbox_.push_back({0, tag, std::move(bytes)});
    posted_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable_any granted_;
  std::stop_source stop_;
  std::vector<Message> outbox_;
  std::vector<std::optional<PieceRange>> grants_;
  int expected_grants_ = 0;
};

class Server {
 public:
  Server(Cluster& cluster, const std::vector<RemoteKind>& kinds) : cluster_(cluster), kinds_(kinds) {}

  void run() {
    for (Message order = cluster_.receive(); order.tag != kLeave; order = cluster_.receive()) {
      Unpacker fields(order.bytes);
      const auto pool_id = fields.next<std::uint64_t>();
      if (order.tag == kHire) hire(pool_id, fields);
      if (order.tag == kBegin) work(teams_.at(pool_id), fields.next<Bytes>());
      if (order.tag == kDismiss) dismissed_.push_back(pool_id);
      for (const std::uint64_t id : std::exchange(dismissed_, {})) teams_.erase(id);
    }
  }

 private:
  void hire(std::uint64_t pool_id, Unpacker& fields) {
    try {
      const auto name = fields.next<std::string>();
      const auto setup = fields.next<Bytes>();
      Execution execution;
      fields.read(execution.device);
      fields.read(execution.threads);
      const auto kind = std::ranges::find(kinds_, name, &RemoteKind::kind);
      if (kind == kinds_.end()) throw Error(fmt::format("this build has no workers for {}", name));
      const LocalWorkers& team =
          teams_.try_emplace(pool_id, execution, fields.next<Workload>(), kind->make_factory(setup)).first->second;
      std::string device_ids;
      for (const Device& device : team.devices()) device_ids += (device_ids.empty() ? "" : ",") + device.id;
      cluster_.send(0, kHired, pack(device_ids, team.slot_devices()));
    } catch (const std::exception&) {
      cluster_.send(0, kRefused, pack_error(std::current_exception()));
    }
  }

  void work(LocalWorkers& team, const Bytes& task) {
    RemoteQueue line(team.slot_devices().size());
    std::vector<std::jthread> threads = team.start(task, line);
    while (!line.stop_token().stop_requested()) {
      for (Message& message : line.outgoing()) cluster_.send(0, message.tag, std::move(message.bytes));
      while (!line.stop_token().stop_requested() && obey_next(line)) {
      }
    }
    threads.clear();
    cluster_.send(0, kIdle, {});
  }

  bool obey_next(RemoteQueue& line) {
    const std::optional<Message> order = cluster_.try_receive();
    if (!order) return false;
    Unpacker fields(order->bytes);
    if (order->tag == kEnd) line.close();
    if (order->tag == kDismiss) dismissed_.push_back(fields.next<std::uint64_t>());
    if (order->tag == kGrant) {
      const auto slot = fields.next<std::uint32_t>();
      line.grant(slot, fields.next<PieceRange>());
    }
    return true;
  }

  Cluster& cluster_;
  const std::vector<RemoteKind>& kinds_;
  std::map<std::uint64_t, LocalWorkers> teams_;
  std::vector<std::uint64_t> dismissed_;
};

}  // namespace

void Cluster::serve(const std::vector<RemoteKind>& kinds) { Server(*this, kinds).run(); }

}  // namespace tercet
