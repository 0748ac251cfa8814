// Gathers files that share their parameters, so that they are hashed side by side, and answers in the order of asking.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "runtime/clock.hpp"
#include "tercet/md6/hash.hpp"

namespace tercet::md6 {

class HashQueue {
 public:
  using Answer = std::function<void(const FileResult&)>;

  explicit HashQueue(const Execution& execution) : execution_(execution) {}

  void add(std::filesystem::path path, const Parameters& parameters, Answer answer);
  /// Gives every answer that is still owed.
  void flush() { hash_queued(false); }

 private:
  void hash_queued(bool more_will_follow);

  const Execution& execution_;
  Parameters parameters_;
  std::vector<std::filesystem::path> paths_;
  std::vector<Answer> answers_;
  double done_bytes_ = 0;
  Stopwatch stopwatch_;
};

}  // namespace tercet::md6
