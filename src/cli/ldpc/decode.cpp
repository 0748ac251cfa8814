// tercet ldpc decode
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/json_line.hpp"
#include "cli/ldpc/code_argument.hpp"
#include "cli/ldpc/frame_streams.hpp"
#include "cli/session.hpp"
#include "ldpc/names.hpp"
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
  std::optional<double> n0;  // The input is symbols, with this noise.
  std::optional<ldpc::Demapper> demapper;
  std::string report;
  CommonOptions common;
};

class DecodeRun {
 public:
  explicit DecodeRun(const DecodeArguments& arguments)
      : arguments_(arguments),
        execution_(make_execution(arguments.common, ShowProgress::never)),
        link_(load_link(arguments.code, arguments.link)),
        code_(link_ ? link_->code() : load_code(arguments.code, arguments.link, execution_)),
        blocks_(link_ ? link_->blocks() : 1),
        soft_(arguments.soft || arguments.fixed) {
    const ldpc::FrameLayout& layout = arguments.layout;
    if (link_ && (soft_ || layout.codeword_input || layout.codeword_output)) {
      throw UsageError("a link gives its payload and verdict; posteriors and whole codewords are for a code alone");
    }
    if (arguments.n0 && (layout.codeword_input || layout.positive_is_one || layout.input_scale != 1)) {
      throw UsageError("--codeword-input, --positive-means and --input-scale describe LLRs, not symbols");
    }
    if (arguments.demapper && !arguments.n0) throw UsageError("--demapper needs symbols: give --esn0 or --n0");
    if (link_) {
      if (!(layout.input_scale >= 1e-30 && layout.input_scale <= 1e30))
        throw UsageError("--input-scale must be above 0");
      link_decoder_.emplace(*link_, decoder_options(arguments), execution_);
    } else {
      decoder_ = ldpc::Decoder::for_link(code_, arguments.link, decoder_options(arguments), layout, execution_);
    }
    if (arguments.n0) modem_ = make_modem(link_, code_, arguments.link);
    received_length_ = link_ ? link_->sent_bits() : decoder_->input_length();
    length_ = link_ ? link_->payload_bits() : decoder_->output_length();
  }

  void run() {
    const FrameFileOptions& files = arguments_.files;
    const std::size_t batch = files.batch_frames(std::max<std::size_t>(code_.n() * blocks_, received_length_));
    std::optional<FrameOutput> output;
    if (!frames_go_in_json()) output.emplace(files, ldpc::FrameShape{length_, !soft_}, arguments_.code.name);
    if (output && arguments_.soft && output->format() == ldpc::FrameFormat::i8) {
      throw UsageError("posteriors are written as text, f32 or npy; --fixed-posteriors gives bytes");
    }
    std::optional<OutputFile> report;
    if (!arguments_.report.empty()) {
      check_extension(arguments_.report, {".csv"});
      report = OutputFile(arguments_.report, {files.input, arguments_.code.name});
      report->write(link_ ? "frame,converged,iterations,passed,failed_blocks,corrected\n"
                          : "frame,converged,iterations\n");
    }
    FrameInput input(files, modem_ ? symbol_shape(*modem_) : ldpc::FrameShape{received_length_, false}, execution_);

    for (auto received = input.read(batch); !received.empty(); received = input.read(batch)) {
      if (modem_) received = demap(received);
      link_ ? decode_link(received) : decode(received);
      if (output) soft_ ? output->write<float>(posteriors_) : output->write<std::uint8_t>(bits_);
      for (std::size_t i = 0; i < converged_.size(); ++i, ++frames_) {
        if (report) report->write(report_line(i));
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
    if (link_) {
      execution_.say(passed_frames_ == frames_ ? Severity::notice : Severity::warning,
                     fmt::format("{} of {} frames passed their check", passed_frames_, frames_));
    }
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
    decoder_->decode(received, {bits_, posteriors_, iterations_, converged_, integers_});
    if (arguments_.fixed) posteriors_.assign(integers_.begin(), integers_.end());
  }

  std::span<float> demap(std::span<const float> values) {
    const std::span symbols(reinterpret_cast<const std::complex<float>*>(values.data()), values.size() / 2);
    llrs_ = modem_->demap(symbols, *arguments_.n0, arguments_.demapper.value_or(ldpc::Demapper::exact));
    return llrs_;
  }

  // A frame has converged if all its blocks have, and takes the iterations of the slowest.
  void decode_link(std::span<float> received) {
    const auto factor =
        static_cast<float>((arguments_.layout.positive_is_one ? -1 : 1) / arguments_.layout.input_scale);
    if (factor != 1) std::ranges::for_each(received, [&](float& llr) { llr *= factor; });
    verdicts_ = link_decoder_->decode(received);
    bits_ = std::move(verdicts_.payloads);
    iterations_.clear();
    converged_.clear();
    for (std::size_t first = 0; first < verdicts_.converged.size(); first += blocks_) {
      iterations_.push_back(std::ranges::max(std::span(verdicts_.iterations).subspan(first, blocks_)));
      converged_.push_back(std::ranges::min(std::span(verdicts_.converged).subspan(first, blocks_)));
    }
    passed_frames_ += std::ranges::count(verdicts_.passed, 1);
  }

  [[nodiscard]] std::vector<std::size_t> failed_blocks(std::size_t index) const {
    std::vector<std::size_t> failed;
    for (std::size_t block = 0; block < blocks_; ++block) {
      if (verdicts_.blocks_passed[index * blocks_ + block] == 0) failed.push_back(block);
    }
    return failed;
  }

  [[nodiscard]] std::string report_line(std::size_t index) const {
    const std::string line = fmt::format("{},{},{}", frames_, converged_[index], iterations_[index]);
    if (!link_) return line + "\n";
    return fmt::format("{},{},{},{}\n", line, verdicts_.passed[index], failed_blocks(index).size(),
                       verdicts_.corrected[index]);
  }

  void print_json(std::size_t index) const {
    JsonLine line;
    line.add("frame", frames_).add("converged", converged_[index] != 0).add("iterations", iterations_[index]);
    if (link_) {
      line.add("passed", verdicts_.passed[index] != 0).add("failed_blocks", failed_blocks(index));
      line.add("corrected", verdicts_.corrected[index]);
    }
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
  std::optional<ldpc::Link> link_;
  ldpc::Code code_;
  std::size_t blocks_;
  bool soft_;
  std::optional<ldpc::Decoder> decoder_;  // one of these two
  std::optional<ldpc::LinkDecoder> link_decoder_;
  std::optional<ldpc::Modem> modem_;
  std::size_t received_length_ = 0;
  std::size_t length_ = 0;  // of a frame that is written

  std::vector<std::uint8_t> bits_;  // these seven are of the current batch
  std::vector<float> posteriors_;
  std::vector<std::int8_t> integers_;
  std::vector<std::uint32_t> iterations_;
  std::vector<std::uint8_t> converged_;
  std::vector<float> llrs_;
  ldpc::DecodedFrames verdicts_;

  std::uint64_t frames_ = 0;
  std::uint64_t converged_frames_ = 0;
  std::uint64_t passed_frames_ = 0;
  double total_iterations_ = 0;
};

void add_symbol_options(Command& command, DecodeArguments& arguments) {
  const auto take_esn0 = [&arguments](const std::string& text) {
    double decibels = 0;
    parse_value(text, decibels);
    arguments.n0 = std::pow(10, -decibels / 10);
  };
  const Option esn0 = command
                          .parsed("--esn0", "DB", take_esn0,
                                  "The input is complex symbols of unit mean energy (f32 or npy), at this Es/N0")
                          .group("Symbols");
  command.option("--n0", "X", arguments.n0, "The same, given the variance of the complex noise")
      .excludes(esn0)
      .group("Symbols");
  command
      .choice<ldpc::Demapper>("--demapper", arguments.demapper, ldpc::named_values<ldpc::Demapper>(), "Default exact")
      .group("Symbols");
}

}  // namespace

void add_decode_command(Command& ldpc) {
  const auto arguments = std::make_shared<DecodeArguments>();
  Command command = ldpc.add_command("decode", "Decode frames of LLRs, one for each bit sent, or of symbols");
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
  command.option("--report", "FILE", arguments->report, "Each frame's convergence, iterations and verdict, as CSV");
  add_symbol_options(command, *arguments);
  add_decoder_options(command, arguments->decoder);
  add_rate_matching_options(command, arguments->link);
  add_device_options(command, arguments->common);
  add_json_option(command, arguments->common);
  command.examples(
      {"tercet ldpc decode wifi-648-1/2 llrs.npy -o bits.npy --report frames.csv",
       "demodulator | tercet ldpc decode dvbs2-64800-1/2 --preset fast --input-format f32 --output-format packed",
       "tercet ldpc decode dvbs2-8psk-3/5 symbols.cfile --esn0 6 -o frames.u8 --report frames.csv"});
  command.action([arguments] {
    if (arguments->report == arguments->files.output || (arguments->report == "-" && arguments->common.json)) {
      throw UsageError("--report needs a file of its own");
    }
    DecodeRun(*arguments).run();
    return 0;
  });
}

}  // namespace tercet::cli
