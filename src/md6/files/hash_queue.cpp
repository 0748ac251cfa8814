#include "md6/files/hash_queue.hpp"

namespace tercet::md6 {

void HashQueue::add(std::filesystem::path path, const Parameters& parameters, Answer answer) {
  constexpr std::size_t kMostQueued = 1 << 14;
  if (parameters != parameters_ || paths_.size() == kMostQueued) hash_queued(true);
  parameters_ = parameters;
  paths_.push_back(std::move(path));
  answers_.push_back(std::move(answer));
}

void HashQueue::hash_queued(bool more_will_follow) {
  if (paths_.empty()) return;
  Execution execution = execution_;
  if (execution.on_progress) {
    execution.on_progress = [this, more_will_follow, before = done_bytes_](const Progress& progress) {
      done_bytes_ = before + progress.done;
      const double total = more_will_follow || progress.total == 0 ? 0 : before + progress.total;
      execution_.report({done_bytes_, total, progress.unit, stopwatch_.seconds()});
    };
  }
  hash_files(
      paths_, [this](std::size_t index, const FileResult& result) { answers_[index](result); }, parameters_, execution);
  paths_.clear();
  answers_.clear();
}

}  // namespace tercet::md6
