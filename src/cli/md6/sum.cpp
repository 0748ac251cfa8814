// tercet md6 FILE..., and with --write-tree
#include "cli/json_line.hpp"
#include "cli/md6/options.hpp"
#include "md6/lists/listing.hpp"
#include "runtime/output_file.hpp"

namespace tercet::cli {
namespace {

void check_list_extension(const Md6Options& options) {
  options.common.json ? check_extension(options.output, {".json"}) : check_extension(options.output, {});
}

std::string digest_line(const Md6Options& options, const md6::Subject& subject, const md6::Digest& digest) {
  clear_status();
  const md6::Parameters parameters = options.lists.parameters.complete();
  if (!options.common.json) return md6::checksum_line(digest.hex(), subject, parameters, options.lists.style);
  return JsonLine()
             .add("name", subject.name)
             .add("algorithm", md6::name(parameters))
             .add("digest", digest.hex())
             .text() +
         "\n";
}

}  // namespace

int print_checksums(const Md6Options& options, const Execution& execution) {
  check_list_extension(options);
  md6::Listing listing{.recursive = options.recursive,
                       .format = std::bind_front(digest_line, std::cref(options)),
                       .other_inputs = options.other_inputs()};
  listing.subjects.reserve(options.inputs.size());
  for (const std::string& input : options.inputs) {
    const auto spelled = input.starts_with(kSpelledMark) ? md6::spelled_subject(input.substr(1)) : std::nullopt;
    listing.subjects.push_back(spelled.value_or(md6::Subject{.name = input}));
  }
  const auto on_failure = [](const md6::Finding& finding) { print_error(finding.reason); };
  return md6::write_listing(options.output, listing, options.lists, on_failure, execution).passed ? 0 : 1;
}

int write_tree_file(const Md6Options& options, const Execution& execution) {
  const std::string& file = options.inputs.front();
  if (options.tree == "-" && options.output == "-")
    throw UsageError("standard output cannot take both the tree and the digest: give -o FILE for the digest");
  check_list_extension(options);
  std::vector<std::filesystem::path> inputs = options.other_inputs();
  inputs.emplace_back(file);
  OutputFile output(options.output, inputs);
  const md6::Digest digest =
      md6::write_tree(file, options.tree, options.lists.parameters.complete(), execution, options.group_bytes);
  output.commit(digest_line(options, {.name = file}, digest));
  return 0;
}

}  // namespace tercet::cli
