#include "mersenne/gimps/sealed_text.hpp"

#include <fmt/format.h>

#include "runtime/files.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

std::string seal_line(std::string_view text) { return fmt::format("crc32 {:08X}", crc32_of(text)); }

}  // namespace

std::string seal_text(std::string_view heading, std::string_view body) {
  std::string text;
  text.reserve(heading.size() + body.size() + 32);  // a sweep's journal has tens of megabytes
  text.append(heading).append("\n").append(body);
  text += seal_line(text) + "\n";
  return text;
}

std::vector<std::string_view> unseal_text(std::string_view heading, std::string_view text) {
  const std::vector<std::string_view> lines = split_lines(without_bom(text, "it"));
  if (lines.size() < 2 || lines.front() != heading) throw InputError("it does not begin with " + excerpt(heading));
  // The checksum is of the lines, so that a copy through a tool that changes line ends does no harm.
  if (lines.back() != seal_line(fmt::format("{}\n", fmt::join(lines.begin(), lines.end() - 1, "\n")))) {
    throw InputError("its checksum is wrong");
  }
  return {lines.begin() + 1, lines.end() - 1};
}

void set_aside(const std::filesystem::path& file, std::string_view reason, const Execution& execution) {
  std::filesystem::path aside = file.string() + ".bad";
  for (int number = 2; std::filesystem::exists(aside); ++number)
    aside = fmt::format("{}.{}.bad", file.string(), number);
  rename_file(file, aside);
  execution.say(Severity::warning, fmt::format("{} is damaged ({}); it is set aside as {}, and nothing in it is used",
                                               file.string(), reason, aside.filename().string()));
}

}  // namespace tercet::mersenne
