// The kind "circulants": one frame at a time, with the rows of a block across the SIMD lanes. A frame takes no longer
// alone than in a batch, and a long code stays in the cache. circulant_plan.hpp describes the arrays and the steps.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "ldpc/decoder/cpu/circulant_plan.hpp"
#include "ldpc/decoder/host_decoder.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/decoder/cpu/circulants_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/common/transpose-inl.h"
#include "ldpc/decoder/cpu/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {
namespace {

/// One frame's posteriors and messages, and the steps of a plan on them.
template <class Format>
class CirculantState {
  using Lane = typename Format::Lane;
  using Values = typename Format::Values;
  using Tag = hn::ScalableTag<Lane>;
  static constexpr std::size_t kLanes = hn::MaxLanes(Tag());
  static constexpr bool kBytes = std::is_same_v<Lane, std::int8_t>;

 public:
  CirculantState(const DecoderJob& job, const CirculantPlan& plan)
      : job_(job),
        plan_(plan),
        z_(plan.z),
        flooding_(job.options.schedule == Schedule::flooding),
        posteriors_(plan.posterior_count),
        inputs_(flooding_ ? plan.posterior_count : 0),
        messages_(plan.message_count),
        seen_(job.options.rule == Rule::scms ? plan.message_count : 0),
        room_(row_room(plan.max_degree) * kLanes),
        dealt_(plan.dealt_columns * z_ + kLanes),
        for_turns_(std::max(3 * plan.vectors, 2 * plan.max_degree + kSumProductBundle) * kLanes) {}

  /// `frame` has a vector's room after its end.
  void load(const Lane* frame) {
    const std::size_t z = z_;
    const std::size_t straight = plan_.home_rotations.size() - plan_.dealt_columns;
    transpose(frame + straight * z, plan_.dealt_columns, dealt_.data(), z, z, plan_.dealt_columns);
    for (std::size_t column = 0; column < plan_.home_rotations.size(); ++column) {
      const Lane* const from = column < straight ? frame + column * z : &dealt_[(column - straight) * z];
      Lane* const slot = &posteriors_[column * plan_.slot_size];
      const std::size_t rotation = plan_.home_rotations[column];
      copy_vectors(from + rotation, z - rotation, slot);
      copy_vectors(from, rotation, slot + z - rotation);
      repeat(slot, z);
    }
    if (flooding_) inputs_ = posteriors_;
  }

  /// Likewise.
  void unload(Lane* frame) {
    const std::size_t z = z_;
    const std::size_t straight = plan_.home_rotations.size() - plan_.dealt_columns;
    for (std::size_t column = 0; column < plan_.home_rotations.size(); ++column) {
      Lane* const to = column < straight ? frame + column * z : &dealt_[(column - straight) * z];
      const Lane* const slot = &posteriors_[column * plan_.slot_size];
      const std::size_t rotation = plan_.home_rotations[column];
      copy_vectors(slot + z - rotation, rotation, to);
      copy_vectors(slot, z - rotation, to + rotation);
    }
    transpose(dealt_.data(), z, frame + straight * z, plan_.dealt_columns, plan_.dealt_columns, z);
  }

  /// Counting from 0.
  void iterate(const Arithmetic& arithmetic, std::uint32_t iteration) {
    if (iteration == 0) update_rows_ = choose_row_kernel<Format>(job_.options, arithmetic);
    const std::pair now(arithmetic.correction(iteration), arithmetic.correction(std::max(iteration, 1U) - 1));
    if (corrections_set_ != now) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) corrections_.set(lane, now.first, now.second);
      corrections_set_ = now;
    }
    std::memset(keep_.data(), iteration == 0 ? 0 : 0xFF, sizeof keep_);
    const Format format(arithmetic, corrections_);
    for (const CirculantStep& step : plan_.steps) {
      if (const auto* rows = std::get_if<RowsStep>(&step)) {
        run(format, *rows);
      } else if (const auto* sum = std::get_if<SumStep>(&step)) {
        run(format, *sum);
      } else if (const auto* blend = std::get_if<BlendStep>(&step)) {
        run(*blend);
      } else if (const auto* summary = std::get_if<SummaryStep>(&step)) {
        run(format, *summary);
      } else if (const auto* turn = std::get_if<TurnStep>(&step)) {
        run(format, *turn);
      } else {
        run(std::get<HideStep>(step));
      }
    }
  }

  [[nodiscard]] bool satisfies_checks() {
    const std::uint32_t* source = plan_.check_sources.data();
    std::optional<HideStep> hidden = plan_.hidden_from_first_check;
    if (hidden) run(*hidden);
    const hn::RebindToSigned<Tag> integers;
    const auto bound = Set(integers, job_.ties_decide_one ? 1 : 0);
    for (const std::uint32_t degree : plan_.check_degrees) {
      auto any_odd = Zero(integers);
      for (std::uint32_t vector = 0; vector < plan_.vectors; ++vector) {
        auto odd = Zero(integers);
        for (const std::uint32_t* end = source + degree; source != end; ++source) {
          odd = Xor(odd, decision_signs(LoadU(Tag(), &posteriors_[*source]), bound));
        }
        any_odd = Or(any_odd, odd);
      }
      if (hidden) run(HideStep{hidden->slot, hidden->index, true});
      hidden.reset();
      if (!AllFalse(integers, any_odd < Zero(integers))) return false;
    }
    return true;
  }

  /// Negative where a posterior is below `bound`, which is 0 or 1. As integers, floats keep their order against 0.
  template <class Integers>
  static HWY_INLINE Integers decision_signs(Values posteriors, Integers bound) {
    if constexpr (kBytes) {
      return SaturatedSub(posteriors, bound);
    } else {
      return BitCast(kInts, posteriors) - bound;  // There is no -0 to wrap around.
    }
  }

 private:
  /// Writes up to a vector too many.
  static HWY_INLINE void copy_vectors(const Lane* from, std::size_t count, Lane* to) {
    for (std::size_t i = 0; i < count; i += kLanes) StoreU(LoadU(Tag(), from + i), Tag(), to + i);
  }

  static HWY_INLINE void repeat(Lane* slot, std::size_t z) {
    const Values first = Load(Tag(), slot);
    std::size_t at = z;
    do {
      StoreU(first, Tag(), slot + at);
      at += z;
    } while (at < z + kLanes);
  }

  HWY_INLINE Cursor<Format> cursor_at(const RowsStep& step) {
    return {.posteriors = posteriors_.data(),
            .totals = nullptr,
            .keep = keep_.data(),
            .room = room_.data(),
            .sources = &plan_.sources[step.first_edge],
            .targets = &plan_.targets[step.first_edge],
            .place_shift = 0,
            .messages = &messages_[flooding_ ? 0 : step.messages],
            .seen = seen_.empty() ? nullptr : &seen_[step.messages]};
  }

  HWY_INLINE void run(const Format& format, const RowsStep& step) {
    update_rows_(format, std::span(&plan_.runs[step.first_run], step.runs), cursor_at(step));
    repeat_written(step);
  }

  HWY_INLINE void repeat_written(const RowsStep& step) {
    Lane* const written = flooding_ ? messages_.data() : posteriors_.data();
    const std::size_t z = z_;
    for (const std::uint32_t slot : std::span(plan_.repeated).subspan(step.first_repeated, step.repeated)) {
      repeat(written + slot, z);
    }
  }

  HWY_INLINE void run(const Format& format, const SumStep step) {
    const Lane* const messages = messages_.data();
    const Lane* input = &inputs_[step.place];
    Lane* posterior = &posteriors_[step.place];
    const std::uint32_t* term = plan_.terms.data() + step.first_term;
    for (std::uint32_t left = step.vectors; left > 0;
         --left, input += kLanes, posterior += kLanes, term += step.terms) {
      format.sum(input, messages, {term, step.terms}, posterior);
    }
    if (step.ends_slot) repeat(&posteriors_[step.place - step.place % plan_.slot_size], z_);
  }

  void run(const BlendStep& step) {
    Lane* const values = posteriors_.data();
    for (const Blend& blend : step) {
      const auto mask = LoadMaskBits(Tag(), blend.mask.data());
      Store(IfThenElse(mask, LoadU(Tag(), values + blend.from), LoadU(Tag(), values + blend.otherwise)), Tag(),
            values + blend.to);
    }
  }

  HWY_NOINLINE void run(const Format& shared_format, const SummaryStep& step) {
    const Format format = shared_format;
    const std::size_t shared = step.shared;
    const std::size_t degree = plan_.runs[step.rows.first_run].degree;
    Cursor<Format> at = cursor_at(step.rows);
    // That spares this step and the turns Cursor::keep.
    if (keep_[0] == 0) std::fill_n(at.messages, plan_.vectors * degree * kLanes, 0);
    for (TwoLeast<Format>& stored : summaries()) {
      TwoLeast<Format> summary{format.limit(), format.limit(), Zero(Tag())};
#pragma GCC unroll 4
      for (std::size_t j = shared; j < degree; ++j)
        summary.add(format.subtract(at.posterior(j), at.template message<Schedule::layered>(j)));
      stored = summary;
      at.template advance<Schedule::layered>(degree);
    }
  }

  std::span<TwoLeast<Format>> summaries() {
    return {reinterpret_cast<TwoLeast<Format>*>(for_turns_.data()), plan_.vectors};
  }

  void run(const Format& format, const TurnStep& step) {
    if (step.shared == 0) return try_on_copies(format, step);
    if (kBytes && job_.options.rule != Rule::nms) {
      run_from_summaries<kBytes ? Correcting::offset : Correcting::factor_and_offset>(format, step);
    } else {
      run_from_summaries<Correcting::factor_and_offset>(format, step);
    }
    if (!step.is_trial) repeat_written(step.rows);
  }

  template <Correcting kCorrecting>
  HWY_NOINLINE void run_from_summaries(const Format& shared_format, const TurnStep& step) {
    const Format format = shared_format;
    const std::size_t shared = step.shared;
    const std::size_t degree = plan_.runs[step.rows.first_run].degree;
    const bool is_trial = step.is_trial;
    Cursor<Format> at = cursor_at(step.rows);
    Lane* const messages = at.messages;
    for (const std::size_t vector : step.vectors) {
      at.messages = messages + vector * degree * kLanes;
      const auto old_message = [&](std::size_t j) TERCET_LAMBDA { return at.template message<Schedule::layered>(j); };
      const auto input = [&](std::size_t j) TERCET_LAMBDA { return format.subtract(at.posterior(j), old_message(j)); };
      TwoLeast<Format> summary = summaries()[vector];
      for (std::size_t j = 0; j < shared; ++j) summary.add(input(j));
      const auto message_to = summary.template messages<kCorrecting>(format);
      const auto send = [&](std::size_t j, bool keeps) TERCET_LAMBDA {
        if constexpr (kCorrecting == Correcting::offset) {
          at.exchange(j, at.posterior(j), old_message(j), message_to(input(j)), keeps);
        } else {
          at.template send<Schedule::layered>(format, j, input(j), message_to(input(j)), keeps);
        }
      };
      if (is_trial) {
        for (std::size_t j = 0; j < shared; ++j) send(j, false);
      } else {
#pragma GCC unroll 2
        for (std::size_t j = 0; j < degree; ++j) send(j, true);
      }
      at.template advance<Schedule::layered>(is_trial ? shared : degree);
    }
  }

  /// A trial for any rule: the row kernel spoils copies of the messages.
  void try_on_copies(const Format& format, const TurnStep& step) {
    const RowRun row{plan_.runs[step.rows.first_run].degree, 1};
    const std::size_t count = row.degree * kLanes;
    Cursor<Format> at = cursor_at(step.rows);
    at.seen = for_turns_.data();
    for (const std::size_t vector : step.vectors) {
      at.messages = at.seen + count;
      copy_vectors(&messages_[step.rows.messages + vector * count], count, at.messages);
      if (!seen_.empty()) copy_vectors(&seen_[step.rows.messages + vector * count], count, at.seen);
      update_rows_(format, {&row, 1}, at);
      at.template advance<Schedule::layered>(row.degree);
    }
  }

  /// Less any message, the stand-in is still positive and past the messages' limit.
  void run(const HideStep& step) {
    if (!step.restores) hidden_ = posteriors_[step.slot + step.index];
    const Lane value = step.restores ? hidden_ : static_cast<Lane>(kBytes ? 127 : 0x1p100F);
    for (std::size_t at = step.index; at < z_ + kLanes; at += z_) posteriors_[step.slot + at] = value;
  }

  HWY_ALIGN std::array<Lane, kLanes> keep_{};
  const DecoderJob& job_;
  const CirculantPlan& plan_;
  std::size_t z_;
  bool flooding_;
  RowUpdate<Format> update_rows_ = nullptr;
  typename Format::Corrections corrections_;
  std::optional<std::pair<Correction, Correction>> corrections_set_;
  Lane hidden_ = 0;
  AlignedVector<Lane> posteriors_, inputs_, messages_, seen_, room_;
  AlignedVector<Lane> dealt_;      ///< DVB's parity, by blocks.
  AlignedVector<Lane> for_turns_;  ///< A block row's summaries, or the copies for a trial.
};

/// Brings frames into the decoder's precision, and iterates on each until it is finished.
template <class Format>
class CirculantDecoder final : public HostDecoder {
  using Lane = typename Format::Lane;
  using Tag = hn::ScalableTag<Lane>;
  static constexpr std::size_t kLanes = hn::MaxLanes(Tag());

 public:
  CirculantDecoder(const DecoderJob& job, std::shared_ptr<const CirculantPlan> plan)
      : job_(job),
        plan_(std::move(plan)),
        state_(job, *plan_),
        n_(job.graph.n()),
        pitch_(frame_pitch(n_)),
        frames_(pitch_),
        decisions_(pitch_) {}

  void decode(const Arithmetic& arithmetic, const HostBatch& batch) override {
    const InputRange range(arithmetic);
    const bool in_groups = batch.source->makes_groups();
    const std::uint64_t end = batch.frames.first + batch.frames.count;
    for (std::uint64_t frame = batch.frames.first; frame < end; ++frame) {
      const std::size_t place = in_groups ? frame % kGroupFrames : 0;
      if (!in_groups) {
        quantise_llrs<Format>(range, batch.source->llrs({frame, 1}), frames_.data());
      } else if (place == 0 || frame == batch.frames.first) {
        const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(kGroupFrames, end - frame + place));
        take_group(range, *batch.source, {frame - place, count});
      }
      state_.load(&frames_[place * pitch_]);
      FinishedFrame done{.frame = frame};
      do {
        if (batch.stop.is_set()) return;
        state_.iterate(arithmetic, done.iterations++);
        const bool is_last = done.iterations == arithmetic.iterations;
        done.converged = (job_.options.early_stop || (is_last && batch.wants_syndrome)) && state_.satisfies_checks();
      } while (!done.converged && done.iterations < arithmetic.iterations);
      finish(arithmetic, batch, done);
    }
  }

 private:
  void take_group(const InputRange& range, FrameSource& source, FrameRange frames) {
    frames_.resize(kGroupFrames * pitch_);
    source.side_by_side(frames, [&](std::uint32_t first_column, std::span<const LlrRow> rows) HWY_ATTR {
      HWY_ALIGN std::array<Lane, kChunkRows * kGroupFrames> chunk;
      for (std::size_t first = 0; first < rows.size(); first += kChunkRows) {
        const std::size_t count = std::min<std::size_t>(kChunkRows, rows.size() - first);
        quantise_llrs<Format>(range, {reinterpret_cast<const float*>(&rows[first]), count * kGroupFrames},
                              chunk.data());
        transpose(chunk.data(), kGroupFrames, &frames_[first_column + first], pitch_, count, kGroupFrames);
      }
    });
  }

  /// The first frame's room is free by now.
  void finish(const Arithmetic& arithmetic, const HostBatch& batch, FinishedFrame done) {
    Lane* const posteriors = frames_.data();
    state_.unload(posteriors);
    const hn::RebindToSigned<Tag> integers;
    const hn::RebindToUnsigned<Tag> words;
    const hn::Rebind<std::uint8_t, Tag> bytes;
    const auto bound = Set(integers, job_.ties_decide_one ? 1 : 0);
    std::uint8_t* const decisions = decisions_.data();
    for (std::size_t i = 0, n = n_; i < n; i += kLanes) {
      const auto signs = CirculantState<Format>::decision_signs(Load(Tag(), posteriors + i), bound);
      const auto ones = hn::ShiftRight<8 * sizeof(Lane) - 1>(BitCast(words, signs));
      if constexpr (sizeof(Lane) == 1) {
        StoreU(ones, bytes, decisions + i);
      } else {
        StoreU(TruncateTo(bytes, ones), bytes, decisions + i);
      }
    }
    done.decisions = {.bytes = {decisions, n_}};
    if (batch.wants_posteriors) {
      llrs_.resize(n_);
      std::transform(posteriors, posteriors + n_, llrs_.begin(),
                     [scale = arithmetic.llr_scale](Lane value) { return static_cast<float>(value) / scale; });
      done.posteriors = llrs_;
    }
    batch.finish(done);
  }

  const DecoderJob& job_;
  std::shared_ptr<const CirculantPlan> plan_;
  CirculantState<Format> state_;
  std::size_t n_;
  std::size_t pitch_;  ///< From one of frames_ to the next.
  AlignedVector<Lane> frames_;
  AlignedVector<std::uint8_t> decisions_;
  std::vector<float> llrs_;
};

}  // namespace

std::uint32_t circulant_lanes(Precision precision) {
  return precision == Precision::i8 ? hn::MaxLanes(hn::ScalableTag<std::int8_t>()) : kFloatLanes;
}

std::unique_ptr<HostDecoder> make_circulant_decoder(const DecoderJob& job, std::shared_ptr<const CirculantPlan> plan) {
  const Precision precision = job.options.precision;
  if (precision == Precision::i8) return std::make_unique<CirculantDecoder<ByteFormat>>(job, std::move(plan));
  if (precision == Precision::f16) return std::make_unique<CirculantDecoder<HalfFormat>>(job, std::move(plan));
  return std::make_unique<CirculantDecoder<SingleFormat>>(job, std::move(plan));
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ldpc {

std::optional<HostOffer> offer_circulants(const DecoderJob& job, int threads) {
  // Smaller blocks would leave most of a vector idle, in slots that are mostly padding.
  constexpr std::uint32_t kLeastBlock = 4;
  constexpr double kMostValues = 1 << 28;  // Places have 32 bits.
  // On Zen 4. A block row must wait for the last one's stores, and a column is copied in and out.
  constexpr double kTurnSeconds = 30e-9;
  constexpr double kColumnSeconds = 0.1e-9;
  constexpr std::uint32_t kLongCode = 8000;
  const std::optional<CirculantGraph> graph = find_circulant_graph(job);
  if (!graph || graph->z < kLeastBlock) return std::nullopt;
  // The other rules round otherwise where rows take their edges in another order. A result must not depend on the
  // batch or the SIMD target, so there one kind takes every batch of a code, and this one those of the long codes.
  const bool is_sole_kind = !is_min_sum(job.options.rule) && !graph->is_uniform();
  if (is_sole_kind && (job.graph.n() < kLongCode || graph->z < kDvbGroup)) return std::nullopt;

  const std::uint32_t lanes = TERCET_SIMD_DISPATCH(circulant_lanes)(job.options.precision);
  if (std::max(job.graph.edges(), job.graph.n()) * (1 + 3.0 * lanes / graph->z) > kMostValues) return std::nullopt;
  const auto plan = std::make_shared<const CirculantPlan>(job, *graph, lanes);
  const std::size_t value_bytes = job.options.precision == Precision::i8 ? 1 : sizeof(float);
  const std::size_t state_bytes = (plan->posterior_count + plan->message_count) * value_bytes;
  double turns = 0;
  for (const BlockRow& row : graph->rows) turns += row.turns;
  const double iteration_seconds =
      edge_vector_seconds(job.options, state_bytes, threads) * plan->edge_vectors + kTurnSeconds * turns;
  const double frame_seconds = iteration_seconds * job.typical_iterations() + kColumnSeconds * job.graph.n();
  return HostOffer{
      .name = fmt::format("circulants, one frame across {} lanes ({})", lanes, simd_name(simd_target())),
      .least_frames = 1,
      .bytes = 2 * state_bytes + (kGroupFrames * value_bytes + 5) * job.graph.n(),
      .seconds = [=](double frames) { return is_sole_kind ? 0 : frames * frame_seconds; },
      .start = [&job, plan, make = TERCET_SIMD_DISPATCH(make_circulant_decoder)] { return make(job, plan); }};
}

}  // namespace tercet::ldpc
#endif
