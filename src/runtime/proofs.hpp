// Remembers which known-answer checks have passed, so that each kernel is proved once and never used before.
#pragma once

#include <mutex>
#include <set>
#include <string>

namespace tercet {

class Proofs {
 public:
  /// Runs `check`, which throws on a wrong answer, unless it has passed under this name. Other callers wait for it.
  template <class Check>
  void require(const std::string& name, const Check& check) {
    const std::scoped_lock lock(mutex_);
    if (passed_.contains(name)) return;
    check();
    passed_.insert(name);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> passed_;
};

}  // namespace tercet
