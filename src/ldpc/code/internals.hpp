// What a Code holds, for the files of this folder.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "ldpc/code/encoding_plan.hpp"
#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

// A value made on first use, by whichever thread comes first. If making it throws, the next use tries again.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& get(Make make) {
    if (!ready_.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (!ready_.load(std::memory_order_relaxed)) value_ = make();
      ready_.store(true, std::memory_order_release);
    }
    return value_;
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> ready_ = false;
  T value_;
};

struct ColumnLists {
  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> edges;
};

struct SolvedCode {
  std::vector<std::uint32_t> information_positions;
  std::optional<EncodingPlan> plan;
};

struct Code::Data {
  std::string name;
  Family family = Family::none;
  std::string former_choice;  // from nr_code(): the name of the code that its sizes gave in the first release
  std::uint32_t n = 0;
  std::vector<std::uint32_t> row_starts;
  std::vector<std::uint32_t> row_columns;
  std::vector<std::uint32_t> punctured;

  Lazy<ColumnLists> columns;
  Lazy<std::optional<QuasiCyclic>> quasi_cyclic;
  Lazy<std::string> sha256;
  Lazy<SolvedCode> encoder;
};

struct CodeInternals {
  static const ColumnLists& columns(const Code& code);
  static const SolvedCode& encoder(const Code& code);
  static const std::string& former_choice(const Code& code) { return code.data_->former_choice; }
  // Both need a code that has just been made, and has no copy.
  static Code labelled(Code code, std::string name, Family family);
  static Code with_former_choice(Code code, std::string name);
};

// Throws UsageError unless a matrix of this size is within the limits, and not empty.
void check_matrix_size(std::uint64_t m, std::uint64_t n, std::uint64_t edges);

// Throws UsageError unless both are the same whole number of frames.
std::size_t count_encoded_frames(const Code& code, std::size_t message_bits, std::size_t codeword_bits);

std::optional<QuasiCyclic> find_circulants(const Code& code);
// Whether no block is a sum of several circulants.
bool has_single_circulants(const QuasiCyclic& blocks);

}  // namespace tercet::ldpc
