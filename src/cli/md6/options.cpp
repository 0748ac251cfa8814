// tercet md6: its options
#include "cli/md6/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "runtime/input_file.hpp"

namespace tercet::cli {
namespace {

void add_bounded(Command& command, const std::string& names, const std::string& value_name, int least, int most,
                 std::optional<int>& target, const std::string& help) {
  const auto parse = [=, &target](const std::string& text) {
    parse_value(text, target);
    if (target < least || target > most) throw UsageError(fmt::format("must be {} to {}, not {}", least, most, text));
  };
  command.parsed(names, value_name, parse, fmt::format("{}, {} to {}", help, least, most)).group("Parameters");
}

void add_parameter_options(Command& command, Md6Options& options) {
  md6::StatedParameters& stated = options.parameters;
  add_bounded(command, "-d,--digest-bits", "BITS", 1, md6::kMaxDigestBits, stated.digest_bits,
              "Digest length (default 256)");
  add_bounded(command, "-L,--levels", "LEVELS", 0, md6::kMaxLevels, stated.levels,
              "Most tree levels (default 64; 0 is sequential)");
  add_bounded(command, "-r,--rounds", "ROUNDS", 0, md6::kMaxRounds, stated.rounds,
              "Rounds (default 40 + d/4; with a key, 80 or more)");
  const Option file = command.option("--key-file", "FILE", options.key_file, "Key: the file's raw bytes, at most 64")
                          .group("Parameters");
  command.option("-K", "TEXT", stated.key, "Key as text, which other users can see in the process list")
      .group("Parameters")
      .excludes(file);
}

void add_listing_options(Command& command, Md6Options& options, const Option& check, const Option& json) {
  const auto flag = [&](const std::string& names, bool& target, const std::string& help) {
    return command.flag(names, target, help).group("Listing").excludes(check);
  };
  const Option tag =
      flag("--tag", options.style.tagged, "Write 'MD6-256 (name) = digest', whose label carries the parameters")
          .excludes(json);
  flag("--no-names", options.style.nameless, "Write only the digests").excludes(tag).excludes(json);
  flag("-z,--zero", options.style.zero, "End lines with NUL, and escape no names").excludes(json);
  flag("-b,--binary", options.style.binary, "Write '*' before names; files are always read as they are");
  static bool text = false;
  flag("-t,--text", text, "Accepted for compatibility; changes nothing");
  flag("-R,--recursive", options.recursive, "Hash the regular files under each folder, in the order of their names");
  flag("--follow-links", options.follow_links, "With --recursive, follow symbolic links");
}

std::vector<Option> add_checking_options(Command& command, Md6Options& options) {
  const auto flag = [&](const std::string& names, bool& target, const std::string& help) {
    return command.flag(names, target, help).group("Checking");
  };
  return {flag("--status", options.status_only, "Print no results: the exit status tells"),
          flag("-w,--warn", options.warn, "Name each malformed line"),
          flag("--strict", options.strict, "Fail on a malformed line"),
          flag("--ignore-missing", options.ignore_missing, "Pass over files that do not exist")};
}

std::string read_key(const Md6Options& options, const std::string& path) {
  if (path == "-" && std::ranges::count(options.inputs, "-") > 0)
    throw UsageError("standard input cannot be both the key and an input");
  std::string key(md6::kMaxKeyBytes + 1, '\0');
  key.resize(InputFile(path).read(key, {}));
  if (key.size() > md6::kMaxKeyBytes) {
    throw UsageError(
        fmt::format("--key-file: {} has more than {} bytes; a final newline counts", path, md6::kMaxKeyBytes));
  }
  if (key.empty() && !options.common.quiet) print_error(path + " is empty, so no key is used");
  return key;
}

int run_md6(Md6Options options) {
  if (options.follow_links && !options.recursive) throw UsageError("--follow-links needs --recursive");
  if (options.inputs.empty()) options.inputs = {"-"};
  if (options.key_file) options.parameters.key = read_key(options, *options.key_file);
  md6::validate(options.parameters.complete());
  CommonOptions common = options.common;
  common.quiet = common.quiet && !options.progress;
  const Execution execution = make_execution(common, options.progress ? ShowProgress::always : ShowProgress::never);
  return options.check ? check_lists(options, execution) : print_checksums(options, execution);
}

}  // namespace

void add_md6_command(Command& root) {
  const auto options = std::make_shared<Md6Options>();
  Command command =
      root.add_command("md6", "Print or check MD6 checksums (MD6 was a SHA-3 candidate; it is not a standard)");
  command.list("FILE", "", options->inputs,
               "Files, or with --check lists. None, or -, is standard input; -Mtext is that text");
  add_parameter_options(command, *options);
  const Option check =
      command.flag("-c,--check", options->check, "Check the files that lists name; --quiet drops the OK lines")
          .group("Checking");
  const std::vector<Option> for_checking = add_checking_options(command, *options);
  add_listing_options(command, *options, check,
                      command.flag("--json", options->common.json, "Print one JSON object for each file"));
  command.flag("--progress", options->progress, "Show progress on standard error");
  using md6::GpuKernel;
  command.choice<GpuKernel>(
      "--kernel", options->kernel,
      {{"auto", GpuKernel::automatic}, {"wide", GpuKernel::wide}, {"cooperative", GpuKernel::cooperative}},
      "The GPU kernel: one thread to a compression, or sixteen");
  add_device_options(command, options->common);
  command.examples({"tercet md6 big.iso", "tercet md6 --tag -d 512 --recursive photos > photos.md6",
                    "tercet md6 --check --quiet photos.md6", "tar c photos | tercet md6 --key-file secret.key"});
  command.action([options, for_checking] {
    if (!options->check && std::ranges::any_of(for_checking, &Option::given)) {
      throw UsageError("--status, --warn, --strict and --ignore-missing need --check");
    }
    return run_md6(*options);
  });
}

void rewrite_md6_arguments(std::vector<std::string>& arguments) {
  constexpr std::array<std::string_view, 4> kTakeAnyText = {"-K", "--key-file", "--device", "--kernel"};
  std::map<char, std::string> attached;
  for (std::size_t i = 0; i < arguments.size() && arguments[i] != "--"; ++i) {
    std::string& argument = arguments[i];
    if (std::ranges::count(kTakeAnyText, argument) > 0) {
      ++i;
    } else if (md6::spelled_subject(argument)) {
      argument.insert(0, 1, kSpelledMark);
    } else if (argument.size() > 2 && argument[0] == '-' && argument.find_first_of("dLrK") == 1 &&
               attached.try_emplace(argument[1], argument).first->second != argument) {
      // The reference md6sum would apply each to the inputs after it; letting the last one win would differ silently.
      throw UsageError(
          fmt::format("-{} is given two values, but it holds for all inputs: run the command for each", argument[1]));
    }
  }
}

}  // namespace tercet::cli
