#include "ldpc/decoder/job.hpp"

#include "runtime/text.hpp"

namespace tercet::ldpc {

std::shared_ptr<const DecoderJob> make_decoder_job(const Code& graph, const DecoderOptions& options,
                                                   bool ties_decide_one) {
  Layers layers;
  if (options.schedule == Schedule::layered) {
    layers = options.layer_order == LayerOrder::natural ? natural_layers(graph) : grouped_layers(graph);
  }
  return std::make_shared<const DecoderJob>(graph, std::move(layers), options, ties_decide_one);
}

std::string forced_kind() {
  const std::string text = environment("TERCET_LDPC_KERNEL");
  return text == "auto" ? "" : text;
}

}  // namespace tercet::ldpc
