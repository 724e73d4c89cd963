import subprocess
import sys

STUCK = """
import signal, threading, time
from pebble import ProcessPool
from lilo.runs.parallel import open_workers

def join(pool):
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    time.sleep(1000)

ProcessPool.join = join
with open_workers(1, isolate=True) as workers:
    workers.call(abs, 1)
"""


def test_a_second_ctrl_c_ends_a_program_whose_pool_is_stuck():
    result = subprocess.run([sys.executable, "-c", STUCK], capture_output=True, text=True, timeout=120)
    assert "KeyboardInterrupt" in result.stderr
