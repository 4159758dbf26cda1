import subprocess
import sys

SCRIPT = """
import os, pathlib, sys, time
from camt.training.team import assemble

def follow(team):
    pathlib.Path(sys.argv[1], "follower").write_text(str(os.getpid()))
    os._exit(3) if sys.argv[2] == "follower" else time.sleep(100)

if __name__ == "__main__":
    with assemble(2, pathlib.Path(sys.argv[1]), follow):
        while not pathlib.Path(sys.argv[1], "follower").exists():
            time.sleep(0.05)
        os.kill(os.getpid(), 9) if sys.argv[2] == "leader" else time.sleep(100)
"""


def run_until_all_have_ended(tmp_path, dying):
    """Reading the output to its end waits for both processes, since they share the pipes."""
    (tmp_path / "script.py").write_text(SCRIPT)
    return subprocess.run([sys.executable, tmp_path / "script.py", tmp_path, dying], capture_output=True, timeout=60)


def test_a_follower_does_not_outlive_a_killed_leader(tmp_path):
    assert run_until_all_have_ended(tmp_path, "leader").returncode == -9


def test_the_leader_does_not_wait_for_a_dead_follower(tmp_path):
    result = run_until_all_have_ended(tmp_path, "follower")
    assert (result.returncode, b"a training process died" in result.stderr) == (1, True)
