#include "cli/md6/hash_queue.hpp"

namespace tercet::cli {

void HashQueue::add(const md6::Subject& subject, md6::Parameters parameters, Answer answer) {
  constexpr std::size_t kMostQueued = 1 << 14;
  parameters.gpu_kernel = kernel_;
  const bool is_file = subject.kind == md6::Subject::Kind::file;
  if (!is_file || parameters != parameters_ || paths_.size() == kMostQueued) flush();
  if (!is_file) return answer({.digest = md6::hash_spelled(subject, parameters, execution_)});
  parameters_ = std::move(parameters);
  paths_.emplace_back(subject.name);
  answers_.push_back(std::move(answer));
}

void HashQueue::flush() {
  if (paths_.empty()) return;
  md6::hash_files(
      paths_, [this](std::size_t index, const md6::FileResult& result) { answers_[index](result); }, parameters_,
      execution_);
  paths_.clear();
  answers_.clear();
}

}  // namespace tercet::cli
