// The program: it gathers the engines' commands, runs one, and turns exceptions into messages and exit statuses.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <new>
#include <system_error>

#include "cli/engine.hpp"
#include "cli/session.hpp"
#include "runtime/background.hpp"
#include "runtime/cluster.hpp"
#include "runtime/process.hpp"

namespace tercet::cli {
namespace {

void add_all_commands(Command& root, const std::vector<Engine>& engines) {
  for (const Engine& engine : engines) engine.add_commands(root);
  add_devices_command(root);
  add_selftest_command(root, engines);
  add_bench_command(root, engines);
  root.examples({"tercet md6 big.iso", "tercet ldpc sim wifi-648-1/2 --ebn0 1:2.5:0.5",
                 "tercet mersenne factor 50804297 1 60", "tercet ldpc sim --help"});
}

int run_command(const std::vector<Engine>& engines, std::vector<std::string> arguments) {
  CommandLine line("tercet", "MD6 hashing, LDPC simulation and Mersenne trial factoring, on CPUs and GPUs",
                   "tercet " + std::string(version()));
  Command root = line.root();
  // Declaring all the options takes longer than hashing a small file, so an engine that is named gets only its own.
  const auto named = std::ranges::find(engines, arguments.empty() ? "" : arguments.front(), &Engine::name);
  if (named == engines.end()) {
    add_all_commands(root, engines);
  } else {
    named->add_commands(root);
    if (named->rewrite_arguments) {
      arguments.erase(arguments.begin());
      named->rewrite_arguments(arguments);
      arguments.insert(arguments.begin(), named->name);
    }
  }

  const int status = line.run(std::move(arguments));
  clear_status();
  flush_output();
  return status;
}

void serve_rank_0(Cluster& cluster, const std::vector<Engine>& engines) {
  std::vector<RemoteKind> kinds;
  for (const Engine& engine : engines)
    kinds.insert(kinds.end(), engine.remote_kinds.begin(), engine.remote_kinds.end());
  stop_on_signals();  // rank 0 gets the same signal, saves its work, and then lets us go
  cluster.serve(kinds);
}

// A script may well ask this of one rank alone.
bool only_describes(const std::string& argument) { return argument == "--version" || argument == "--help"; }

int run_program(int argc, char** argv) {
  guard_process();
  std::unique_ptr<Cluster> cluster;  // outlives the handlers: mpirun drops what is printed after the ranks have left
  try {
    const std::vector<Engine> engines = {TERCET_ENGINES};
    std::vector<std::string> arguments(argv + 1, argv + argc);
    if (std::filesystem::path(argv[0]).filename() == "md6sum") arguments.insert(arguments.begin(), "md6");
    if (std::ranges::none_of(arguments, only_describes)) cluster = Cluster::join(arguments, print_error);
    if (cluster && cluster->rank() != 0) {
      serve_rank_0(*cluster, engines);
      return 0;
    }
    return run_command(engines, std::move(arguments));
  } catch (const UsageError& error) {
    print_error(error.what());
    return 2;
  } catch (const Cancelled& error) {
    print_error(error.what());
    return interrupted_status();
  } catch (const DeviceError& error) {
    print_note(std::string("tercet: ") + error.what());  // a compiler's log has many lines
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::system_error& error) {
    const bool lacks_threads = error.code() == std::errc::resource_unavailable_try_again;
    print_error(lacks_threads ? "cannot start a thread: raise ulimit -u or -v" : error.what());
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  // Rank 0 would wait for ever for a rank that left politely; without MPI's farewell, mpirun ends the job.
  if (cluster && cluster->rank() != 0) std::_Exit(1);
  return 1;
}

}  // namespace
}  // namespace tercet::cli

int main(int argc, char** argv) {
  const int status = tercet::cli::run_program(argc, argv);
  if (!tercet::has_background_work()) return status;
  std::fflush(nullptr);
  std::_Exit(status);  // exit() would wait for a driver or a kernel's build that no one needs
}
