#include "cli/ldpc/commands.hpp"
#include "ldpc/floor/floor_workers.hpp"
#include "ldpc/floor/sets/set_search.hpp"
#include "ldpc/selftest.hpp"
#include "ldpc/sim/workers.hpp"

namespace tercet::cli {

Engine ldpc_engine() {
  Engine engine;
  engine.name = "ldpc";
  engine.add_commands = [](Command& root) {
    Command ldpc = root.add_command("ldpc", "Simulate, encode and decode LDPC codes");
    add_list_command(ldpc);
    add_info_command(ldpc);
    add_make_command(ldpc);
    add_encode_command(ldpc);
    add_decode_command(ldpc);
    add_sim_command(ldpc);
    add_merge_command(ldpc);
    add_plot_command(ldpc);
    add_floor_command(ldpc);
    add_sets_command(ldpc);
    add_kernel_command(ldpc);
    ldpc.examples({"tercet ldpc list", "tercet ldpc sim wifi-648-1/2 --ebn0 1:2.5:0.5 --output wifi.json",
                   "tercet ldpc plot wifi.json --output wifi.svg"});
  };
  engine.add_bench = add_ldpc_bench;
  engine.selftest = ldpc::selftest;
  engine.remote_kinds = {ldpc::simulation_kind(), ldpc::floor_kind(), ldpc::set_search_kind()};
  return engine;
}

}  // namespace tercet::cli
