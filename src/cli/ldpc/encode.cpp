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
  CommonOptions common;
};

int run_encode(const EncodeArguments& arguments) {
  const Execution execution = make_execution(arguments.common);
  const ldpc::Code code = load_code(arguments.code, arguments.link, execution);
  const ldpc::Encoder encoder(code, arguments.link, {.codeword_output = arguments.whole});
  const std::size_t data_bits = encoder.input_length();
  const std::size_t sent_bits = encoder.output_length();
  const std::size_t batch = arguments.files.batch_frames(std::max<std::size_t>(code.n(), sent_bits));
  FrameOutput output(arguments.files, {sent_bits, true}, arguments.code.name);
  FrameInput input(arguments.files, {data_bits, true}, execution);

  for (auto data = input.read(batch); !data.empty(); data = input.read(batch)) {
    output.write<std::uint8_t>(encoder.encode(std::vector<std::uint8_t>(data.begin(), data.end())));
  }
  output.finish(input);
  return 0;
}

}  // namespace

void add_encode_command(Command& ldpc) {
  const auto arguments = std::make_shared<EncodeArguments>();
  Command command = ldpc.add_command("encode", "Encode frames of K bits into the bits to send");
  add_code_argument(command, arguments->code);
  add_frame_file_options(command, arguments->files);
  command.flag("--codeword", arguments->whole, "Write all n bits, punctured and shortened ones included");
  add_rate_matching_options(command, arguments->link);
  command.flag("-q,--quiet", arguments->common.quiet, "No notices");
  command.examples({"tercet ldpc encode wifi-648-1/2 messages.txt -o codewords.npy",
                    "tercet ldpc encode nr --info-bits 1000 --sent-bits 2000 --input-format packed < data"});
  command.action([arguments] { return run_encode(*arguments); });
}

}  // namespace tercet::cli
