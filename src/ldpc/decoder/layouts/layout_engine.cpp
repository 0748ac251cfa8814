#include "ldpc/decoder/layouts/layout_engine.hpp"

#include <algorithm>

#include "ldpc/code/gpu_encoder.hpp"
#include "ldpc/decoder/layouts/kernels/layouts.cl.hpp"
#include "ldpc/link/channel_settings.hpp"
#include "runtime/devices.hpp"
#include "runtime/rounding.hpp"

namespace tercet::ldpc {
namespace {

std::uint32_t widest_node(std::span<const std::uint32_t> starts) {
  std::uint32_t widest = 1;
  for (std::size_t i = 1; i < starts.size(); ++i) widest = std::max(widest, starts[i] - starts[i - 1]);
  return widest;
}

class LayoutEngine final : public FrameEngine {
 public:
  LayoutEngine(std::shared_ptr<const Setup> setup, Gpu& gpu)
      : setup_(std::move(setup)),
        graph_(setup_->graph),
        link_(setup_->link),
        by_edge_(setup_->options.layout == Layout::edge),
        iterations_(static_cast<std::uint32_t>(setup_->options.iterations)),
        gpu_(gpu),
        program_(gpu.load(kernels::layouts)),
        checks_(program_.kernel(by_edge_ ? "checks_by_edge" : "checks_by_node")),
        bits_(program_.kernel("update_bits")),
        check_grid_(paper_grid(graph_.m(), by_edge_ ? widest_node(graph_.row_starts()) : 1, checks_.max_group_size())),
        bit_grid_(paper_grid(graph_.n(), by_edge_ ? widest_node(graph_.column_starts()) : 1, bits_.max_group_size())),
        row_starts_(upload_indices(gpu, graph_.row_starts())),
        row_columns_(upload_indices(gpu, graph_.row_columns())),
        column_starts_(upload_indices(gpu, graph_.column_starts())),
        column_edges_(upload_indices(gpu, graph_.column_edges())),
        stream_(gpu.make_stream()) {}

  [[nodiscard]] BatchSizes batch_sizes() const override {
    // 64 MiB of messages each way, so that a launch's overhead is lost in its work.
    const std::uint32_t most = std::clamp((1U << 24) / std::max(graph_.edges(), graph_.n()), 1U, 1U << 15);
    return {most / 16 + 1, most};
  }

  [[nodiscard]] std::string kernel_name() const override {
    return by_edge_ ? "one work-item per edge" : "one work-item per node";
  }

  void decode(const Arithmetic& arithmetic, std::span<const float> llrs, const DecodeOutput& output) override {
    const std::size_t n = graph_.n();
    std::vector<float> posteriors;
    for (std::size_t first = 0; first < llrs.size() / n; first += frames_) {
      start_batch(static_cast<std::uint32_t>(std::min<std::size_t>(batch_sizes().most, llrs.size() / n - first)));
      posteriors.resize(frames_ * n);
      stream_->upload(posteriors_, 0, &llrs[first * n], posteriors.size() * sizeof(float));
      clamp_inputs(arithmetic);
      iterate(arithmetic, 0, true);
      fetch(posteriors, posteriors_);
      for (std::size_t i = 0; i < posteriors.size(); ++i) {
        if (!output.bits.empty()) output.bits[first * n + i] = posteriors[i] < 0 ? 1 : 0;
        if (!output.posteriors.empty()) output.posteriors[first * n + i] = posteriors[i];
      }
      for (std::uint32_t frame = 0; frame < frames_; ++frame) {
        if (!output.iterations.empty()) output.iterations[first + frame] = iterations_of(frame);
        if (!output.converged.empty()) output.converged[first + frame] = converged(frame) ? 1 : 0;
      }
    }
  }

  std::optional<std::uint64_t> decode_cuda(const Arithmetic& /*arithmetic*/, std::span<const float> /*llrs*/,
                                           const DecodeOutput& /*output*/) override {
    throw UsageError("only the tuned layout decodes from CUDA memory");
  }

  Tally simulate(const Point& point, FrameRange frames) override {
    const std::uint32_t tie = link_.zero_word ? 1 : 0;
    Tally tally{std::vector<std::uint64_t>(iterations_ + 1), {}, timed_decode(point, frames, tie, true)};
    const auto count = static_cast<std::uint32_t>(link_.data_columns.size());
    stream_->zero(bit_errors_, 0, frames_ * sizeof(std::uint32_t));
    launch("count_errors", count, frames_,
           {frames.first, chain_->data_columns, count, words_, chain_->word_count, posteriors_, graph_.n(), tie,
            bit_errors_});
    std::vector<std::uint32_t> bit_errors(frames_);
    fetch(bit_errors, bit_errors_);
    for (std::uint32_t frame = 0; frame < frames_; ++frame) {
      ++tally.iteration_histogram[iterations_of(frame)];
      if (bit_errors[frame] != 0) tally.failures.push_back({frame, bit_errors[frame], converged(frame) ? 1U : 0U});
    }
    return tally;
  }

  std::vector<float> receive(const Point& point, FrameRange frames) override {
    transmit(point, frames);
    std::vector<float> llrs(std::size_t{frames.count} * graph_.n());
    fetch(llrs, posteriors_);
    return llrs;
  }

  double time_decoder(const Point& point, FrameRange frames) override {
    return timed_decode(point, frames, link_.zero_word ? 1 : 0, false);
  }

 private:
  // What a simulation needs besides the decoder.
  struct Chain {
    std::optional<GpuEncoder> encoder;
    std::uint32_t word_count = 0;
    Buffer data_columns, points, slot_columns, column_slot_starts, column_slots, column_kinds;
  };

  void launch(const std::string& name, std::uint32_t items, std::uint32_t rows,
              std::initializer_list<Argument> arguments) {
    const Kernel& kernel = program_.kernel(name);
    stream_->launch(kernel, grid_of_rows(kernel, items, rows), arguments);
  }

  template <typename T>
  void fetch(std::vector<T>& values, const Buffer& buffer) {
    stream_->download(values.data(), buffer, 0, values.size() * sizeof(T));
    stream_->wait();
  }

  void reserve_words(Buffer& buffer, std::size_t words) {
    if (buffer.bytes < 4 * words) buffer = gpu_.allocate(4 * words);
  }

  void start_batch(std::uint32_t frames) {
    frames_ = check_grid_.groups_y = bit_grid_.groups_y = frames;
    last_failures_.resize(frames);
    for (Buffer* buffer : {&failed_at_, &bit_errors_}) reserve_words(*buffer, frames);
    for (Buffer* buffer : {&inputs_, &posteriors_}) reserve_words(*buffer, std::size_t{frames} * graph_.n());
    for (Buffer* buffer : {&to_checks_, &to_bits_}) reserve_words(*buffer, std::size_t{frames} * graph_.edges());
  }

  // Leaves the codewords in words_, and the LLRs in posteriors_.
  void transmit(const Point& point, FrameRange frames) {
    if (!chain_) {
      auto encoder = link_.zero_word ? std::nullopt : std::make_optional<GpuEncoder>(gpu_, setup_->code);
      chain_ = std::make_unique<Chain>(Chain{encoder, encoder ? encoder->word_count() : setup_->code.n(),
                                             gpu_.upload(link_.data_columns), gpu_.upload(link_.constellation.points),
                                             gpu_.upload(link_.slot_columns), gpu_.upload(link_.column_slot_starts),
                                             gpu_.upload(link_.column_slots), gpu_.upload(link_.column_kinds)});
    }
    start_batch(frames.count);
    const ChannelSettings channel = channel_settings(link_, point.channel);
    const auto units = static_cast<std::uint32_t>((frames.first % 32 + frames.count + 31) / 32);
    reserve_words(words_, std::size_t{units} * chain_->word_count);
    stream_->zero(words_, 0, std::size_t{units} * chain_->word_count * sizeof(std::uint32_t));
    if (const auto& encoder = chain_->encoder) {
      const auto count = static_cast<std::uint32_t>(link_.data_columns.size());
      launch("draw_data", count, units,
             {channel, frames.first, chain_->data_columns, count, words_, chain_->word_count});
      encoder->run(*stream_, words_, units);
    }
    launch("transmit", graph_.n(), frames_,
           {channel, frames.first, chain_->points, chain_->slot_columns, chain_->column_slot_starts,
            chain_->column_slots, chain_->column_kinds, static_cast<std::uint32_t>(ColumnKind::known), words_,
            chain_->word_count, graph_.n(), posteriors_});
  }

  void clamp_inputs(const Arithmetic& arithmetic) {
    launch("clamp_inputs", graph_.n(), frames_,
           {posteriors_, graph_.n(), arithmetic.llr_limit, arithmetic.known, inputs_});
    stream_->zero(failed_at_, 0, frames_ * sizeof(std::uint32_t));
  }

  double timed_decode(const Point& point, FrameRange frames, std::uint32_t tie, bool need_syndrome) {
    transmit(point, frames);
    clamp_inputs(point.arithmetic);
    stream_->wait();  // or the launches below would be queued behind the channel, and their cost hidden
    stream_->start_timer();
    iterate(point.arithmetic, tie, need_syndrome);
    return stream_->stop_timer();
  }

  // `tie` is what a posterior of 0 decides. Fills last_failures_ if there is early stop or `need_syndrome`.
  void iterate(const Arithmetic& arithmetic, std::uint32_t tie, bool need_syndrome) {
    constexpr std::uint32_t kIterationsPerLook = 5;  // at whether the whole batch is done
    const bool early_stop = setup_->options.early_stop;
    const std::uint32_t edges = graph_.edges();
    launch("send_inputs", edges, frames_, {row_columns_, edges, graph_.n(), inputs_, to_checks_});
    for (std::uint32_t iteration = 1; iteration <= iterations_; ++iteration) {
      const std::uint32_t active_from = early_stop ? iteration - 1 : 0;
      stream_->launch(
          checks_, check_grid_,
          {row_starts_, graph_.m(), edges, failed_at_, active_from, to_checks_, to_bits_, arithmetic.message_limit});
      stream_->launch(bits_, bit_grid_,
                      {column_starts_, graph_.n(), edges, failed_at_, active_from, column_edges_, inputs_, to_bits_,
                       to_checks_, posteriors_});
      const bool last = iteration == iterations_;
      if (!early_stop && !(last && need_syndrome)) continue;
      launch("test_checks", graph_.m(), frames_,
             {row_starts_, row_columns_, graph_.m(), graph_.n(), posteriors_, tie, iteration, failed_at_});
      if (!last && iteration % kIterationsPerLook != 0) continue;
      fetch(last_failures_, failed_at_);
      if (std::ranges::max(last_failures_) < iteration) return;
    }
  }

  [[nodiscard]] bool converged(std::uint32_t frame) const { return last_failures_[frame] < iterations_; }
  [[nodiscard]] std::uint32_t iterations_of(std::uint32_t frame) const {
    return setup_->options.early_stop && converged(frame) ? last_failures_[frame] + 1 : iterations_;
  }

  std::shared_ptr<const Setup> setup_;
  const Code& graph_;
  const LinkPlan& link_;
  bool by_edge_;
  std::uint32_t iterations_;
  Gpu& gpu_;
  const Program& program_;
  const Kernel& checks_;
  const Kernel& bits_;
  Grid check_grid_;
  Grid bit_grid_;
  Buffer row_starts_, row_columns_, column_starts_, column_edges_;
  std::unique_ptr<Chain> chain_;

  std::uint32_t frames_ = 0;  // in the current batch
  Buffer words_, inputs_, posteriors_, to_checks_, to_bits_, failed_at_, bit_errors_;
  std::vector<std::uint32_t> last_failures_;  // failed_at_, on the host
  std::unique_ptr<Stream> stream_;            // last, so that it has finished before the buffers go
};

}  // namespace

Grid paper_grid(std::uint32_t nodes, std::uint32_t items_per_node, std::uint32_t max_group_size) {
  const std::uint32_t width = std::min(items_per_node, max_group_size);
  const std::uint32_t nodes_per_group = std::min(nodes, max_group_size / width);
  return {.groups = divide_up(nodes, nodes_per_group), .group_size = width, .group_size_y = nodes_per_group};
}

FrameEngines make_layout_engines(const std::shared_ptr<const Setup>& setup, const Device& device) {
  if (!runs_kernels(device)) {
    throw UsageError("the node and edge layouts are GPU kernels; use a cuda or opencl device, not " + device.id);
  }
  FrameEngines engines;
  engines.push_back(std::make_unique<LayoutEngine>(setup, open_gpu(device)));
  return engines;
}

}  // namespace tercet::ldpc
