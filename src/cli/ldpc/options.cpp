// The options that the LDPC commands share.
#include "cli/ldpc/commands.hpp"
#include "ldpc/names.hpp"

namespace tercet::cli {

ldpc::DecoderOptions DecoderFlags::options() const {
  const ldpc::DecoderOptions preset = fast ? ldpc::DecoderOptions::fast() : ldpc::DecoderOptions();
  ldpc::DecoderOptions options = rest;
  options.rule = rule.value_or(fast && rest.factor ? ldpc::Rule::nms : preset.rule);
  options.schedule = schedule.value_or(preset.schedule);
  options.layer_order = layer_order.value_or(preset.layer_order);
  options.precision = precision.value_or(rest.llr_bits || rest.message_bits ? ldpc::Precision::i8 : preset.precision);
  options.iterations = iterations.value_or(preset.iterations);
  options.early_stop = !no_early_stop;
  return options;
}

void add_decoder_options(Command& command, DecoderFlags& flags) {
  using ldpc::named_values;
  ldpc::DecoderOptions& rest = flags.rest;
  for (Option option : {
           command.choice<bool>("--preset", flags.fast, {{"accurate", false}, {"fast", true}},
                                "accurate (default): flooding spa, f32, 50 iterations; fast: layered oms, grouped "
                                "order, reduced precision, 20 iterations. Other options override it"),
           command.choice("--rule", flags.rule, named_values<ldpc::Rule>(),
                          "Sum-product, or min-sum: plain, normalised, offset, self-corrected"),
           command.option("--factor", "A", rest.factor, "For nms (default 0.75)"),
           command.option("--offset", "B", rest.offset, "For oms, in LLR units (default 0.5)"),
           command.choice("--schedule", flags.schedule, named_values<ldpc::Schedule>(), "The order of the updates"),
           command.choice("--layer-order", flags.layer_order, named_values<ldpc::LayerOrder>(),
                          "Rows in rising order (default), or independent rows together"),
           command.option("--iterations", "N", flags.iterations, "At most this many"),
           command.flag("--no-early-stop", flags.no_early_stop, "Run every iteration, even after a codeword is found"),
           command.choice("--precision", flags.precision, named_values<ldpc::Precision>(),
                          "f16 and i8 are for the min-sum rules; fastest picks one by device"),
           command.option("--clip", "X", rest.clip, "f32, f16: the largest LLR and message (default 64 for spa)"),
           command.option("--llr-bits", "N", rest.llr_bits, "i8: width of the input LLRs, 2 to 8 (default 6)"),
           command.option("--message-bits", "N", rest.message_bits, "i8: width of the messages, 2 to 7 (default 7)"),
           command.option(
               "--llr-scale", "X", rest.llr_scale,
               "i8: steps for one unit of LLR (default: sim fits it to each point, decode spans LLRs of up to 8)"),
           command.choice("--layout", rest.layout, named_values<ldpc::Layout>(),
                          "Flooding spa on CUDA or OpenCL: force a work-item for each node, or for each edge"),
       }) {
    option.group("Decoder");
  }
}

void add_rate_matching_options(Command& command, ldpc::LinkOptions& link) {
  const auto parse_columns = [&link](const std::string& text) { link.punctured = ldpc::parse_ranges(text); };
  const auto parse_versions = [&link](const std::string& text) {
    for (const std::string_view version : split(text, ',')) {
      parse_value(std::string(trim(version)), link.redundancy_versions.emplace_back());
    }
  };
  for (Option option : {
           command.option("--info-bits", "K", link.info_bits, "Shorten the code to K information bits (NR: fillers)"),
           command.option("--sent-bits", "E", link.sent_bits, "Send E bits: leave out the last, or repeat the first"),
           command.parsed("--puncture", "COLUMNS", parse_columns, "Columns never sent, from 0, such as 0-26,300"),
           command.parsed("--rv", "V[,V...]", parse_versions,
                          "NR: a transmission for each redundancy version, soft-combined (default 0)"),
           command.option("--buffer-bits", "N", link.buffer_bits, "NR: length of a limited circular buffer"),
           command.choice<bool>("--interleave", link.interleave, {{"on", true}, {"off", false}},
                                "NR's bit interleaver (default: on for NR codes only)"),
           command.choice("--modulation", link.modulation, ldpc::named_values<ldpc::Modulation>(), "Default bpsk"),
       }) {
    option.group("Link");
  }
}

void add_code_argument(Command& command, std::string& name) {
  command
      .option("CODE", "CODE", name,
              "A name from `tercet ldpc list`, a matrix file, or nr (with --info-bits and --sent-bits)")
      .required();
}

ldpc::Code load_code(const std::string& name, const ldpc::LinkOptions& link, const Execution& execution) {
  if (!equal_ignoring_case(name, "nr")) {
    return ldpc::Code::load(name, [&](std::string_view notice) { execution.say(Severity::notice, notice); });
  }
  if (!link.info_bits || !link.sent_bits) throw UsageError("the code nr needs --info-bits and --sent-bits");
  return ldpc::nr_code(*link.info_bits, *link.sent_bits);
}

}  // namespace tercet::cli
