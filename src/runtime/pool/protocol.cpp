#include "runtime/pool/protocol.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "runtime/process.hpp"
#include "runtime/text.hpp"

namespace tercet {
namespace {

enum class ErrorFamily : std::uint8_t { device, usage, input };

}  // namespace

Bytes pack_cards(const std::vector<Device>& devices) {
  std::string lines;
  std::map<std::string, int> partitions;  // of one card, which share its address
  for (const Device& card : devices) {
    if (card.is_gpu)
      lines += fmt::format("{} {}/{}/{}\n", card.id, host_name(), card.bus_id, partitions[card.bus_id]++);
  }
  return lines;
}

std::vector<std::string> share_out_cards(const std::vector<Bytes>& lists) {
  std::map<std::string_view, std::vector<std::pair<std::size_t, std::string_view>>> seen_by;  // rank, and its id there
  for (std::size_t rank = 0; rank < lists.size(); ++rank) {
    for (const std::string_view line : split_lines(lists[rank])) {
      seen_by[line.substr(line.find(' '))].emplace_back(rank, line.substr(0, line.find(' ')));
    }
  }
  std::vector<std::string> choices(lists.size(), "cpu");
  for (const auto& [card, viewers] : seen_by) {
    const auto load = [&](const auto& viewer) { return std::ranges::count(choices[viewer.first], ','); };
    const auto [rank, id] = std::ranges::min(viewers, {}, load);
    choices[rank] += fmt::format(",{}", id);
  }
  return choices;
}

Bytes pack_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DeviceError& fault) {
    return pack(ErrorFamily::device, std::string_view(fault.what()));
  } catch (const UsageError& fault) {
    return pack(ErrorFamily::usage, std::string_view(fault.what()));
  } catch (const std::exception& fault) {
    return pack(ErrorFamily::input, std::string_view(fault.what()));
  }
}

std::exception_ptr unpack_error(std::string_view bytes, int rank) {
  ErrorFamily family{};
  std::string text;
  unpack(bytes, family, text);
  text = fmt::format("on rank {}: {}", rank, text);
  if (family == ErrorFamily::device) return std::make_exception_ptr(DeviceError(text));
  if (family == ErrorFamily::usage) return std::make_exception_ptr(UsageError(text));
  return std::make_exception_ptr(InputError(text));
}

}  // namespace tercet
