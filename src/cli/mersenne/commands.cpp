#include "cli/mersenne/commands.hpp"

#include <algorithm>

#include "cli/json_line.hpp"
#include "mersenne/search/wording.hpp"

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
  return number < gpus.size() ? gpus[number].id : "cuda:" + std::to_string(number);  // refused later, with the reason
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

void add_form_option(Command& command, mersenne::Form& form) {
  command.choice<mersenne::Form>("--form", form,
                                 {{"mersenne", mersenne::Form::mersenne}, {"wagstaff", mersenne::Form::wagstaff}},
                                 "The numbers: 2^P - 1 (default), or (2^P + 1)/3");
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
  if (status_is_on_terminal()) {
    options.on_status = [](const mersenne::Status& status) { show_status(mersenne::describe_status(status)); };
  }
}

void print_mersenne_result(const mersenne::Result& result, bool json) {
  const mersenne::Job& job = result.job;
  if (!json) {
    for (const mersenne::Uint128 factor : result.factors) print_line(mersenne::describe_factor(job, factor));
    print_line(mersenne::describe_result(result));
    return;
  }
  std::vector<std::string> factors(result.factors.size());
  std::ranges::transform(result.factors, factors.begin(), mersenne::to_decimal);
  JsonLine line;
  if (job.form == mersenne::Form::wagstaff) line.add("form", "wagstaff");
  line.add("exponent", job.exponent).add("bitlo", job.bit_lo).add("bithi", job.bit_hi);
  if (job.k_range) {
    line.add("krange", std::vector{mersenne::to_decimal(job.k_range->first), mersenne::to_decimal(job.k_range->last)});
  }
  line.add("factors", factors).add("rangecomplete", result.range_complete);
  line.add("witnesses", result.audit.witnesses.size()).add("ghzdays", mersenne::ghz_days(job));
  line.add("seconds", result.seconds).add("kernel", result.kernel).add("device", result.device).print();
}

}  // namespace tercet::cli
