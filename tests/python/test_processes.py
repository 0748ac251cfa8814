"""The interpreter's exit and fork, each in a process of its own."""

import subprocess
import sys

import pytest

import tercet


def run(script):
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_exit_while_daemon_threads_are_in_calls():
    run("""
import threading, time, tercet
def again_and_again():
    while True:
        tercet.md6(bytes(100000)).digest()
for call in (again_and_again, lambda: tercet.mersenne.factor(189503747, 80, 81, device="cpu"),
             lambda: tercet.ldpc.simulate("wifi-648-1/2", 9, frames=10**15)):
    threading.Thread(target=call, daemon=True).start()
time.sleep(0.3)
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
slow = SlowToGo()
""")


def test_a_forked_child_has_the_cpu_and_is_refused_opencl():
    if not any(device.id == "opencl:0" for device in tercet.devices()):
        pytest.skip("no opencl:0")
    printed = run("""
import os, tercet
data = bytes(1 << 23)
digest = tercet.md6(data, device="opencl", rounds=1).digest()
assert tercet.md6(data, device="cpu", rounds=1).digest() == digest
if os.fork() == 0:
    assert tercet.md6(data, rounds=1).digest() == digest
    try:
        tercet.md6(data, device="opencl").digest()
    except tercet.DeviceError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
""")
    assert "forked" in printed
