// tercet bench ldpc --layouts
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/ldpc/commands.hpp"
#include "cli/session.hpp"
#include "ldpc/bench/layouts.hpp"
#include "runtime/devices.hpp"
#include "runtime/output_file.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::cli {
namespace {

class LayoutBench {
 public:
  void add_options(Command& command) {
    const std::string heading = "The node and edge layouts";
    command.flag("--layouts", wanted_, "Compare a work-item per node with one per edge, on (N,3,6) codes")
        .group(heading);
    command
        .parsed(
            "--lengths", "N,...",
            [this](const std::string& text) {
              lengths_.clear();
              for (const std::string_view item : split(text, ','))
                parse_value(std::string(item), lengths_.emplace_back());
              std::ranges::sort(lengths_);
            },
            "Default: eight from 96 to 64800")
        .group(heading);
    command.option("--case-seconds", "S", case_seconds_, "The most time for a case of single frames. Default: 0.1")
        .group(heading);
    command.option("--plot-folder", "FOLDER", folder_, "Where the plots go. Default: the current one").group(heading);
  }

  [[nodiscard]] bool wanted() const { return wanted_; }

  void run(const Device& device, const Execution& execution, const Reporter& report) {
    if (!runs_kernels(device)) return;
    if (!std::filesystem::is_directory(folder_)) throw UsageError("--plot-folder: there is no folder " + folder_);
    std::string name = "layouts-" + device.id;
    std::erase(name, ':');
    name = (std::filesystem::path(folder_) / name).string();
    OutputFile gain_plot(name + "-gain.svg");
    OutputFile speed_plot(name + "-speed.svg");
    std::vector<ldpc::LayoutSpeeds> table;
    for (const std::uint32_t length : lengths_) table.push_back(measure(length, device, report));
    gain_plot.commit(ldpc::layout_gain_svg(table, device));
    speed_plot.commit(ldpc::layout_speed_svg(table, device));
    const std::string text = summary(table, device) + fmt::format("The plots are {0}-gain.svg and {0}-speed.svg", name);
    for (const std::string_view line : split_lines(text)) execution.say(Severity::notice, line);
    ran_ = true;
  }

  void finish() const {
    if (!ran_) throw DeviceError("the layouts are GPU kernels, and no cuda or opencl device was chosen or found");
  }

 private:
  ldpc::LayoutSpeeds measure(std::uint32_t length, const Device& device, const Reporter& report) {
    using ldpc::Layout;
    const ldpc::Code code = ldpc::make_regular(length, 3, 6);
    const auto time = [&](const std::string& name, const Device& where, Layout layout, bool batches) {
      const auto [speed, conditions] = ldpc::time_paper_case(code, where, layout, batches, case_seconds_);
      report({fmt::format("layouts-{}-{}", length, name), where.id, speed, "Mb/s", conditions});
      return speed;
    };
    if (!sequential_.contains(length))
      sequential_[length] = time("sequential", reference_device(), Layout::tuned, false);
    ldpc::LayoutSpeeds speeds{.length = length, .sequential = sequential_[length]};
    for (const std::size_t batches : {0, 1}) {
      const std::string mode = batches != 0 ? "-batch" : "-single";
      speeds.node.at(batches) = time("node" + mode, device, Layout::node, batches != 0);
      speeds.edge.at(batches) = time("edge" + mode, device, Layout::edge, batches != 0);
      speeds.tuned.at(batches) = time("tuned" + mode, device, Layout::tuned, batches != 0);
    }
    return speeds;
  }

  static std::string summary(const std::vector<ldpc::LayoutSpeeds>& table, const Device& device) {
    std::string text = fmt::format("coded Mb/s on {}; gain is edge over node\n{:18}{:^36}{:^36}\n{:>7}{:>11}",
                                   device.id, "", "one frame at a time", "batches", "N", "sequential");
    for (int mode = 0; mode < 2; ++mode)
      text += fmt::format("{:>10}{:>10}{:>6}{:>10}", "node", "edge", "gain", "tuned");
    for (const ldpc::LayoutSpeeds& row : table) {
      text += fmt::format("\n{:>7}{:>11.2f}", row.length, row.sequential);
      for (const std::size_t batches : {0, 1}) {
        text += fmt::format("{:>10.1f}{:>10.1f}{:>6.2f}{:>10.1f}", row.node.at(batches), row.edge.at(batches),
                            row.edge.at(batches) / row.node.at(batches), row.tuned.at(batches));
      }
    }
    return text + "\n";
  }

  bool wanted_ = false;
  std::vector<std::uint32_t> lengths_{ldpc::kPaperLengths.begin(), ldpc::kPaperLengths.end()};
  double case_seconds_ = 0.1;
  std::string folder_ = ".";
  std::map<std::uint32_t, double> sequential_;  // by length; the same for every device
  bool ran_ = false;
};

}  // namespace

Bench with_layout_bench(Command& command, const Bench& usual) {
  const auto layouts = std::make_shared<LayoutBench>();
  layouts->add_options(command);
  return {[=](const Device& device, const Execution& execution, const Reporter& report) {
            layouts->wanted() ? layouts->run(device, execution, report) : usual.on_device(device, execution, report);
          },
          [=] {
            if (layouts->wanted()) {
              layouts->finish();
            } else if (usual.finish) {
              usual.finish();
            }
          }};
}

}  // namespace tercet::cli
