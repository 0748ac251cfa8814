#include "ldpc/code/zip.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <cstring>

#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {

// The sizes are the central directory's. NumPy's local headers are ZIP64's, which the directory needs only past 2 GiB.
ZipArchive::ZipArchive(std::string_view bytes, std::string_view name) : bytes_(bytes), name_(name) {
  const std::size_t end = bytes.rfind("PK\5\6");
  if (end == std::string_view::npos) fail("the archive is cut short: its directory is missing");
  std::size_t entry = number(end + 16, 4);
  for (std::uint32_t left = number(end + 10, 2); left > 0; --left) {
    if (slice(entry, 4) != "PK\1\2") fail("the archive's directory is damaged");
    const std::uint32_t method = number(entry + 10, 2);
    if ((number(entry + 8, 2) & 1) != 0 || (method != 0 && method != Z_DEFLATED)) {
      fail("the archive is encrypted, or compressed otherwise than NumPy does it");
    }
    const std::size_t local = number(entry + 42, 4);
    const std::size_t data = local + 30 + number(local + 26, 2) + number(local + 28, 2);
    members_[slice(entry + 46, number(entry + 28, 2))] = {.deflated = method == Z_DEFLATED,
                                                          .crc32 = number(entry + 16, 4),
                                                          .size = number(entry + 24, 4),
                                                          .packed = slice(data, number(entry + 20, 4))};
    entry += 46 + number(entry + 28, 2) + number(entry + 30, 2) + number(entry + 32, 2);
  }
}

std::string ZipArchive::unpack(std::string_view member, std::uint32_t max_bytes) const {
  constexpr std::uint64_t kBestDeflateRatio = 1032;
  const auto found = members_.find(member);
  if (found == members_.end()) fail(fmt::format("the archive lacks {}", member));
  const auto& [deflated, checksum, size, packed] = found->second;
  if (size > max_bytes) fail(fmt::format("{} is past the limit of {} MiB", excerpt(member), max_bytes >> 20));

  std::string content(deflated ? "" : packed);
  if (deflated && size <= kBestDeflateRatio * packed.size()) {
    content.resize(size);
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())),
                    .avail_in = static_cast<uInt>(packed.size()),
                    .next_out = reinterpret_cast<Bytef*>(content.data()),
                    .avail_out = size};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
    if (inflate(&stream, Z_FINISH) != Z_STREAM_END || stream.avail_out != 0) content.clear();
    inflateEnd(&stream);
  }
  if (content.size() != size || crc32_of(content) != checksum) fail(fmt::format("{} is damaged", excerpt(member)));
  return content;
}

void ZipArchive::fail(std::string_view cause) const { throw InputError(fmt::format("{}: {}", name_, cause)); }

std::string_view ZipArchive::slice(std::size_t at, std::size_t size) const {
  if (at > bytes_.size() || size > bytes_.size() - at) fail("the archive is damaged or cut short");
  return bytes_.substr(at, size);
}

std::uint32_t ZipArchive::number(std::size_t at, std::size_t size) const {
  std::uint32_t value = 0;
  std::memcpy(&value, slice(at, size).data(), size);
  return value;
}

}  // namespace tercet::ldpc
