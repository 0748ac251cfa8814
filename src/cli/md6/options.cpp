// tercet md6: its options
#include "cli/md6/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "md6/lists/listing.hpp"
#include "runtime/input_file.hpp"

namespace tercet::cli {
namespace {

/// What the command does; a bit each, so that an option can name all those that it serves.
enum Md6Mode : unsigned {
  kListing = 1,
  kChecking = 2,
  kAuditing = 4,
  kUpdating = 8,
  kWritingTree = 16,
  kLocating = 32,
  kProving = 64,
  kVerifying = 128,
};

struct Md6Action {
  Md6Mode mode;
  std::string_view option;
  int (*run)(const Md6Options&, const Execution&);
};

constexpr std::array<Md6Action, 8> kMd6Actions = {{{kListing, "listing", print_checksums},
                                                   {kChecking, "--check", check_lists},
                                                   {kAuditing, "--audit", audit_folders},
                                                   {kUpdating, "--update", update_from_folders},
                                                   {kWritingTree, "--write-tree", write_tree_file},
                                                   {kLocating, "--locate", print_damage},
                                                   {kProving, "--prove", write_proof},
                                                   {kVerifying, "--verify-proof", write_verified_range}}};

/// Declares options under a heading, and knows with which modes each may or must be given.
class ModeOptions {
 public:
  explicit ModeOptions(Command& command) : command_(command) {}

  void heading(std::string text) { heading_ = std::move(text); }

  Option flag(unsigned modes, const std::string& names, bool& target, const std::string& help) {
    return keep(modes, names, command_.flag(names, target, help));
  }
  template <class T>
  Option value(unsigned modes, const std::string& names, const std::string& value_name, T& target,
               const std::string& help) {
    return keep(modes, names, command_.option(names, value_name, target, help));
  }
  Option keep(unsigned modes, const std::string& names, Option option) {
    rules_.push_back({option.group(heading_), std::string(split(names, ',').back()), modes});
    return option;
  }
  /// These modes cannot do without the latest option.
  void required_by(unsigned modes) { rules_.back().required_by = modes; }

  [[nodiscard]] bool is_given(std::string_view name) const {
    return std::ranges::any_of(rules_, [&](const Rule& rule) { return rule.name == name && rule.option.given(); });
  }

  /// Throws UsageError for options that do not go together.
  [[nodiscard]] const Md6Action& chosen_action() const {
    const auto named =
        std::ranges::find_if(kMd6Actions, [&](const Md6Action& action) { return is_given(action.option); });
    const Md6Action& action = named == kMd6Actions.end() ? kMd6Actions.front() : *named;
    for (const Rule& rule : rules_) {
      if (rule.option.given() && (rule.modes & action.mode) == 0) {
        throw UsageError(action.mode == kListing ? fmt::format("{} needs {}", rule.name, options_of(rule.modes))
                                                 : fmt::format("{} cannot go with {}", rule.name, action.option));
      }
      if (!rule.option.given() && (rule.required_by & action.mode) != 0)
        throw UsageError(fmt::format("{} needs {}", action.option, rule.name));
    }
    return action;
  }

 private:
  struct Rule {
    Option option;
    std::string name;
    unsigned modes = 0;
    unsigned required_by = 0;
  };

  static std::string options_of(unsigned modes) {
    std::vector<std::string_view> names;
    for (const Md6Action& action : kMd6Actions) {
      if ((modes & action.mode) != 0) names.push_back(action.option);
    }
    return fmt::to_string(fmt::join(names, " or "));
  }

  Command command_;
  std::string heading_;
  std::vector<Rule> rules_;
};

/// "4096", "1e9", "512K", "2MiB"
std::uint64_t parse_byte_count(std::string_view text) {
  std::string number = to_lower(trim(text));
  if (number.ends_with("ib")) number.resize(number.size() - 2);
  const std::size_t unit = number.empty() ? std::string::npos : std::string_view("kmgt").find(number.back());
  const unsigned shift = unit == std::string::npos ? 0 : 10 * (unit + 1);
  std::uint64_t count = 0;
  parse_value(shift == 0 ? std::string(trim(text)) : number.substr(0, number.size() - 1), count);
  if (count > UINT64_MAX >> shift) throw UsageError(excerpt(text) + " is out of range");
  return count << shift;
}

md6::ByteRange parse_byte_range(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() != 2) throw UsageError(excerpt(text) + " is not OFFSET:LENGTH");
  return {parse_byte_count(parts[0]), parse_byte_count(parts[1])};
}

void add_bounded(Command& command, const std::string& names, const std::string& value_name, int least, int most,
                 std::optional<int>& target, const std::string& help) {
  const auto parse = [=, &target](const std::string& text) {
    parse_value(text, target);
    if (target < least || target > most) throw UsageError(fmt::format("must be {} to {}, not {}", least, most, text));
  };
  command.parsed(names, value_name, parse, fmt::format("{}, {} to {}", help, least, most)).group("Parameters");
}

void add_parameter_options(Command& command, Md6Options& options) {
  md6::StatedParameters& stated = options.lists.parameters;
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

void add_listing_options(ModeOptions& add, Md6Options& options) {
  constexpr unsigned kNewLines = kListing | kWritingTree | kUpdating;
  md6::LineStyle& style = options.lists.style;
  add.heading("Output");
  add.value(kListing | kWritingTree | kProving | kVerifying, "-o,--output", "FILE", options.output,
            "Write to this file, which is replaced only when all is written");
  add.required_by(kProving);
  const Option json = add.flag(kNewLines | kChecking | kAuditing | kLocating, "--json", options.common.json,
                               "Print one JSON object for each file or stretch");
  const Option tag =
      add.flag(kNewLines, "--tag", style.tagged, "Write 'MD6-256 (name) = digest', whose label carries the parameters")
          .excludes(json);
  add.flag(kListing | kWritingTree, "--no-names", style.nameless, "Write only the digests")
      .excludes(tag)
      .excludes(json);
  add.flag(kNewLines, "-z,--zero", style.zero, "End lines with NUL, and escape no names").excludes(json);
  add.flag(kNewLines, "-b,--binary", style.binary, "Write '*' before names; files are always read as they are");
  static bool text = false;
  add.flag(kNewLines, "-t,--text", text, "Accepted for compatibility; changes nothing");
}

void add_selection_options(Command& command, ModeOptions& add, Md6Options& options) {
  constexpr unsigned kWalking = kListing | kAuditing | kUpdating;
  md6::ListOptions& lists = options.lists;
  add.heading("Which files");
  add.flag(kWalking, "-R,--recursive", options.recursive,
           "Hash the regular files under each folder, in the order of their names");
  add.flag(kWalking, "--follow-links", lists.follow_links, "Follow symbolic links under a folder");
  add.flag(kWalking, "--one-file-system", lists.one_file_system, "Pass over what is mounted under a folder");
  add.keep(kWalking | kChecking, "--exclude",
           command.list("--exclude", "GLOB", lists.exclude, "Pass over files and folders that match; may be repeated"));
  add.value(kWalking, "--files-from", "FILE", options.files_from,
            "Take names from a file: one to a line, or each before a NUL");
  const auto set_directory = [&lists](const std::string& text) {
    if (text.empty()) throw UsageError("the name of the folder is empty");
    lists.directory = text;
  };
  add.keep(
      kWalking | kChecking, "--directory",
      command.parsed("-C,--directory", "DIR", set_directory, "Look the named or listed files up under this folder"));
}

void add_checking_options(ModeOptions& add, Md6Options& options) {
  constexpr unsigned kReading = kChecking | kAuditing | kUpdating;
  static bool check = false;
  add.heading("Checking lists");
  add.flag(kChecking, "-c,--check", check, "Check the files that lists name; --quiet drops the OK lines");
  add.value(kAuditing, "--audit", "LIST", options.list,
            "Report the changed, missing, added and moved files of folders");
  add.value(kUpdating, "--update", "LIST", options.list,
            "Add the folders' new files to a list, and drop the missing ones");
  add.flag(kUpdating, "--replace-changed", options.lists.replace_changed,
           "With --update: read the listed files too, and take their new digests");
  add.flag(kReading, "--status", options.status_only, "Print no results: the exit status tells");
  add.flag(kReading, "-w,--warn", options.warn, "Name each malformed line");
  add.flag(kReading, "--strict", options.lists.strict,
           "Fail on a malformed line, or weak parameters that only the list asks for");
  add.flag(kChecking, "--ignore-missing", options.lists.ignore_missing,
           "With --check: pass over files that do not exist");
}

void add_proof_options(Command& command, ModeOptions& add, Md6Options& options) {
  const auto set_range = [&options](const std::string& text) { options.range = parse_byte_range(text); };
  const auto set_group = [&options](const std::string& text) { options.group_bytes = parse_byte_count(text); };
  add.heading("Inside one file");
  add.value(kWritingTree, "--write-tree", "TREE", options.tree, "Also save a tree file, of 128 bytes for each group");
  add.keep(kWritingTree, "--group-size",
           command.parsed("--group-size", "BYTES", set_group, "With --write-tree: 2K, 8K, 32K ... 32M (default 512K)"));
  add.value(kLocating, "--locate", "TREE", options.tree, "Print the damaged stretches of a copy; needs --digest");
  add.keep(kProving, "--prove",
           command.parsed("--prove", "OFFSET:LENGTH", set_range, "Write a proof that holds these bytes; needs -o"));
  add.value(kProving, "--tree", "TREE", options.tree, "With --prove: read only the groups that the proof needs");
  add.value(kVerifying, "--verify-proof", "PROOF", options.proof,
            "Write a proof's bytes if they are true; needs --digest and --range");
  add.value(kLocating | kVerifying, "--digest", "HEX", options.digest,
            "The file's ordinary digest, from a trusted source");
  add.required_by(kLocating | kVerifying);
  add.keep(kVerifying, "--range",
           command.parsed("--range", "OFFSET:LENGTH", set_range, "The bytes that the proof must hold"));
  add.required_by(kVerifying);
}

std::string read_key(const std::string& path) {
  std::string key(md6::kMaxKeyBytes + 1, '\0');
  key.resize(InputFile(path).read(key, {}));
  if (key.size() > md6::kMaxKeyBytes) {
    throw UsageError(
        fmt::format("--key-file: {} has more than {} bytes; a final newline counts", path, md6::kMaxKeyBytes));
  }
  return key;
}

/// An empty key is no key, but more often it is a failed pipe or an unset variable.
void tell_of_empty_key(const Md6Options& options) {
  const std::string source = options.key_file ? printable(*options.key_file) : "-K";
  if (options.lists.strict) throw InputError("the key from " + source + " is empty");
  print_error("warning: the key from " + source + " is empty, so no key is used");
}

/// Checks the positional arguments against the mode, and gives them their default.
void settle_inputs(Md6Options& options, const Md6Action& action) {
  std::vector<std::string>& inputs = options.inputs;
  const auto spelled =
      std::ranges::find_if(inputs, [](const std::string& input) { return input.starts_with(kSpelledMark); });
  if (action.mode != kListing && spelled != inputs.end())
    throw UsageError(fmt::format("{} takes names of files, not {}", action.option, excerpt(spelled->substr(1))));
  if (action.mode == kVerifying && !inputs.empty())
    throw UsageError("--verify-proof takes no FILE: the proof holds the bytes");
  if ((action.mode & (kWritingTree | kLocating | kProving)) != 0 && inputs.size() != 1)
    throw UsageError(fmt::format("{} takes one FILE", action.option));
  if (inputs.empty() && !options.files_from) {
    if ((action.mode & (kAuditing | kUpdating)) != 0)
      throw UsageError(fmt::format("{} takes a LIST and then a folder", action.option));
    if (action.mode != kVerifying) inputs = {"-"};
  }
  const int readers = static_cast<int>(std::ranges::count(inputs, "-") > 0) +
                      static_cast<int>(options.key_file == "-") + static_cast<int>(options.files_from == "-") +
                      static_cast<int>(options.list == "-") + static_cast<int>(options.proof == "-") +
                      static_cast<int>(options.tree == "-" && action.mode != kWritingTree);
  if (readers > 1) throw UsageError("standard input cannot serve for two things, such as the key and an input");
  options.lists.reads_standard_input = readers == 0;
}

int run_md6(Md6Options& options, const Md6Action& action) {
  if (action.mode == kListing && !options.recursive && (options.lists.follow_links || options.lists.one_file_system))
    throw UsageError("--follow-links and --one-file-system need --recursive");
  settle_inputs(options, action);
  md6::StatedParameters& parameters = options.lists.parameters;
  if (options.key_file) parameters.key = read_key(*options.key_file);
  if (parameters.key && parameters.key->empty()) tell_of_empty_key(options);
  md6::validate(parameters.complete());
  if (options.files_from) std::ranges::move(md6::read_names(*options.files_from), std::back_inserter(options.inputs));
  return action.run(options,
                    make_execution(options.common, options.progress ? ShowProgress::always : ShowProgress::never));
}

}  // namespace

std::vector<std::filesystem::path> Md6Options::other_inputs() const {
  std::vector<std::filesystem::path> paths;
  if (key_file) paths.emplace_back(*key_file);
  if (files_from) paths.emplace_back(*files_from);
  return paths;
}

void add_md6_command(Command& root) {
  const auto options = std::make_shared<Md6Options>();
  Command command =
      root.add_command("md6", "Print or check MD6 checksums (MD6 was a SHA-3 candidate; it is not a standard)");
  command.list("FILE", "", options->inputs,
               "Files or folders, or with --check lists. None, or -, is standard input; -Mtext is that text");
  command.version_flag();
  add_parameter_options(command, *options);
  ModeOptions add(command);
  add_listing_options(add, *options);
  add_selection_options(command, add, *options);
  add_checking_options(add, *options);
  add_proof_options(command, add, *options);
  command.flag("--progress", options->progress, "Show progress on standard error");
  using md6::GpuKernel;
  command.choice<GpuKernel>(
      "--kernel", options->lists.parameters.gpu_kernel,
      {{"auto", GpuKernel::automatic}, {"wide", GpuKernel::wide}, {"cooperative", GpuKernel::cooperative}},
      "The GPU kernel: one thread to a compression, or sixteen");
  add_device_options(command, options->common);
  command.examples({"tercet md6 big.iso", "tercet md6 --tag -d 512 --recursive photos -o photos.md6",
                    "tercet md6 --check --quiet photos.md6 -C /mnt/backup", "tercet md6 --audit photos.md6 photos",
                    "tercet md6 --write-tree big.tree big.iso", "tercet md6 --locate big.tree --digest HEX copy.iso",
                    "tercet md6 --prove 1G:4096 --tree big.tree big.iso -o part.proof",
                    "tercet md6 --verify-proof part.proof --digest HEX --range 1G:4096 > part",
                    "tar c photos | tercet md6 --key-file secret.key"});
  command.action([options, rules = std::move(add)] { return run_md6(*options, rules.chosen_action()); });
}

void rewrite_md6_arguments(std::vector<std::string>& arguments) {
  constexpr auto kTakeAnyText = std::to_array<std::string_view>(
      {"-K", "--key-file", "--device", "--kernel", "-o", "--output", "-C", "--directory", "--exclude", "--files-from",
       "--audit", "--update", "--write-tree", "--locate", "--tree", "--verify-proof"});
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
