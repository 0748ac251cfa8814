#include "ldpc_options.hpp"

namespace tercet::python {
namespace {

ldpc::LinkOptions read_link_options(Keywords& keywords) {
  ldpc::LinkOptions link;
  keywords.read("modulation", link.modulation);
  keywords.read("demapper", link.demapper);
  keywords.read("channel", link.channel);
  keywords.read("fading_block", link.fading_block);
  keywords.read("info_bits", link.info_bits);
  keywords.read("sent_bits", link.sent_bits);
  keywords.read("punctured", link.punctured);
  keywords.read("redundancy_versions", link.redundancy_versions);
  keywords.read("buffer_bits", link.buffer_bits);
  keywords.read("interleave", link.interleave);
  return link;
}

}  // namespace

void Keywords::finish() const {
  if (values_.empty()) return;
  const std::string name = nb::repr(*values_.keys().begin()).c_str();
  throw nb::type_error(("unexpected keyword argument " + name).c_str());
}

ldpc::DecoderOptions read_decoder_options(Keywords& keywords) {
  std::string preset = "accurate";
  keywords.read("preset", preset);
  ldpc::DecoderOptions decoder;
  if (ldpc::find_word(preset, {"accurate", "fast"}) == 1) decoder = ldpc::DecoderOptions::fast();
  keywords.read("schedule", decoder.schedule);
  keywords.read("layer_order", decoder.layer_order);
  keywords.read("layout", decoder.layout);
  keywords.read("iterations", decoder.iterations);
  keywords.read("early_stop", decoder.early_stop);
  keywords.read("factor", decoder.factor);
  keywords.read("offset", decoder.offset);
  keywords.read("clip", decoder.clip);
  keywords.read("llr_bits", decoder.llr_bits);
  keywords.read("message_bits", decoder.message_bits);
  keywords.read("llr_scale", decoder.llr_scale);
  // As on the command line, these options imply the rule or precision that they belong to.
  if (decoder.factor && decoder.rule == ldpc::Rule::oms) decoder.rule = ldpc::Rule::nms;
  if (decoder.llr_bits || decoder.message_bits) decoder.precision = ldpc::Precision::i8;
  keywords.read("rule", decoder.rule);
  keywords.read("precision", decoder.precision);
  return decoder;
}

ldpc::SimulationOptions read_simulation_options(Keywords& keywords) {
  ldpc::SimulationOptions options{.decoder = read_decoder_options(keywords), .link = read_link_options(keywords)};
  keywords.read("axis", options.axis);
  keywords.read("points", options.points);
  keywords.read("errors", options.stop.errors);
  keywords.read("frames", options.stop.frames);
  keywords.read("seconds", options.stop.seconds);
  keywords.read("min_fer", options.stop.min_fer);
  keywords.read("min_ber", options.stop.min_ber);
  keywords.read("seed", options.seed);
  keywords.read("zero_word", options.zero_word);
  keywords.read("output", options.output);
  return options;
}

}  // namespace tercet::python
