#include "cli/mersenne/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/json_line.hpp"
#include "mersenne/search/classes.hpp"
#include "mersenne/search/load_limits.hpp"
#include "mersenne/search/wording.hpp"
#include "runtime/clock.hpp"

namespace tercet::cli {
namespace {

// mfaktc counts CUDA devices from 0. mfakto's "c" is the CPU, and its "g" the first GPU.
std::string device_of_mfaktc(const std::string& text) {
  if (text == "c") return "cpu";
  std::uint32_t number = 0;
  if (text != "g") parse_value(text, number);
  std::vector<Device> gpus = devices();
  const bool has_cuda = std::ranges::count(gpus, Backend::cuda, &Device::backend) > 0;
  std::erase_if(gpus,
                [&](const Device& device) { return !device.is_gpu || (has_cuda && device.backend != Backend::cuda); });
  if (number < gpus.size()) return gpus[number].id;
  const std::string of_mfakto = number < 10 ? ""
                                            : fmt::format(
                                                  " To mfakto it means device {} of OpenCL platform {}, but Tercet "
                                                  "numbers the devices of all platforms in one row.",
                                                  number % 10, number / 10);
  throw DeviceError(
      fmt::format("-d {}: GPUs are counted from 0, and {} can be used here.{} `tercet devices` lists them, and says "
                  "why a kind is missing; name one with --device cuda:N or --device opencl:N",
                  text, gpus.size(), of_mfakto));
}

// "0.5", "50" and "50%" are the same.
double parse_share(std::string text) {
  const bool has_sign = text.ends_with('%');
  if (has_sign) text.pop_back();
  double value = 0;
  parse_value(text, value);
  return has_sign || value > 1 ? value / 100 : value;
}

}  // namespace

void add_mersenne_device_options(Command& command, CommonOptions& common) {
  add_device_options(command, common);
  const auto parse_device = [&common](const std::string& text) { common.device = device_of_mfaktc(text); };
  const auto parse_level = [&common](const std::string& text) {
    std::uint32_t level = 0;
    parse_value(text, level);
    common.quiet = level == 0;
    common.verbose = level > 1;
  };
  command.parsed("-d", "N", parse_device, "The GPU, counted from 0; c is the CPU").group("As in mfaktc");
  command.parsed("-v", "LEVEL", parse_level, "0 is --quiet; 2 and 3 are --verbose").group("As in mfaktc");
}

void add_kernel_option(Command& command, std::string& kernel) {
  command.option("--kernel", "NAME", kernel, "Use this kernel, not the fastest; `tercet bench mersenne` lists them");
}

void add_form_option(Command& command, std::optional<mersenne::Form>& form) {
  command.choice<mersenne::Form>("--form", form,
                                 {{"mersenne", mersenne::Form::mersenne}, {"wagstaff", mersenne::Form::wagstaff}},
                                 "The numbers: 2^P - 1 (default), or (2^P + 1)/3");
}

void add_ini_option(Command& command, std::filesystem::path& ini_file) {
  const auto set_file = [&ini_file](const std::string& text) { ini_file = text; };
  command.parsed("-i,--inifile", "FILE", set_file, "Read the folder's settings from FILE, not mfaktc.ini");
}

void add_search_options(Command& command, mersenne::Options& options) {
  add_kernel_option(command, options.kernel);
  const auto parse_witnesses = [&options](const std::string& text) {
    parse_value(text, options.witnesses);
    if (options.witnesses < 0 || options.witnesses > mersenne::kMaxWitnesses) {
      throw UsageError("must be from 0 to " + std::to_string(mersenne::kMaxWitnesses));
    }
  };
  command.parsed("--witnesses", "N", parse_witnesses,
                 "Collect about N witnesses (default: up to 1500, by the job's size); 0 turns the audit off");
  const auto set_share = [&options](const std::string& text) {
    options.gpu_share = parse_share(text);
    mersenne::load_limits_of(options);
  };
  const auto set_niceness = [&options](const std::string& text) {
    parse_value(text, options.niceness);
    mersenne::load_limits_of(options);
  };
  command.parsed("--gpu-share", "SHARE", set_share, "Keep the GPU busy for only this share of the time, as 0.5 or 50%");
  command.parsed(
      "--nice", "N", set_niceness,
      fmt::format("Low priority for the CPU's threads, from 0 (none) to 19 (default: {})", options.niceness));
}

Execution mersenne_execution(const CommonOptions& common) {
  Execution execution = make_execution(common, ShowProgress::never);
  execution.stop = stop_on_signals();
  return execution;
}

void report_search(const CommonOptions& common, mersenne::Options& options) {
  if (common.quiet) return;
  options.on_factor = [](const mersenne::Job& job, mersenne::Uint128 factor) {
    print_error("found the factor " + mersenne::to_decimal(factor) + " of " + mersenne::number_name(job));
  };
  options.on_status = [since_line = Stopwatch()](const mersenne::Status& status) mutable {
    constexpr double kSecondsPerLine = 60;
    if (status_is_on_terminal()) {
      show_status(mersenne::describe_status(status));
    } else if (since_line.seconds() >= kSecondsPerLine) {
      since_line.restart();
      print_note(mersenne::describe_status(status));
    }
  };
}

// Not by JsonLine, which would take longer than a sweep's search.
void print_mersenne_result(const mersenne::Result& result, bool json) {
  const mersenne::Job& job = result.job;
  if (!json) {
    for (const mersenne::Uint128 factor : result.factors) print(mersenne::describe_factor(job, factor) + "\n");
    print(mersenne::describe_result(result) + "\n");
    return;
  }
  const std::string k_range =
      job.k_range ? fmt::format(R"("krange":["{}","{}"],)", job.k_range->first, job.k_range->last) : "";
  const std::string factors = result.factors.empty() ? "" : fmt::format("\"{}\"", fmt::join(result.factors, "\",\""));
  print(fmt::format(R"({{{}"exponent":{},"bitlo":{},"bithi":{},{}"factors":[{}],"rangecomplete":{},"witnesses":{},)"
                    R"("ghzdays":{},"seconds":{},"kernel":{},"device":{}}})"
                    "\n",
                    job.form == mersenne::Form::wagstaff ? R"("form":"wagstaff",)" : "", job.exponent, job.bit_lo,
                    job.bit_hi, k_range, factors, result.range_complete, result.audit.witnesses.size(),
                    json_value(mersenne::unchecked_ghz_days(job)), json_value(result.seconds),
                    json_value(result.kernel), json_value(result.device)));
}

}  // namespace tercet::cli
