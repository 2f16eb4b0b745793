"""`toptwo time`. Most tests replace the clock, so that they do not depend on the machine's load."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from toptwo.__main__ import main

from helpers import private


def python(code):
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([sys.executable, "-S", "-c", code])


@pytest.fixture
def ran(monkeypatch):
    """Have the command "2 x" take about 2 ms, on a machine that keeps slowing down."""
    texts, rng = [], np.random.default_rng(0)

    def run(self):
        texts.append(self.text)
        return float(self.text.split()[0]) * 1e-3 * 1.002 ** len(texts) * rng.lognormal(0, 0.01)

    monkeypatch.setattr(private("Command"), "run", run)
    monkeypatch.setattr(private("Command"), "run_untimed", run)
    return texts


@pytest.mark.parametrize(
    ("new", "more", "status"), [(1, "", 0), (1.1, "", 1), (0.5, "", 0), (1, "--max-rounds 3", 3)]
)
def test_the_gate(cli, ran, new, more, status):
    flags = f"--name old new --control old --within 3% --require new --seed 0 {more}"
    assert cli(f"time '1 old' '{new} new' {flags}")[0] == status


@pytest.mark.parametrize("within", ["0.3%", "0.5%"])
def test_a_narrow_gate_does_not_fail_equal_commands(cli, ran, within):
    flags = f"--name old new --control old --within {within} --require new --max-rounds 400"
    assert {cli(f"time '1 old' '1 new' {flags} --seed {seed}")[0] for seed in range(4)} <= {0, 3}


@pytest.mark.skipif(sys.platform == "win32", reason="the shell and the devices are POSIX's")
def test_a_timed_commands_output_goes_to_no_file(cli):
    command = "'test -c /dev/stdout -a -c /dev/stderr'"
    assert cli(f"time {command} {command} --shell --max-rounds 1")[0] == 0


@pytest.mark.skipif(sys.platform == "win32", reason="signals are POSIX's")
@pytest.mark.parametrize(("ending", "status"), [("", 0), ("wait", 2)])
def test_no_child_outlives_a_round_or_a_timeout(cli, ending, status):
    os.mkfifo("alive")
    reader = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    command = f"'exec 3> alive; sleep 30 & {ending}'"
    found, _, err = cli(f"time true {command} --shell --max-rounds 2 --timeout 1")
    assert (found, "timeout of 1 seconds" in err) == (status, bool(status))
    assert select.select([reader], [], [], 10)[0]  # which it is once no process holds the pipe
    os.close(reader)


def test_each_round_has_a_new_order_after_the_warm_up(cli, ran):
    text = cli("time '1 a' '1.05 b' --warmup 2 --prepare '9 clean' --seed 0 --export t.csv")[1]
    assert text.startswith("Certified")
    assert " ms" in text
    assert set(ran[::2]) == {"9 clean"}
    exported = [line.split(",")[1] for line in Path("t.csv").read_text().splitlines()[1:]]
    assert exported == ran[1::2][4:]
    assert len(set(exported[::2])) == 2


def test_analyze_agrees_on_the_exported_file(cli, ran):
    timed = cli("time '1.2 a' '1 b' '3 c' --seed 0 --export t.csv --json")[1]
    found = cli("analyze t.csv --paired-by round --quantile 0.5 --minimize --json")[1]
    assert (found["best_arm"], found["warnings"]) == (timed["best_arm"], []) == ("1 b", [])


def test_real_commands_whose_output_is_discarded(cli):
    quick, slow = python("print(6 * 7)"), python("import time; time.sleep(0.03)")
    status, out, _ = cli(shlex.join(["time", quick, slow, "--name", "q", "s", "--max-rounds", "2"]))
    assert (status, out[:9], "It rests on 4 samples." in out) == (0, "Undecided", True)
    assert "42" not in out.split()


def test_a_command_that_fails_is_shown(cli):
    status, _, err = cli(shlex.join(["time", python("pass"), python("print(6 * 7) or 1 / 0")]))
    assert status == 2
    assert "42" in err.split()
    assert "ZeroDivisionError" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("one", "at least two"),
        ("no-such-program no-such-program", "cannot start"),
        ("'a | b' c", "--shell"),
        ("a b --name x", "one --name for each"),
        ("a b --require c", "not among the arms"),
    ],
)
def test_bad_input(cli, words, message):
    status, _, err = cli(f"time {words}")
    assert status == 2
    assert message in err


@pytest.mark.thorough(quick=1)
@pytest.mark.skipif(sys.platform == "win32", reason="signals are POSIX's")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_ctrl_c_reports_and_leaves_no_child(name, tmp_path, interruptible):
    # In its third run, the command starts a grandchild that holds a pipe open while it lives.
    os.mkfifo(tmp_path / "alive")
    stuck = "echo >> runs; [ $(wc -l < runs) -lt 3 ] || { sleep 600 > alive & wait; }"
    command = [sys.executable, "-m", "toptwo", "time", "true", stuck, "--shell", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        with open(tmp_path / "alive") as pipe:
            process.send_signal(getattr(signal, name))
            assert pipe.read() == ""
        assert json.loads(process.stdout.read())["counts"] == [2, 2]
    assert process.returncode == 130


@pytest.mark.skipif(sys.platform == "win32", reason="signals are POSIX's")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_nor_does_ctrl_c_while_a_command_is_starting(name, monkeypatch, interruptible):
    started = []

    class Interrupted(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            started.append(self)
            signal.raise_signal(getattr(signal, name))

    monkeypatch.setattr(subprocess, "Popen", Interrupted)
    assert main(["time", "sleep 20", "sleep 21"]) == 130
    assert [each.returncode for each in started] == [-signal.SIGKILL]


@pytest.mark.parametrize(("arm", "status"), [("b", 3), ("c", 1), ("nobody", 2)])
def test_analyze_requires_an_arm(cli, arm, status):
    log = "arm,n,won\na,900,300\nb,900,302\nc,900,9\n"
    assert cli(f"analyze log.csv --successes won --trials n --require {arm}", log)[0] == status
