// From link options to the plan that back ends follow.
#pragma once

#include "ldpc/link/link_plan.hpp"

namespace tercet::ldpc {

/// The options with every default written out, the code's own punctured columns included. Throws UsageError.
LinkOptions resolve_link(const Code& code, LinkOptions options);

/// E for each transmission.
std::vector<std::uint32_t> bits_of_transmissions(const LinkOptions& options);

/// Throws UsageError if the rate would be above 1.
void require_room(std::uint64_t sent_bits, std::uint32_t info_bits);

/// nr_code() for the link's first transmission, with a notice where the standard might choose otherwise.
Code nr_code_for(const LinkOptions& link, const NoticeCallback& notice);

/// Its parts that a standard link and a description of a code need too.
void resolve_channel(LinkOptions& options);
void require_code_alone(const Code& code, const LinkOptions& options);

/// The code of this NR base graph (1 or 2) with the least lifting size that holds K bits.
Code nr_code_of_graph(int base_graph, std::uint32_t info_bits);

/// Their number. Throws UsageError if there is a rest.
std::size_t whole_frames(std::size_t values, std::size_t per_frame);

/// For each of the code's columns.
std::vector<ColumnKind> column_kinds(const Code& code, const RateMatcher& matcher);

/// What is decoded: the code, less the rows (whole block rows of a quasi-cyclic code) that can only send zeros, having
/// a bit that is not sent and is in no other row. Columns keep their numbers, and unused ones at the end are cut off.
Code decoding_graph(const Code& code, const RateMatcher& matcher);
/// Needs: no column that wants a decision is unsent.
Code decoding_graph(const Code& code, const std::vector<ColumnKind>& kinds);

/// Fills column_slot_starts and column_slots.
void index_slots_by_column(LinkPlan& plan);

/// Needs: resolved options, and a `columns` above every column that the matcher names.
LinkPlan make_link_plan(const Code& code, const LinkOptions& options, const RateMatcher& matcher,
                        std::uint32_t columns);

}  // namespace tercet::ldpc
