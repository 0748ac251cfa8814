#include "mersenne/gpu/tables.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <map>
#include <mutex>
#include <tuple>

#include "mersenne/gpu/programs.hpp"
#include "mersenne/sieve_tables.hpp"
#include "runtime/rounding.hpp"

namespace tercet::mersenne {

// The deep sieve's primes for one exponent.
struct WeighedPrimes {
  // The primes alone take a tenth of a second to list, so each table hands them on to the next.
  struct List {
    Buffer primes;
    std::vector<u32> counts;  // element b: how many are below 2^b
  };
  using Key = std::tuple<std::uint64_t, int, int>;  // the exponent, the primes' bits, a candidate's words

  Key key;
  List list;
  Buffer weighed;
};

namespace {

void launch_table_kernel(Gpu& gpu, Stream& stream, const std::string& name, u32 threads, u32 rows,
                         std::initializer_list<Argument> arguments) {
  const auto [kernel, group_size] = load_table_kernel(gpu, name);
  stream.launch(*kernel, {.groups = divide_up(threads, group_size), .group_size = group_size, .groups_y = rows},
                arguments);
}

WeighedPrimes::List list_primes(Gpu& gpu, int bits) {
  const std::vector<u32> primes = sieve_primes_below(bits);
  WeighedPrimes::List list{gpu.upload(primes), {}};
  for (int b = 0; b <= bits; ++b) {
    list.counts.push_back(static_cast<u32>(std::ranges::lower_bound(primes, u32{1} << b) - primes.begin()));
  }
  return list;
}

// The table that another stream of the device has just made, or a new one.
std::shared_ptr<const WeighedPrimes> weighed_primes(Gpu& gpu, Stream& stream, const WeighedPrimes::Key& key) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const WeighedPrimes>> latest;
  const std::scoped_lock lock(mutex);
  auto other = latest[gpu.device().id].lock();
  if (other && other->key == key) return other;

  const auto [exponent, bits, words] = key;
  const auto table = std::make_shared<WeighedPrimes>();
  table->key = key;
  table->list = other && std::ssize(other->list.counts) > bits ? other->list : list_primes(gpu, bits);
  const u32 count = table->list.counts[bits];
  table->weighed = gpu.allocate(count * sizeof(DeepPrime));
  const u32 launch_primes = 4096 * gpu.device().compute_units;  // each takes about 1,500 instructions
  for (u32 first = 0; first < count; first += launch_primes) {
    const u32 end = std::min(count, first + launch_primes);
    launch_table_kernel(gpu, stream, "weigh_primes", end - first, 1,
                        {table->list.primes, exponent, words, first, end, table->weighed});
  }
  stream.wait();
  latest[gpu.device().id] = table;
  return table;
}

}  // namespace

std::uint64_t TileTables::most_phases(const Device& device) {
  return std::min<std::uint64_t>(1 << 23, device.memory_bytes / 256);
}

void TileTables::prepare(Gpu& gpu, Stream& stream, std::uint64_t exponent, u32 count) {
  if (patterns.bytes == 0) patterns = gpu.upload(strike_patterns());
  if (count > host_moduli_.size()) {
    host_moduli_ = sieve_moduli(std::bit_ceil(count));
    all_moduli_ = gpu.upload(host_moduli_);
    moduli = gpu.allocate(all_moduli_.bytes);
    weights_ = gpu.allocate(host_moduli_.size() * sizeof(Words));
  } else if (exponent == exponent_ && count <= prepared_count_) {
    return;
  }
  launch_table_kernel(gpu, stream, "prepare_moduli", count, 1, {all_moduli_, exponent, count, moduli, weights_});
  exponent_ = exponent;
  prepared_count_ = count;
}

void TileTables::find_phases(Gpu& gpu, Stream& stream, const Buffer& rows, u32 row_count, u32 count) {
  assert(count <= prepared_count_);
  const std::size_t bytes = std::size_t{row_count} * count * sizeof(u32);
  if (bytes > phases.bytes) phases = gpu.allocate(std::bit_ceil(bytes));
  launch_table_kernel(gpu, stream, "find_phases", count, row_count, {rows, moduli, weights_, count, phases});
}

u32 TileTables::first_prime_from(u32 value, u32 count) const {
  const auto primes = std::span(host_moduli_).first(count).subspan(kPatternCount);
  return kPatternCount +
         static_cast<u32>(std::ranges::lower_bound(primes, value, {}, &Modulus::value) - primes.begin());
}

std::uint64_t DeepTables::bitmap_bits(const Device& device) {
  // Some milliseconds of any card, and at most 64 MiB.
  const std::uint64_t by_speed = std::bit_ceil(static_cast<std::uint64_t>(device.compute_units)) << 22;
  return std::min({by_speed, std::bit_floor(device.memory_bytes / 8), std::uint64_t{1} << 29});
}

DeepConfig DeepTables::deepest(const Device& device) {
  // With four streams, as in a measurement, the bitmaps take an eighth of the memory or 512 MiB. The list and two
  // tables take 1.2 bytes for each number up to the limit: another eighth at most, or 280 MiB.
  const auto log2 = [](std::uint64_t value) { return static_cast<int>(std::bit_width(value)) - 1; };
  return {std::min(28, log2(device.memory_bytes / 12)), std::min(28, log2(bitmap_bits(device)))};
}

u32 DeepTables::prepare(Gpu& gpu, Stream& stream, std::uint64_t exponent, int prime_bits, int words) {
  if (bitmap.bytes == 0) {
    const std::size_t padding = (kMaxRows * kWindowAlignment + kMaxTileWords) * sizeof(u32);
    next_bitmap = gpu.allocate(bitmap_bits(gpu.device()) / 8 + padding);
    bitmap = gpu.allocate(next_bitmap.bytes);
  }
  const WeighedPrimes::Key key{exponent, prime_bits, words};
  if (!table_ || table_->key != key) table_ = weighed_primes(gpu, stream, key);
  primes = table_->weighed;
  return table_->list.counts[prime_bits];
}

}  // namespace tercet::mersenne
