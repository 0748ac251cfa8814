// tercet ldpc decode
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/json_line.hpp"
#include "cli/ldpc/code_argument.hpp"
#include "cli/ldpc/frame_streams.hpp"
#include "cli/session.hpp"
#include "tercet/ldpc/decoder.hpp"
#include "tercet/ldpc/link.hpp"

namespace tercet::cli {
namespace {

struct DecodeArguments {
  CodeArgument code;
  FrameFileOptions files;
  DecoderFlags decoder;
  ldpc::LinkOptions link;
  bool whole_input = false;
  bool whole_output = false;
  bool soft = false;
  bool positive_is_one = false;
  std::string report;
  CommonOptions common;
};

template <typename T>
std::vector<T> pick_columns(const std::vector<T>& frames, std::size_t n, std::span<const std::uint32_t> columns) {
  std::vector<T> picked;
  picked.reserve(frames.size() / n * columns.size());
  for (std::size_t first = 0; first < frames.size(); first += n) {
    for (const std::uint32_t column : columns) picked.push_back(frames[first + column]);
  }
  return picked;
}

void flip_llr_signs(std::span<float> llrs) {
  for (float& llr : llrs) llr = 0 - llr;
}

class DecodeRun {
 public:
  explicit DecodeRun(const DecodeArguments& arguments)
      : arguments_(arguments),
        execution_(make_execution(arguments.common, ShowProgress::never)),
        code_(load_code(arguments.code, arguments.link, execution_)),
        matcher_(code_, arguments.link),
        decoder_(code_, arguments.decoder.options(), execution_),
        received_length_(arguments.whole_input ? code_.n() : matcher_.sent_columns().size()),
        columns_(matcher_.data_columns().begin(), matcher_.data_columns().end()) {
    if (arguments.whole_output) {
      columns_.resize(code_.n());
      std::iota(columns_.begin(), columns_.end(), 0U);
    }
  }

  void run() {
    const FrameFileOptions& files = arguments_.files;
    const std::size_t batch = files.batch_frames(std::max<std::size_t>(code_.n(), received_length_));
    std::optional<FrameOutput> output;
    if (!frames_go_in_json())
      output.emplace(files, ldpc::FrameShape{columns_.size(), !arguments_.soft}, arguments_.code.name);
    if (output && arguments_.soft && output->format() == ldpc::FrameFormat::i8) {
      throw UsageError("posteriors are written as text, f32 or npy");
    }
    std::optional<OutputFile> report;
    if (!arguments_.report.empty()) {
      check_extension(arguments_.report, {".csv"});
      report = OutputFile(arguments_.report, {files.input, arguments_.code.name});
      report->write("frame,converged,iterations\n");
    }
    FrameInput input(files, {received_length_, false}, execution_);

    for (auto received = input.read(batch); !received.empty(); received = input.read(batch)) {
      decode(received);
      if (output) arguments_.soft ? output->write<float>(posteriors_) : output->write<std::uint8_t>(bits_);
      for (std::size_t i = 0; i < converged_.size(); ++i, ++frames_) {
        if (report) report->write(fmt::format("{},{},{}\n", frames_, converged_[i], iterations_[i]));
        if (arguments_.common.json) print_json(i);
        converged_frames_ += converged_[i];
        total_iterations_ += iterations_[i];
      }
    }
    if (report) report->stream().flush();
    output ? output->finish(input) : input.require_whole();
    if (report) report->commit();
    execution_.say(Severity::notice,
                   fmt::format("{} of {} frames converged; {:.1f} iterations on average", converged_frames_, frames_,
                               total_iterations_ / static_cast<double>(frames_)));
  }

 private:
  [[nodiscard]] bool frames_go_in_json() const { return arguments_.common.json && arguments_.files.output == "-"; }

  void decode(std::span<float> received) {
    if (arguments_.positive_is_one) {
      // The decoder warns of this too, but would see these LLRs only after the flip.
      if (frames_ == 0 && std::ranges::min(received) >= 0) {
        execution_.say(Severity::warning, "no LLR is negative: are these bits rather than LLRs?");
      }
      flip_llr_signs(received);
    }
    const std::size_t frames = received.size() / received_length_;
    std::vector<float> combined;
    if (!arguments_.whole_input) {
      combined = matcher_.combine(received);
      received = combined;
    }
    for (std::size_t frame = 0; frame < frames; ++frame) {
      for (const std::uint32_t column : matcher_.known_columns()) received[frame * code_.n() + column] = INFINITY;
    }
    bits_.resize(arguments_.soft ? 0 : received.size());
    posteriors_.resize(arguments_.soft ? received.size() : 0);
    iterations_.resize(frames);
    converged_.resize(frames);
    decoder_.decode(received, {bits_, posteriors_, iterations_, converged_});
    bits_ = pick_columns(bits_, code_.n(), columns_);
    posteriors_ = pick_columns(posteriors_, code_.n(), columns_);
    if (arguments_.positive_is_one) flip_llr_signs(posteriors_);
  }

  void print_json(std::size_t index) const {
    JsonLine line;
    line.add("frame", frames_).add("converged", converged_[index] != 0).add("iterations", iterations_[index]);
    if (frames_go_in_json() && arguments_.soft) {
      const auto llrs = std::span(posteriors_).subspan(index * columns_.size(), columns_.size());
      line.add("llrs", std::vector<double>(llrs.begin(), llrs.end()));
    } else if (frames_go_in_json()) {
      std::string digits(columns_.size(), '0');
      for (std::size_t i = 0; i < digits.size(); ++i) digits[i] = bits_[index * digits.size() + i] != 0 ? '1' : '0';
      line.add("bits", digits);
    }
    line.print();
  }

  const DecodeArguments& arguments_;
  Execution execution_;
  ldpc::Code code_;
  ldpc::RateMatcher matcher_;
  ldpc::Decoder decoder_;
  std::size_t received_length_;
  std::vector<std::uint32_t> columns_;  // those to write

  std::vector<std::uint8_t> bits_;  // these four are of the current batch
  std::vector<float> posteriors_;
  std::vector<std::uint32_t> iterations_;
  std::vector<std::uint8_t> converged_;

  std::uint64_t frames_ = 0;
  std::uint64_t converged_frames_ = 0;
  double total_iterations_ = 0;
};

}  // namespace

void add_decode_command(Command& ldpc) {
  const auto arguments = std::make_shared<DecodeArguments>();
  Command command = ldpc.add_command("decode", "Decode frames of LLRs, one for each bit sent");
  add_code_argument(command, arguments->code);
  add_frame_file_options(command, arguments->files);
  command.choice<bool>("--positive-means", arguments->positive_is_one, {{"0", false}, {"1", true}},
                       "The bit that a positive LLR stands for, in and out. Default: 0, as in MATLAB; Sionna has 1");
  command.flag("--codeword-input", arguments->whole_input, "A frame has n LLRs, with 0 for the punctured bits");
  command.flag("--codeword", arguments->whole_output, "Write all n bits, not only the information bits");
  command.flag("--soft", arguments->soft, "Write posterior LLRs, not decisions");
  command.option("--report", "FILE", arguments->report, "Each frame's convergence and iterations, as CSV");
  add_decoder_options(command, arguments->decoder);
  add_rate_matching_options(command, arguments->link);
  add_device_options(command, arguments->common);
  add_json_option(command, arguments->common);
  command.examples(
      {"tercet ldpc decode wifi-648-1/2 llrs.npy -o bits.npy --report frames.csv",
       "demodulator | tercet ldpc decode dvbs2-64800-1/2 --preset fast --input-format f32 --output-format packed"});
  command.action([arguments] {
    if (arguments->report == arguments->files.output || (arguments->report == "-" && arguments->common.json)) {
      throw UsageError("--report needs a file of its own");
    }
    DecodeRun(*arguments).run();
    return 0;
  });
}

}  // namespace tercet::cli
