// Gathers files that share their parameters, so that they are hashed side by side, and answers in the order of asking.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "md6/lists/checksum_line.hpp"

namespace tercet::cli {

class HashQueue {
 public:
  using Answer = std::function<void(const md6::FileResult&)>;

  HashQueue(const Execution& execution, md6::GpuKernel kernel) : execution_(execution), kernel_(kernel) {}

  void add(const md6::Subject& subject, md6::Parameters parameters, Answer answer);
  /// Gives every answer that is still owed.
  void flush();

 private:
  const Execution& execution_;
  md6::GpuKernel kernel_;
  md6::Parameters parameters_;
  std::vector<std::filesystem::path> paths_;
  std::vector<Answer> answers_;
};

}  // namespace tercet::cli
