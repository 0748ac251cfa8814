// tercet ldpc decode
#include <fmt/core.h>

#include <algorithm>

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
  ldpc::FrameLayout layout;
  bool soft = false;
  bool fixed = false;
  std::string report;
  CommonOptions common;
};

class DecodeRun {
 public:
  explicit DecodeRun(const DecodeArguments& arguments)
      : arguments_(arguments),
        execution_(make_execution(arguments.common, ShowProgress::never)),
        code_(load_code(arguments.code, arguments.link, execution_)),
        decoder_(
            ldpc::Decoder::for_link(code_, arguments.link, decoder_options(arguments), arguments.layout, execution_)),
        received_length_(decoder_.input_length()),
        length_(decoder_.output_length()),
        soft_(arguments.soft || arguments.fixed) {}

  void run() {
    const FrameFileOptions& files = arguments_.files;
    const std::size_t batch = files.batch_frames(std::max<std::size_t>(code_.n(), received_length_));
    std::optional<FrameOutput> output;
    if (!frames_go_in_json()) output.emplace(files, ldpc::FrameShape{length_, !soft_}, arguments_.code.name);
    if (output && arguments_.soft && output->format() == ldpc::FrameFormat::i8) {
      throw UsageError("posteriors are written as text, f32 or npy; --fixed-posteriors gives bytes");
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
      if (output) soft_ ? output->write<float>(posteriors_) : output->write<std::uint8_t>(bits_);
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

  static ldpc::DecoderOptions decoder_options(const DecodeArguments& arguments) {
    ldpc::DecoderOptions options = arguments.decoder.options();
    if (arguments.fixed && options.precision == ldpc::Precision::fastest) options.precision = ldpc::Precision::i8;
    return options;
  }

  void decode(std::span<const float> received) {
    const std::size_t frames = received.size() / received_length_;
    bits_.resize(soft_ ? 0 : frames * length_);
    posteriors_.resize(arguments_.soft ? frames * length_ : 0);
    integers_.resize(arguments_.fixed ? frames * length_ : 0);
    iterations_.resize(frames);
    converged_.resize(frames);
    decoder_.decode(received, {bits_, posteriors_, iterations_, converged_, integers_});
    if (arguments_.fixed) posteriors_.assign(integers_.begin(), integers_.end());
  }

  void print_json(std::size_t index) const {
    JsonLine line;
    line.add("frame", frames_).add("converged", converged_[index] != 0).add("iterations", iterations_[index]);
    if (frames_go_in_json() && arguments_.fixed) {
      const auto integers = std::span(integers_).subspan(index * length_, length_);
      line.add("fixed_posteriors", std::vector<int>(integers.begin(), integers.end()));
    } else if (frames_go_in_json() && arguments_.soft) {
      const auto llrs = std::span(posteriors_).subspan(index * length_, length_);
      line.add("llrs", std::vector<double>(llrs.begin(), llrs.end()));
    } else if (frames_go_in_json()) {
      std::string digits(length_, '0');
      for (std::size_t i = 0; i < digits.size(); ++i) digits[i] = bits_[index * digits.size() + i] != 0 ? '1' : '0';
      line.add("bits", digits);
    }
    line.print();
  }

  const DecodeArguments& arguments_;
  Execution execution_;
  ldpc::Code code_;
  ldpc::Decoder decoder_;
  std::size_t received_length_;
  std::size_t length_;  // of a frame that is written
  bool soft_;

  std::vector<std::uint8_t> bits_;  // these five are of the current batch
  std::vector<float> posteriors_;
  std::vector<std::int8_t> integers_;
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
  command.choice<bool>("--positive-means", arguments->layout.positive_is_one, {{"0", false}, {"1", true}},
                       "The bit that a positive LLR stands for, in and out. Default: 0, as in MATLAB; Sionna has 1");
  command.flag("--codeword-input", arguments->layout.codeword_input,
               "A frame has n LLRs, with 0 for the punctured bits");
  command.flag("--codeword", arguments->layout.codeword_output, "Write all n bits, not only the information bits");
  command.option("--input-scale", "X", arguments->layout.input_scale, "What the input has for an LLR of 1 (default 1)");
  const Option soft = command.flag("--soft", arguments->soft, "Write posterior LLRs, not decisions");
  command
      .flag("--fixed-posteriors", arguments->fixed, "i8: write the posteriors as the integers that the decoder holds")
      .excludes(soft);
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
