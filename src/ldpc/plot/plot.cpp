// Turns results into the series, labels and limits of a figure.
#include "tercet/ldpc/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "ldpc/link/modem.hpp"
#include "ldpc/names.hpp"
#include "ldpc/options/rules.hpp"
#include "ldpc/plot/theory.hpp"
#include "ldpc/sim/results.hpp"
#include "runtime/plot.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::array kPrintedModulations{"BPSK",   "QPSK",    "8PSK",     "16-APSK",  "32-APSK",
                                         "16-QAM", "64-QAM",  "256-QAM",  "1024-QAM", "pi/2-BPSK",
                                         "8-APSK", "64-APSK", "128-APSK", "256-APSK"};
constexpr std::array kPrintedChannels{"AWGN", "Rayleigh", "BSC", "BEC"};

std::string printed_modulation(const Conditions& c) {
  return c.axis == Axis::probability ? "" : kPrintedModulations.at(static_cast<std::size_t>(c.link.modulation));
}
std::string printed_channel(const Conditions& c) {
  return kPrintedChannels.at(static_cast<std::size_t>(c.link.channel));
}

std::string join_phrases(std::vector<std::string> phrases) {
  std::erase(phrases, "");
  return fmt::format("{}", fmt::join(phrases, ", "));
}

template <typename T>
std::string phrase_if_set(std::string_view before, const std::optional<T>& value) {
  return value ? fmt::format("{} {}", before, *value) : "";
}

// The first kMainPhrases always show, in the title or in the legend. The others show only where they tell runs apart.
constexpr std::size_t kMainPhrases = 7;
std::vector<std::string> condition_phrases(const Results& run) {
  const Conditions& c = run.conditions;
  const DecoderOptions& decoder = c.decoder;
  const bool is_path = std::filesystem::path(c.code).has_extension();
  return {(is_path ? std::filesystem::path(c.code).filename().string() : c.code) +
              phrase_if_set(" MCS", c.link.standard.mcs) +
              (c.link.info_bits || c.link.sent_bits ? fmt::format(" ({},{})", c.sent_bits, c.info_bits) : ""),
          printed_modulation(c),
          printed_channel(c),
          name_of(decoder.schedule),
          std::string(kRules.at(static_cast<std::size_t>(decoder.rule)).help),
          decoder.precision == Precision::f32 ? "" : name_of(decoder.precision),
          fmt::format("{} iterations", decoder.iterations),
          phrase_if_set("factor", decoder.factor),
          phrase_if_set("offset", decoder.offset),
          decoder.factors.empty() ? "" : fmt::format("factors {}", fmt::join(decoder.factors, ",")),
          decoder.offsets.empty() ? "" : fmt::format("offsets {}", fmt::join(decoder.offsets, ",")),
          phrase_if_set("LLR bits", decoder.llr_bits),
          phrase_if_set("message bits", decoder.message_bits),
          name_of(decoder.layer_order) + " order",
          name_of(c.link.demapper) + " demapper",
          fmt::format("rate {:.3g}", c.rate()),
          fmt::format("versions {}", fmt::join(c.link.redundancy_versions, "+")),
          c.link.standard.harq.empty() ? "" : fmt::format("HARQ {}", fmt::join(c.link.standard.harq, ",")),
          phrase_if_set("buffer", c.link.buffer_bits),
          fmt::format("fading block {}", c.link.fading_block),
          decoder.early_stop ? "early stop" : "no early stop",
          phrase_if_set("LLR scale", decoder.llr_scale),
          phrase_if_set("clip", decoder.clip),
          c.link.interleave.value_or(false) ? "interleaved" : "",
          c.zero_word ? "all-zero word" : "random data",
          "H " + c.sha256.substr(0, 8),
          fmt::format("seed {}", fmt::join(run.seeds, "+"))};
}

struct Captions {
  std::vector<std::string> common;
  std::vector<std::vector<std::string>> own;  // for each run
};

Captions write_captions(std::span<const Results> runs) {
  std::vector<std::vector<std::string>> phrases;
  for (const Results& run : runs) phrases.push_back(condition_phrases(run));
  Captions captions{{}, std::vector<std::vector<std::string>>(runs.size())};
  for (std::size_t i = 0; !runs.empty() && i < phrases[0].size(); ++i) {
    const auto before = captions.own;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      for (std::size_t other = 0; other < runs.size(); ++other) {
        if (phrases[other][i] == phrases[run][i] || (i >= kMainPhrases && before[other] != before[run])) continue;
        captions.own[run].push_back(phrases[run][i]);
        break;
      }
    }
    if (i < kMainPhrases && captions.own == before) captions.common.push_back(phrases[0][i]);
  }
  return captions;
}

// What to add to a point on this axis to get LinkTheory's, at this code rate.
double offset_to_theory(Axis axis, const Conditions& c, double rate) {
  return axis == Axis::ebn0_db ? 10 * std::log10(rate * bits_per_symbol(c.link.modulation)) : 0;
}

std::vector<PlotPoint> error_points(const Results& run, Axis axis, Estimate (PointResult::*estimate)() const) {
  const Conditions& c = run.conditions;
  const double shift = offset_to_theory(c.axis, c, c.rate()) - offset_to_theory(axis, c, c.rate());
  std::vector<PlotPoint> points;
  for (const PointResult& point : run.points) {
    if (point.frames == 0) continue;
    const auto [value, low, high] = (point.*estimate)();
    points.push_back(point.frame_errors == 0 ? PlotPoint{point.value + shift, high, {}, {}, true}
                                             : PlotPoint{point.value + shift, value, low, high, false});
  }
  std::ranges::sort(points, {}, &PlotPoint::x);
  return points;
}

std::optional<double> place_on(Axis axis, const CurvePoint& point) {
  if (axis == Axis::probability) return point.probability;
  return axis == Axis::ebn0_db ? point.ebn0_db : point.esn0_db;
}

std::vector<PlotPoint> error_points(const Curve& curve, Axis axis, std::optional<Estimate> CurvePoint::* rate) {
  std::vector<PlotPoint> points;
  for (const CurvePoint& point : curve.points) {
    const std::optional<double> x = place_on(axis, point);
    if (!x) throw UsageError(fmt::format("{} does not give {}, which is the plot's axis", curve.name, name_of(axis)));
    const auto [value, low, high] = (point.*rate).value_or(Estimate{});
    if (high > 0) {
      points.push_back(value == 0 ? PlotPoint{*x, high, {}, {}, true} : PlotPoint{*x, value, low, high, false});
    } else if (value > 0) {
      points.push_back({*x, value, {}, {}, false});
    }
  }
  std::ranges::sort(points, {}, &PlotPoint::x);
  return points;
}

void add_source(Plot& plot, const PlotSource& source, Axis axis, const std::string& label, const PlotOptions& options) {
  const auto* run = std::get_if<Results>(&source);
  const auto* curve = std::get_if<Curve>(&source);
  const auto fer =
      run != nullptr ? error_points(*run, axis, &PointResult::fer) : error_points(*curve, axis, &CurvePoint::fer);
  auto ber =
      run != nullptr ? error_points(*run, axis, &PointResult::ber) : error_points(*curve, axis, &CurvePoint::ber);
  const bool has_fer = options.fer && (run != nullptr || !fer.empty());
  const bool has_ber = options.ber && (run != nullptr || !ber.empty());
  if (!has_fer && !has_ber) throw UsageError(fmt::format("{} has none of the error rates that are shown", curve->name));
  const bool both = options.fer && options.ber;
  if (has_fer) plot.series.push_back({join_phrases({label, both ? "FER" : ""}), fer});
  // Without errors, the BER's bound is the FER's over again.
  if (has_fer) std::erase_if(ber, [](const PlotPoint& point) { return point.upper_bound; });
  if (has_ber) {
    plot.series.push_back(
        {join_phrases({label, both ? "BER" : ""}), ber, has_fer ? PlotLine::dashed : PlotLine::solid});
  }
}

// After the series of the run that it continues, if it has one.
void add_floor(Plot& plot, const FloorResults& floor, const Results* run, Axis axis, const std::string& label) {
  const Conditions& c = floor.conditions;
  const double shift = offset_to_theory(c.axis, c, c.rate()) - offset_to_theory(axis, c, c.rate());
  PlotSeries series{join_phrases({label, "FER estimated, not counted"}), {}, PlotLine::estimated};
  for (const FloorPoint& point : floor.points) {
    const FloorEstimate estimate = point.estimate();
    const double x = point.value + shift;
    series.points.push_back(estimate.fer_high ? PlotPoint{x, estimate.fer, estimate.fer_low, estimate.fer_high}
                                              : PlotPoint{.x = x, .y = estimate.fer_low, .lower_bound = true});
  }
  std::ranges::sort(series.points, {}, &PlotPoint::x);
  if (run == nullptr) plot.series.emplace_back();  // for a colour of its own
  for (const PlotPoint& counted :
       run != nullptr ? error_points(*run, axis, &PointResult::fer) : std::vector<PlotPoint>()) {
    if (!counted.upper_bound && !series.points.empty() && counted.x < series.points[0].x) series.continues = counted;
  }
  plot.series.push_back(std::move(series));
}

// The first run with a floor's conditions, which may name the other axis in dB.
const Results* run_continued_by(const PlotSource& floor, std::span<const PlotSource> sources) {
  for (const PlotSource& source : sources) {
    const auto* run = std::get_if<Results>(&source);
    if (run == nullptr || !std::holds_alternative<FloorResults>(floor)) continue;
    Conditions conditions = std::get<FloorResults>(floor).conditions;
    conditions.axis = run->conditions.axis;
    if (first_difference(conditions, run->conditions).empty()) return run;
  }
  return nullptr;
}

// The first that all the points of all the curves give, if any does.
Axis axis_of_curves(std::span<const PlotSource> curves) {
  for (const Axis axis : {Axis::ebn0_db, Axis::esn0_db, Axis::probability}) {
    const auto gives_it = [&](const PlotSource& curve) {
      return std::ranges::all_of(std::get<Curve>(curve).points,
                                 [&](const CurvePoint& point) { return place_on(axis, point).has_value(); });
    };
    if (std::ranges::all_of(curves, gives_it)) return axis;
  }
  throw UsageError("the curves do not share one of ebn0_db, esn0_db and probability");
}

void add_theory(Plot& plot, std::span<const Results> runs, Axis axis, const PlotOptions& options) {
  const auto varies = [&](auto phrase) {
    return std::ranges::any_of(runs,
                               [&](const Results& r) { return phrase(r.conditions) != phrase(runs[0].conditions); });
  };
  const auto link_name = [&](const Conditions& c) {
    return join_phrases(
        {varies(printed_modulation) ? printed_modulation(c) : "", varies(printed_channel) ? printed_channel(c) : ""});
  };
  std::set<std::string> drawn;
  for (const Results& run : runs) {
    const Conditions& c = run.conditions;
    const std::string label = join_phrases({fmt::format("capacity, R = {:.3g}", c.rate()), link_name(c)});
    if (!options.capacity || !drawn.insert(label).second) continue;
    if (const auto limit = LinkTheory(c.link, c.rate()).capacity_limit()) {
      plot.marks.push_back({label, *limit - offset_to_theory(axis, c, c.rate())});
    }
  }

  std::vector<double> xs;
  for (const PlotMark& mark : plot.marks) xs.push_back(mark.x);
  for (const PlotSeries& series : plot.series) {
    for (const PlotPoint& point : series.points) xs.push_back(point.x);
  }
  if (xs.empty() || !options.uncoded || !options.ber) return;
  // The frame is rounded outwards from these, so the curve runs well past them and is clipped.
  const double margin = std::max(std::ranges::max(xs) - std::ranges::min(xs), axis == Axis::probability ? 0.1 : 4) / 2;
  const double low = options.x_min.value_or(std::ranges::min(xs) - margin);
  const double high = options.x_max.value_or(std::ranges::max(xs) + margin);
  for (const Results& run : runs) {
    const Conditions& c = run.conditions;
    PlotSeries series{join_phrases({"uncoded BER", link_name(c)}), {}, PlotLine::guide};
    if (!drawn.insert(series.label).second) continue;
    const LinkTheory theory(c.link, c.rate());
    constexpr int kSegments = 160;
    for (int i = 0; i <= kSegments; ++i) {
      const double x = low + (high - low) * i / kSegments;
      series.points.push_back({x, theory.uncoded_ber(x + offset_to_theory(axis, c, 1)), {}, {}, false});
    }
    plot.series.push_back(std::move(series));
  }
}

void check_plot_request(std::span<const PlotSource> sources, std::span<const Results> runs,
                        const PlotOptions& options) {
  const auto is_empty = [](const PlotSource& source) {
    return std::visit([](const auto& held) { return held.points.empty(); }, source);
  };
  if (std::ranges::all_of(sources, is_empty)) throw UsageError("there are no points to plot");
  if (!options.fer && !options.ber) throw UsageError("a plot needs the FER, the BER or both");
  if (!options.labels.empty() && options.labels.size() != sources.size()) {
    throw UsageError(fmt::format("there are {} labels for {} runs", options.labels.size(), sources.size()));
  }
  for (const Results& run : runs) {
    if ((run.conditions.axis == Axis::probability) != (runs[0].conditions.axis == Axis::probability)) {
      throw UsageError("runs swept in dB and runs swept by probability cannot share an axis");
    }
  }
  const auto rises = [](std::optional<double> low, std::optional<double> high, double floor) {
    return std::isfinite(low.value_or(0) + high.value_or(0)) && low.value_or(1) > floor &&
           high.value_or(INFINITY) > low.value_or(floor);
  };
  if (!rises(options.x_min, options.x_max, -INFINITY) || !rises(options.y_min, options.y_max, 0)) {
    throw UsageError("an axis needs finite limits with the lower first, and error rates above 0");
  }
}

}  // namespace

std::string plot_svg(std::span<const Results> runs, const PlotOptions& options) {
  return plot_sources_svg(std::vector<PlotSource>(runs.begin(), runs.end()), options);
}

std::string plot_sources_svg(std::span<const PlotSource> sources, const PlotOptions& options) {
  std::vector<Results> runs;
  for (const PlotSource& source : sources) {
    if (const auto* run = std::get_if<Results>(&source)) runs.push_back(*run);
    const auto* floor = std::get_if<FloorResults>(&source);
    if (floor != nullptr && !options.fer) throw UsageError("a floor has a FER alone, which is not shown");
    if (floor != nullptr && run_continued_by(source, sources) == nullptr)
      runs.push_back({floor->conditions, {floor->seed}});
  }
  check_plot_request(sources, runs, options);
  const Axis axis = runs.empty() ? axis_of_curves(sources) : runs[0].conditions.axis;
  const Captions captions = write_captions(runs);
  constexpr std::array kAxisLabels{"Eb/N0 (dB)", "Es/N0 (dB)", "Channel probability"};

  Plot plot;
  plot.title = options.title.empty() ? join_phrases(captions.common) : options.title;
  plot.x = {kAxisLabels.at(static_cast<std::size_t>(axis)), false, options.x_min, options.x_max};
  plot.y = {"Error rate", true, options.y_min, options.y_max};
  if (options.fer != options.ber) plot.y.label = options.fer ? "Frame error rate" : "Bit error rate";
  const bool has_curves =
      std::ranges::any_of(sources, [](const auto& one) { return std::holds_alternative<Curve>(one); });
  for (std::size_t i = 0, run = 0; i < sources.size(); ++i) {
    if (run_continued_by(sources[i], sources) != nullptr) continue;
    const auto* curve = std::get_if<Curve>(&sources[i]);
    std::string own = curve != nullptr ? curve->name : join_phrases(captions.own[run++]);
    if (own.empty() && has_curves) own = "Tercet";
    const auto label = [&](std::size_t index) { return options.labels.empty() ? own : options.labels[index]; };
    if (const auto* floor = std::get_if<FloorResults>(&sources[i])) {
      add_floor(plot, *floor, nullptr, axis, label(i));
    } else {
      add_source(plot, sources[i], axis, label(i), options);
    }
    const auto* counted = std::get_if<Results>(&sources[i]);
    for (std::size_t other = 0; counted != nullptr && other < sources.size(); ++other) {
      if (run_continued_by(sources[other], sources) != counted) continue;
      add_floor(plot, std::get<FloorResults>(sources[other]), counted, axis, label(other));
    }
  }
  add_theory(plot, runs, axis, options);
  return to_svg(plot);
}

}  // namespace tercet::ldpc
