// tercet ldpc encode
#include <algorithm>

#include "cli/ldpc/code_argument.hpp"
#include "cli/ldpc/frame_streams.hpp"
#include "cli/session.hpp"
#include "tercet/ldpc/link.hpp"

namespace tercet::cli {
namespace {

struct EncodeArguments {
  CodeArgument code;
  FrameFileOptions files;
  ldpc::LinkOptions link;
  bool whole = false;
  bool modulate = false;
  CommonOptions common;
};

int run_encode(const EncodeArguments& arguments) {
  const Execution execution = make_execution(arguments.common);
  const std::optional<ldpc::Link> link = load_link(arguments.code, arguments.link);
  if (arguments.whole && (link || arguments.modulate)) throw UsageError("--codeword is for the bits of a code alone");
  const ldpc::Code code = link ? link->code() : load_code(arguments.code, arguments.link, execution);
  std::optional<ldpc::Encoder> encoder;
  if (!link) encoder.emplace(code, arguments.link, ldpc::FrameLayout{.codeword_output = arguments.whole});
  std::optional<ldpc::Modem> modem;
  if (arguments.modulate) modem = make_modem(link, code, arguments.link);

  const std::size_t data_bits = link ? link->payload_bits() : encoder->input_length();
  const std::size_t sent_bits = link ? link->sent_bits() : encoder->output_length();
  const std::size_t batch = arguments.files.batch_frames(std::max<std::size_t>({code.n(), data_bits, sent_bits}));
  FrameOutput output(arguments.files, modem ? symbol_shape(*modem) : ldpc::FrameShape{sent_bits, true},
                     arguments.code.name);
  FrameInput input(arguments.files, {data_bits, true}, execution);

  for (auto data = input.read(batch); !data.empty(); data = input.read(batch)) {
    const std::vector<std::uint8_t> bits(data.begin(), data.end());
    const std::vector<std::uint8_t> sent = link ? link->encode(bits) : encoder->encode(bits);
    if (modem) {
      const std::vector<std::complex<float>> symbols = modem->modulate(sent);
      output.write<float>({reinterpret_cast<const float*>(symbols.data()), 2 * symbols.size()});
    } else {
      output.write<std::uint8_t>(sent);
    }
  }
  output.finish(input);
  return 0;
}

}  // namespace

void add_encode_command(Command& ldpc) {
  const auto arguments = std::make_shared<EncodeArguments>();
  Command command = ldpc.add_command("encode", "Encode frames of K bits, or a link's payloads, into the bits to send");
  add_code_argument(command, arguments->code);
  add_frame_file_options(command, arguments->files);
  command.flag("--codeword", arguments->whole, "Write all n bits, punctured and shortened ones included");
  command.flag("--modulate", arguments->modulate,
               "Write complex symbols of unit mean energy: f32 (I, Q, I, ...) or npy");
  add_rate_matching_options(command, arguments->link);
  command.flag("-q,--quiet", arguments->common.quiet, "No notices");
  command.examples({"tercet ldpc encode wifi-648-1/2 messages.txt -o codewords.npy",
                    "tercet ldpc encode nr --info-bits 1000 --sent-bits 2000 --input-format packed < data",
                    "tercet ldpc encode dvbs2-8psk-3/5 frames.u8 --modulate -o symbols.cfile"});
  command.action([arguments] { return run_encode(*arguments); });
}

}  // namespace tercet::cli
