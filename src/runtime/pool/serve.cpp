// What a rank other than 0 does: it builds workers at rank 0's word, and passes their messages.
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
  std::map<std::size_t, std::optional<PieceRange>> grants_;
  int expected_grants_ = 0;
};

class Server {
 public:
  Server(Cluster& cluster, const std::vector<RemoteKind>& kinds) : cluster_(cluster), kinds_(kinds) {}

  void run() {
    for (Message order = cluster_.receive(); order.tag != kLeave; order = cluster_.receive()) {
      if (order.tag == kListCards) {
        cluster_.send(0, kCards, pack_cards(select_devices({.device = "all"})));
        continue;
      }
      Unpacker fields(order.bytes);
      const auto pool_id = fields.next<std::uint64_t>();
      if (order.tag == kSetUp) set_up(pool_id, fields);
      if (order.tag == kBegin) work(pools_.at(pool_id).workers, fields.next<Bytes>());
      if (order.tag == kTearDown) torn_down_.push_back(pool_id);
      for (const std::uint64_t id : std::exchange(torn_down_, {})) pools_.erase(id);
    }
  }

 private:
  struct Pool {
    WorkerFactory factory;  // kept, since it may own what the workers refer to
    LocalWorkers workers;
  };

  void set_up(std::uint64_t pool_id, Unpacker& fields) {
    try {
      const auto name = fields.next<std::string>();
      const auto setup = fields.next<Bytes>();
      std::string notices;
      Execution execution{.on_message = [&](Severity severity, std::string_view text) {
        if (severity != Severity::detail) notices += fmt::format("{}\n", text);
      }};
      fields.read(execution.device);
      fields.read(execution.threads);
      const auto kind = std::ranges::find(kinds_, name, &RemoteKind::kind);
      if (kind == kinds_.end()) throw Error(fmt::format("this build has no workers for {}", name));
      Pool& pool = pools_[pool_id];
      pool.factory = kind->make_factory(setup);
      pool.workers = make_local_workers(select_devices(execution), pool.factory, execution);
      std::vector<Device> devices;
      std::vector<std::size_t> sizes;
      for (const DeviceWorkers& workers : pool.workers) {
        devices.push_back(workers.device());
        sizes.push_back(workers.size());
      }
      cluster_.send(0, kReady, pack(device_ids(devices), sizes, notices));
    } catch (const std::exception&) {
      cluster_.send(0, kRefused, pack_error(std::current_exception()));
    }
  }

  void work(LocalWorkers& devices, const Bytes& task) {
    RemoteQueue queue;
    std::vector<std::jthread> threads;
    for (std::size_t slot = 0; DeviceWorkers & workers : devices) {
      workers.start(slot, task, queue, threads);
      slot += workers.size();
    }
    while (!queue.stop_token().stop_requested()) {
      for (Message& message : queue.outgoing()) cluster_.send(0, message.tag, std::move(message.bytes));
      while (!queue.stop_token().stop_requested() && obey_next(queue)) {
      }
    }
    threads.clear();
    cluster_.send(0, kIdle, {});
  }

  bool obey_next(RemoteQueue& queue) {
    const std::optional<Message> order = cluster_.try_receive();
    if (!order) return false;
    Unpacker fields(order->bytes);
    if (order->tag == kEnd) queue.close();
    if (order->tag == kTearDown) torn_down_.push_back(fields.next<std::uint64_t>());
    if (order->tag == kGrant) {
      const auto slot = fields.next<std::uint32_t>();
      queue.grant(slot, fields.next<PieceRange>());
    }
    return true;
  }

  Cluster& cluster_;
  const std::vector<RemoteKind>& kinds_;
  std::map<std::uint64_t, Pool> pools_;
  std::vector<std::uint64_t> torn_down_;
};

}  // namespace

void Cluster::serve(const std::vector<RemoteKind>& kinds) { Server(*this, kinds).run(); }

}  // namespace tercet
