// tercet md6 --locate, --prove and --verify-proof
#include <fmt/core.h>

#include "cli/json_line.hpp"
#include "cli/md6/options.hpp"
#include "runtime/files.hpp"
#include "runtime/output_file.hpp"

namespace tercet::cli {
namespace {

md6::Digest trusted_digest(const Md6Options& options) {
  return md6::parse_digest(options.digest, options.lists.parameters.digest_bits);
}

}  // namespace

int print_damage(const Md6Options& options, const Execution& execution) {
  const std::string& file = options.inputs.front();
  const std::vector<md6::Damage> found =
      md6::locate_damage(file, options.tree, trusted_digest(options), options.lists.parameters.complete(), execution);
  std::uint64_t byte_count = 0;
  for (const auto& [range, kind] : found) {
    byte_count += range.length;
    if (options.common.json) {
      JsonLine().add("offset", range.offset).add("length", range.length).add("kind", md6::damage_name(kind)).print();
    } else {
      print_line(fmt::format("{}:{} {}", range.offset, range.length, md6::damage_name(kind)));
    }
  }
  if (found.empty()) {
    execution.say(Severity::notice, printable(file) + " is intact");
    return 0;
  }
  execution.say(Severity::notice, fmt::format("{} is damaged: {} stretch{} of {} bytes in all", printable(file),
                                              found.size(), found.size() == 1 ? "" : "es", byte_count));
  return 1;
}

int write_proof(const Md6Options& options, const Execution& execution) {
  const std::string& file = options.inputs.front();
  check_extension(options.output, {});
  std::vector<std::filesystem::path> inputs = options.other_inputs();
  inputs.insert(inputs.end(), {file, options.tree});
  OutputFile output(options.output, inputs);
  const std::string proof =
      md6::prove_range(file, options.range, options.tree, options.lists.parameters.complete(), execution);
  clear_status();
  output.commit(proof);
  return 0;
}

int write_verified_range(const Md6Options& options, const Execution& execution) {
  const md6::Digest digest = trusted_digest(options);
  std::vector<std::filesystem::path> inputs = options.other_inputs();
  inputs.emplace_back(options.proof);
  OutputFile output(options.output, inputs);
  const std::uint64_t most_bytes = std::min(options.range.length, md6::kMaxRangeBytes) + md6::kMaxProofOverhead;
  const std::string proof =
      options.proof == "-" ? read_standard_input(most_bytes) : read_file(options.proof, most_bytes);
  output.commit(md6::verify_proof(proof, digest, options.range, options.lists.parameters.complete(), execution));
  return 0;
}

}  // namespace tercet::cli
