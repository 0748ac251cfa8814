// tercet md6 FILE...
#include "cli/json_line.hpp"
#include "cli/md6/hash_queue.hpp"
#include "cli/md6/options.hpp"
#include "md6/files/walk.hpp"

namespace tercet::cli {

int print_checksums(const Md6Options& options, const Execution& execution) {
  const md6::Parameters parameters = options.parameters.complete();
  HashQueue queue(execution, options.kernel);
  int status = 0;
  const auto fail = [&](const std::string& message) {
    print_error(message);
    status = 1;
  };
  const auto add = [&](const md6::Subject& subject) {
    queue.add(subject, parameters, [&, subject](const md6::FileResult& result) {
      if (!result.digest) return fail(result.error);
      if (options.common.json) {
        JsonLine()
            .add("name", subject.name)
            .add("algorithm", md6::name(parameters))
            .add("digest", result.digest->hex())
            .print();
      } else {
        print(md6::checksum_line(*result.digest, subject, parameters, options.style));
        flush_output();
      }
    });
  };
  const md6::Walk walk{.follow_links = options.follow_links,
                       .on_file = [&](const std::filesystem::path& path) { add({.name = path}); },
                       .on_error = fail};

  for (const std::string& input : options.inputs) {
    std::error_code unknown;  // then it is tried as a file, which names the reason
    if (const auto spelled = input.starts_with(kSpelledMark) ? md6::spelled_subject(input.substr(1)) : std::nullopt) {
      add(*spelled);
    } else if (options.recursive && input != "-" && std::filesystem::is_directory(input, unknown)) {
      md6::walk_folder(input, walk);
    } else {
      add({.name = input});
    }
  }
  queue.flush();
  return status;
}

}  // namespace tercet::cli
