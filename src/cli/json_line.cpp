#include "cli/json_line.hpp"

#include <nlohmann/json.hpp>

#include "cli/session.hpp"

namespace tercet::cli {

std::string json_value(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_value(double number) { return nlohmann::json(number).dump(); }

JsonLine& JsonLine::add_json(std::string_view key, std::string_view json) {
  if (!fields_.empty()) fields_ += ',';
  fields_.append(json_value(key)).append(":").append(json);
  return *this;
}

void JsonLine::print() const { print_line(text()); }

}  // namespace tercet::cli
