// One job for each engine.
#include <iostream>
#include <tercet/ldpc.hpp>
#include <tercet/md6.hpp>
#include <tercet/mersenne.hpp>

int main() try {
  const tercet::Execution execution{.device = "auto"};

  std::cout << "MD6 of abc: " << tercet::md6::hash("abc", {}, execution).hex() << '\n';

  tercet::ldpc::SimulationOptions options;
  options.decoder = tercet::ldpc::DecoderOptions::fast();
  options.points = {1.0, 1.5};
  options.stop.errors = 20;
  const auto code = tercet::ldpc::Code::standard("wifi-648-1/2");
  for (const auto& point : tercet::ldpc::simulate(code, options, execution).points) {
    std::cout << point.value << " dB: " << point.frame_errors << " frame errors, FER " << point.fer().value << '\n';
  }

  for (const auto factor :
       tercet::mersenne::factor({.exponent = 29, .bit_lo = 1, .bit_hi = 20}, {}, execution).factors) {
    std::cout << "2^29 - 1 has the factor " << tercet::mersenne::to_decimal(factor) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
