// tercet ldpc kernel
#include "cli/ldpc/code_argument.hpp"
#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/sim/experiment.hpp"

namespace tercet::cli {
namespace {

using ldpc::gpu::Hardware;

struct KernelArguments {
  CodeArgument code;
  ldpc::GivenOptions given;
  std::optional<Hardware> target;
  std::string kind;
  bool soft = false;
  CommonOptions common;
};

/// Cards as their drivers describe them.
std::vector<std::pair<std::string, Hardware>> kernel_targets() {
  const auto card = [](int capability, std::size_t shared_kib, std::uint32_t multiprocessors) {
    return Hardware{.is_cuda = capability != 0,
                    .max_group_size = 1024,
                    .shared_bytes = shared_kib << 10U,
                    .multiprocessors = multiprocessors,
                    .compute_capability = capability};
  };
  return {{"sm_61", card(61, 48, 20)},
          {"sm_86", card(86, 99, 68)},
          {"sm_90", card(90, 227, 132)},
          {"gfx1030", card(0, 64, 36)},
          {"dg2", card(0, 64, 512)}};
}

int run_kernel(const KernelArguments& arguments) {
  const Execution execution = make_execution(arguments.common, ShowProgress::never);
  ldpc::SimulationOptions options = arguments.given.options();
  const ldpc::Code code = load_code(arguments.code, options.link, execution);
  std::optional<Hardware> hardware = arguments.target;
  if (!hardware) {
    const Device device = select_devices(execution).front();
    if (!runs_kernels(device)) throw UsageError("name a cuda or opencl device with --device, or a card with --target");
    hardware = ldpc::gpu::hardware_of(device, open_gpu(device).traits());
  }
  options.zero_word = !code.has_encoder();
  const ldpc::Experiment experiment(code, options, hardware->has_fast_halves());
  print(ldpc::gpu::kernel_source_text(*experiment.job(), *hardware, arguments.soft, arguments.kind));
  return 0;
}

}  // namespace

void add_kernel_command(Command& ldpc) {
  const auto arguments = std::make_shared<KernelArguments>();
  Command command = ldpc.add_command("kernel", "Print the source of the GPU kernel that decodes a code");
  add_code_argument(command, arguments->code);
  command.choice("--target", arguments->target, kernel_targets(), "For such a card, in place of --device");
  command.option("--kind", "NAME", arguments->kind, "This kind of kernel, not the fastest");
  command.flag("--soft", arguments->soft, "One that can give posteriors");
  add_device_options(command, arguments->common);
  add_table_options(command, ldpc::OptionGroup::decoder, arguments->given);
  add_table_options(command, ldpc::OptionGroup::rate_matching, arguments->given);
  command.examples({"tercet ldpc kernel wifi-648-1/2 --preset fast --target sm_86"});
  command.action([arguments] { return run_kernel(*arguments); });
}

}  // namespace tercet::cli
