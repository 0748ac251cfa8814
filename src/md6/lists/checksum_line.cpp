#include "md6/lists/checksum_line.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

constexpr double kMaxPatternBits = 0x1p43;

std::string escaped_name(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (c == '\n') {
      text += "\\n";
    } else if (c == '\r') {
      text += "\\r";
    } else {
      text.append(c == '\\' ? 2 : 1, c);
    }
  }
  return text;
}

}  // namespace

std::optional<Subject> spelled_subject(std::string_view name) {
  if (name.starts_with("-M")) return Subject{Subject::Kind::text, std::string(name)};
  if (!name.starts_with("-B") && !name.starts_with("-b")) return std::nullopt;
  const double bits = std::trunc(parse_number<double>(name.substr(2)).value_or(-1)) * (name[1] == 'B' ? 8 : 1);
  if (std::isnan(bits) || bits < 0 || bits > kMaxPatternBits) return std::nullopt;
  return Subject{Subject::Kind::pattern, std::string(name), static_cast<std::uint64_t>(bits)};
}

Digest hash_spelled(const Subject& subject, const Parameters& parameters, const Execution& execution) {
  assert(subject.kind != Subject::Kind::file);
  if (subject.kind == Subject::Kind::text) return hash(std::string_view(subject.name).substr(2), parameters, execution);
  constexpr std::uint64_t kWholePeriods = 7 << 22;
  std::string bytes(std::min(kWholePeriods, subject.pattern_bits / 8 + 1), '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(0x11 * (1 + i % 7));
  Hasher hasher(parameters, execution);
  for (std::uint64_t done = 0; done < subject.pattern_bits; done += 8 * kWholePeriods) {
    hasher.update(Message::of_bits(bytes.data(), std::min(subject.pattern_bits - done, 8 * kWholePeriods)));
  }
  return hasher.digest();
}

std::string checksum_line(const std::string& hex, const Subject& subject, const Parameters& parameters,
                          const LineStyle& style) {
  const char end = style.zero ? '\0' : '\n';
  if (style.nameless) return hex + end;
  const bool looks_spelled = subject.kind == Subject::Kind::file && spelled_subject(subject.name);
  const std::string plain = looks_spelled ? "./" + subject.name : subject.name;
  const std::string written = style.zero ? plain : escaped_name(plain);
  const std::string marker = written == plain ? "" : "\\";
  if (style.tagged) return marker + name(parameters) + " (" + written + ") = " + hex + end;
  return marker + hex + (style.binary ? " *" : "  ") + written + end;
}

std::string shown_name(std::string_view name) {
  return name.find_first_of("\n\r") == std::string_view::npos ? std::string(name) : "\\" + escaped_name(name);
}

}  // namespace tercet::md6
