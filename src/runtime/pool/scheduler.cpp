#include "runtime/pool/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/gpu_starter.hpp"

namespace tercet {
namespace {

constexpr std::size_t kMaxWaitingBytes = 16 << 20;
// A pace measured on a short range is rough, so ranges grow by steps.
constexpr double kMaxGrowth = 8;
// What a device's pace forgets with a range from each of its workers.
constexpr double kFading = 0.5;

std::size_t footprint(const Scheduler::Entry& entry) { return sizeof entry + entry.bytes.size(); }

std::optional<std::string> device_fault(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DeviceError& fault) {
    return fault.what();
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace

Scheduler::Scheduler(PieceRange pieces) : pieces_(pieces), collected_(pieces.first) {
  if (pieces.size() > 0) unclaimed_[pieces.first] = pieces.end;
}

std::size_t Scheduler::add_device(DeviceState& device) {
  const std::scoped_lock lock(mutex_);
  device.standing_by = false;
  slots_.insert(slots_.end(), device.workers, {.device = &device});
  for (std::size_t i = 0; device.fills_the_cores && i < device.workers / 2; ++i) {
    slots_[slots_.size() - 1 - i].leaves_its_core = true;
  }
  return slots_.size() - device.workers;
}

DeviceState Scheduler::read(const DeviceState& device) const {
  const std::scoped_lock lock(mutex_);
  return device;
}

void Scheduler::stand_by(DeviceState& device) {
  const std::scoped_lock lock(mutex_);
  device.standing_by = true;
  for_workers_.notify_all();
}

std::optional<PieceRange> Scheduler::exchange(std::size_t slot, const Grain& grain, std::optional<Finished> finished) {
  if (finished) hand_in(slot, std::move(*finished));
  std::unique_lock lock(mutex_);
  // With nothing unclaimed a worker still waits, since a failing device may give pieces back.
  while (!is_over() && slots_[slot].device->is_working()) {
    if (slots_[slot].leaves_its_core && is_starting_gpu()) {
      for_workers_.wait_for(lock, std::chrono::milliseconds(2));
      continue;
    }
    if (const std::optional<PieceRange> pieces = take(slots_[slot], grain)) return pieces;
    for_workers_.wait(lock);
  }
  return std::nullopt;
}

void Scheduler::hand_in(std::size_t slot, Finished finished) {
  const std::scoped_lock lock(mutex_);
  Slot& own = slots_[slot];
  if (!own.held || stop_.stop_requested()) return;  // a result made after a stop may be cut short
  if (own.device->failed) return give_back(own);    // nothing more from this device is trusted
  Entry entry{*own.held, std::move(finished.bytes), own.device};
  own.held.reset();

  const double kept = 1 - kFading / static_cast<double>(own.device->workers);
  own.device->pieces = own.device->pieces * kept + static_cast<double>(entry.pieces.size());
  own.device->busy_seconds = own.device->busy_seconds * kept + finished.seconds;

  const double pace = static_cast<double>(entry.pieces.size()) / std::max(finished.seconds, 1e-9);
  total_pieces_per_second_ += pace - std::exchange(own.pieces_per_second, pace);
  own.last_size = entry.pieces.size();
  if (own.device->standing_by) give_back(own);

  waiting_bytes_ += footprint(entry);
  const std::uint64_t first = entry.pieces.first;
  waiting_.emplace(first, std::move(entry));
  if (next_is_in()) for_caller_.notify_one();
}

std::optional<PieceRange> Scheduler::try_take(std::size_t slot, const Grain& grain) {
  const std::scoped_lock lock(mutex_);
  if (is_over() || !slots_[slot].device->is_working()) return std::nullopt;
  return take(slots_[slot], grain);
}

std::optional<PieceRange> Scheduler::take(Slot& slot, const Grain& grain) {
  if (unclaimed_.empty()) return std::nullopt;
  const auto [first, end] = *unclaimed_.begin();
  // The range that everything else waits for is never held back.
  if (waiting_bytes_ > kMaxWaitingBytes && first != collected_) return std::nullopt;
  const PieceRange pieces{first, first + std::min(portion(slot, grain), end - first)};
  unclaimed_.erase(first);
  if (pieces.end < end) unclaimed_[pieces.end] = end;
  slot.held = pieces;
  return pieces;
}

std::uint64_t Scheduler::portion(const Slot& slot, const Grain& grain) const {
  const std::uint64_t least = std::max<std::uint64_t>(grain.least, 1);
  if (slot.last_size == 0) return least;
  // Near the end each worker takes no more than its share of the rest, so that all finish together.
  const auto rest = static_cast<double>(pieces_.end - unclaimed_.rbegin()->first);
  const double share = rest * slot.pieces_per_second / total_pieces_per_second_ + static_cast<double>(least - 1);
  const double wanted = std::min(
      {slot.pieces_per_second * grain.seconds, share, static_cast<double>(slot.last_size) * kMaxGrowth, 0x1p63});
  return std::max(std::min(static_cast<std::uint64_t>(wanted), grain.most) / least * least, least);
}

void Scheduler::give_back(Slot& slot) {
  if (slot.held) unclaimed_[slot.held->first] = slot.held->end;
  slot.held.reset();
  total_pieces_per_second_ -= std::exchange(slot.pieces_per_second, 0);
  for_workers_.notify_all();
}

void Scheduler::fail(std::size_t slot, const std::exception_ptr& error) {
  std::unique_lock lock(mutex_);
  DeviceState& device = *slots_[slot].device;
  if (is_over() || error_) return;
  const std::optional<std::string> fault = device_fault(error);
  const auto can_take_over = [&](const Slot& other) { return other.device != &device && other.device->is_working(); };
  if (device.failed || (fault && std::ranges::any_of(slots_, can_take_over))) {
    // Its other workers give their ranges back as they return: until then they may write to the caller's output.
    give_back(slots_[slot]);
    if (std::exchange(device.failed, true)) return;
    warnings_.push_back(fmt::format("{} failed, and the other devices take over its work: {}", device.label, *fault));
    for_caller_.notify_one();
    return;
  }
  error_ = error;
  lock.unlock();
  close();
}

Scheduler::News Scheduler::collect(std::chrono::microseconds patience) {
  std::unique_lock lock(mutex_);
  const auto has_news = [&] { return next_is_in() || is_over() || !warnings_.empty(); };
  if (patience.count() > 0) for_caller_.wait_for(lock, patience, has_news);
  const bool was_holding_back = waiting_bytes_ > kMaxWaitingBytes;
  News news{.warnings = std::exchange(warnings_, {}), .error = error_};
  while (next_is_in()) {
    Entry& entry = news.results.emplace_back(std::move(waiting_.begin()->second));
    waiting_.erase(waiting_.begin());
    waiting_bytes_ -= footprint(entry);
    collected_ = entry.pieces.end;
  }
  news.over = is_over();
  if (was_holding_back || news.over) for_workers_.notify_all();
  return news;
}

void Scheduler::close() {
  stop_.request_stop();  // outside the lock: it runs the workers' stop callbacks
  const std::scoped_lock lock(mutex_);
  for_workers_.notify_all();
  for_caller_.notify_all();
}

PieceRange Scheduler::rest() const {
  const std::scoped_lock lock(mutex_);
  return {collected_, pieces_.end};
}

}  // namespace tercet
