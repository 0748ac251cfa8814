// Results as records and as files, and how counts add up.
#pragma once

#include <string>
#include <string_view>

#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

/// The two halves of record().
std::vector<Field> point_fields(Axis axis, const PointResult& point);
std::vector<Field> condition_fields(const Conditions& conditions);
/// What a standard link's point has besides; nothing for a code alone.
std::vector<Field> link_fields(const Conditions& conditions, const PointResult& point);

/// As CSV and messages show it: nothing for std::monostate, and a list with spaces between its numbers.
std::string to_text(const Field::Value& value);

/// "iterations 20, not 50", for the first condition in which `found` is not `wanted`; empty if they are the same.
/// The code's name is no condition.
std::string first_difference(const Conditions& found, const Conditions& wanted);

/// Values that agree to twelve decimals are one point, with one stream of frames.
bool same_point(double a, double b);

/// Adds the counts, the failed frames that there is room for, and the devices; not the times.
void add_counts(PointResult& sum, const PointResult& part);
/// To a list such as "cpu+cuda:0", unless it is there.
void add_device(std::string& devices, std::string_view more);

std::string format_results(const Results& results);
/// Throws InputError, which starts with `name`.
Results parse_results(std::string_view text, std::string_view name);

}  // namespace tercet::ldpc
