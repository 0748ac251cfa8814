// The ZIP archives that NumPy and SciPy save: one disk, and members that are stored or deflated.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tercet::ldpc {

// Faults are InputErrors that start with the archive's name.
class ZipArchive {
 public:
  struct Member {
    bool deflated = false;
    std::uint32_t crc32 = 0;
    std::uint32_t size = 0;
    std::string_view packed;
  };

  // Refers to both arguments.
  ZipArchive(std::string_view bytes, std::string_view name);

  [[nodiscard]] const std::map<std::string_view, Member>& members() const { return members_; }
  [[nodiscard]] std::string unpack(std::string_view member, std::uint32_t max_bytes) const;

 private:
  [[noreturn]] void fail(std::string_view cause) const;
  [[nodiscard]] std::string_view slice(std::size_t at, std::size_t size) const;
  [[nodiscard]] std::uint32_t number(std::size_t at, std::size_t size) const;

  std::string_view bytes_;
  std::string_view name_;
  std::map<std::string_view, Member> members_;
};

}  // namespace tercet::ldpc
