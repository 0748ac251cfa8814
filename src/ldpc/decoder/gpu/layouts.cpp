// The kinds "node" and "edge": the two architectures of Savinkov and Naumenko's paper (kernels/layouts.cl).
#include <algorithm>

#include "ldpc/code/gpu_encoder.hpp"
#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/decoder/gpu/kernels/layouts.cl.hpp"

namespace tercet::ldpc::gpu {
namespace {

std::uint32_t widest_node(std::span<const std::uint32_t> starts) {
  std::uint32_t widest = 1;
  for (std::size_t i = 1; i < starts.size(); ++i) widest = std::max(widest, starts[i] - starts[i - 1]);
  return widest;
}

class LayoutDecoder final : public DeviceDecoder {
 public:
  LayoutDecoder(const DecoderJob& job, Gpu& gpu)
      : job_(job),
        graph_(job.graph),
        by_edge_(job.options.layout == Layout::edge),
        // 64 MiB of messages each way, so that a launch's overhead is lost in its work.
        most_frames_(std::clamp((1U << 24) / std::max(graph_.edges(), graph_.n()), 1U, 1U << 15)),
        gpu_(gpu),
        program_(gpu.load(kernels::layouts)),
        checks_(program_.kernel(by_edge_ ? "checks_by_edge" : "checks_by_node")),
        bits_(program_.kernel("update_bits")),
        check_grid_(paper_grid(graph_.m(), by_edge_ ? widest_node(graph_.row_starts()) : 1, checks_.max_group_size())),
        bit_grid_(paper_grid(graph_.n(), by_edge_ ? widest_node(graph_.column_starts()) : 1, bits_.max_group_size())),
        row_starts_(upload_indices(gpu, graph_.row_starts())),
        row_columns_(upload_indices(gpu, graph_.row_columns())),
        column_starts_(upload_indices(gpu, graph_.column_starts())),
        column_edges_(upload_indices(gpu, graph_.column_edges())) {}

  [[nodiscard]] std::uint32_t slots() const override { return most_frames_ / 16 + 1; }

  /// As in the paper, the time is that of the iterations alone.
  double decode(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch) override {
    const std::uint32_t n = graph_.n();
    const std::uint32_t early_stop = job_.options.early_stop ? 1 : 0;
    double seconds = 0;
    for (std::uint32_t first = 0; first < batch.frames && !batch.stop.is_set(); first += frames_) {
      make_room(std::min(most_frames_, batch.frames - first));
      launch(stream, "clamp_inputs", n, {batch.llrs, first, n, arithmetic.llr_limit, arithmetic.known, inputs_});
      stream.zero(failed_at_, 0, frames_ * sizeof(std::uint32_t));
      stream.wait();  // or the launches below would be queued behind these, and their cost hidden
      stream.start_timer();
      iterate(stream, arithmetic, batch);
      seconds += stream.stop_timer();
      launch(stream, "store_results", batch.output_columns,
             {posteriors_, failed_at_, n, tie(), arithmetic.iterations, early_stop, first, batch.output_columns,
              batch.output_stride, batch.bits, batch.posteriors, batch.iterations, batch.converged});
    }
    stream.wait();
    return seconds;
  }

 private:
  /// What a posterior of 0 decides.
  [[nodiscard]] std::uint32_t tie() const { return job_.ties_decide_one ? 1 : 0; }

  void launch(Stream& stream, const std::string& name, std::uint32_t items, std::initializer_list<Argument> arguments) {
    const Kernel& kernel = program_.kernel(name);
    stream.launch(kernel, grid_of_rows(kernel, items, frames_), arguments);
  }

  void make_room(std::uint32_t frames) {
    const auto reserve = [&](Buffer& buffer, std::size_t each) {
      if (buffer.bytes < 4 * each * frames) buffer = gpu_.allocate(4 * each * frames);
    };
    frames_ = check_grid_.groups_y = bit_grid_.groups_y = frames;
    reserve(failed_at_, 1);
    for (Buffer* buffer : {&inputs_, &posteriors_}) reserve(*buffer, graph_.n());
    for (Buffer* buffer : {&to_checks_, &to_bits_}) reserve(*buffer, graph_.edges());
  }

  void iterate(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch) {
    const bool early_stop = job_.options.early_stop;
    const std::uint32_t iterations_per_look = early_stop ? 5 : 20;  // at whether the batch is done, or still wanted
    const std::uint32_t edges = graph_.edges();
    std::vector<std::uint32_t> last_failures(frames_);
    launch(stream, "send_inputs", edges, {row_columns_, edges, graph_.n(), inputs_, to_checks_});
    for (std::uint32_t iteration = 1; iteration <= arithmetic.iterations; ++iteration) {
      const std::uint32_t active_from = early_stop ? iteration - 1 : 0;
      stream.launch(
          checks_, check_grid_,
          {row_starts_, graph_.m(), edges, failed_at_, active_from, to_checks_, to_bits_, arithmetic.message_limit});
      stream.launch(bits_, bit_grid_,
                    {column_starts_, graph_.n(), edges, failed_at_, active_from, column_edges_, inputs_, to_bits_,
                     to_checks_, posteriors_});
      const bool last = iteration == arithmetic.iterations;
      if (early_stop || (last && batch.converged.bytes != 0)) {
        launch(stream, "test_checks", graph_.m(),
               {row_starts_, row_columns_, graph_.m(), graph_.n(), posteriors_, tie(), iteration, failed_at_});
      }
      if (last || iteration % iterations_per_look != 0) continue;
      stream.download(last_failures.data(), failed_at_, 0, frames_ * sizeof(std::uint32_t));
      stream.wait();
      if (batch.stop.is_set() || (early_stop && std::ranges::max(last_failures) < iteration)) return;
    }
  }

  const DecoderJob& job_;
  const Code& graph_;
  bool by_edge_;
  std::uint32_t most_frames_;
  Gpu& gpu_;
  const Program& program_;
  const Kernel& checks_;
  const Kernel& bits_;
  Grid check_grid_;
  Grid bit_grid_;
  Buffer row_starts_, row_columns_, column_starts_, column_edges_;

  std::uint32_t frames_ = 0;  // in hand
  Buffer inputs_, posteriors_, to_checks_, to_bits_, failed_at_;
};

DeviceOffer layout_offer(const DecoderJob& job, std::string name) {
  return {.name = std::move(name),
          .source = &kernels::layouts,
          .seconds =
              [&job](double frames) { return job.typical_iterations() * (8e-6 + frames * job.graph.edges() / 4e10); },
          .start = [&job](Gpu& gpu) { return std::make_unique<LayoutDecoder>(job, gpu); }};
}

}  // namespace

Grid paper_grid(std::uint32_t nodes, std::uint32_t items_per_node, std::uint32_t max_group_size) {
  const std::uint32_t width = std::min(items_per_node, max_group_size);
  const std::uint32_t nodes_per_group = std::min(nodes, max_group_size / width);
  return {.groups = divide_up(nodes, nodes_per_group), .group_size = width, .group_size_y = nodes_per_group};
}

std::optional<DeviceOffer> offer_node_layout(const DecoderJob& job, const Hardware& /*hardware*/, bool /*soft*/) {
  return layout_offer(job, "node, one work-item per node");
}

std::optional<DeviceOffer> offer_edge_layout(const DecoderJob& job, const Hardware& /*hardware*/, bool /*soft*/) {
  return layout_offer(job, "edge, one work-item per edge");
}

}  // namespace tercet::ldpc::gpu
