#include <cstdint>
#include <cstdlib>

#include "mersenne/audit/audit.hpp"

// A line of results.json.txt or audit.json.txt. Whatever is accepted can be judged.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::mersenne;
  Record record;
  try {
    record = parse_record({reinterpret_cast<const char*>(data), size});
  } catch (const tercet::InputError&) {
    return 0;
  }
  if (const auto* result = std::get_if<ResultRecord>(&record)) result_checksum(*result);
  if (const auto* audit = std::get_if<AuditRecord>(&record)) {
    if (check_record(*audit).witness_count > audit->audit.witnesses.size()) std::abort();
  }
  return 0;
}
