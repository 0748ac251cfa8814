// Where a simulation runs. Counts differ slightly between kinds of device, so "auto" keeps a run on one kind.
#pragma once

#include <optional>
#include <string>

#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

/// The `on_gpu` for resolve_options(): whether the job starts on a GPU with fast half precision. Looks for devices
/// only if the precision depends on them.
bool takes_halves(const DecoderOptions& options, const Execution& execution);

/// The --device for "auto" to go on from these results with, or to replay one of their frames: the kind that made
/// them. Warns if there is none here. Nothing if they hold no frames.
std::optional<std::string> device_that_made(const Results& saved, const Execution& execution);

/// The --device by which every rank takes its own card of this one's kind.
std::string kind_of(const Device& card);

}  // namespace tercet::ldpc
