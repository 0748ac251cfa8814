"""One job for each engine."""

import tercet

print("MD6 of abc:", tercet.md6(b"abc").hexdigest())

for point in tercet.ldpc.simulate("wifi-648-1/2", [1.0, 1.5], preset="fast", errors=20):
    print(f"{point['ebn0_db']} dB: {point['frame_errors']} frame errors, FER {point['fer']:.3g}")

for factor in tercet.mersenne.factor(29, 1, 20):
    print("2^29 - 1 has the factor", factor)
