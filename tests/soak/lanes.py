"""What a soak keeps going side by side, on one store: runs, `exec`, followed files and the kills."""

import random
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from soak.growing_files import GrowingFiles
from soak.processes import VICTIMS
from soak.workload import ACTIONS, PRICE

SAMPLE_SECONDS = 1
_FINISH_SECONDS = 600
_CATCH_UP_SECONDS = 60
_UNDISTURBED_RESUMES = 2
_SHORT_RUN = 8
_REQUESTS_BEFORE_KILL = (0, 1, 3, 6, 12)


class Lanes:
    def __init__(self, project, workload, processes, server, options):
        self._project, self._workload, self._processes = project, workload, processes
        self._server, self._options = server, options
        self._over = server.script.hurry
        self.planned: list[str] = []
        self.programs: dict[str, bool] = {}
        """The runs of `exec`, and whether each was killed."""
        self.followed = [
            GrowingFiles(project.folder.parent / name, self._chance(name)) for name in ("spared", "restarted")
        ]
        self.resumes = 0
        self.faults: list[str] = []
        """Commands that hung, or ended as no kill explains."""

    def run(self):
        """Return once the time is up, and all that was begun has been finished."""
        self._deadline = time.monotonic() + self._options.minutes * 60
        with ThreadPoolExecutor(8) as pool:
            self._killing = pool.submit(self._kill)
            lanes = [self._killing, *map(pool.submit, (self._long_run, self._short_runs, self._exec))]
            lanes += [pool.submit(self._follow, files, files is self.followed[0]) for files in self.followed]
            try:
                while not all(lane.done() for lane in lanes):
                    time.sleep(SAMPLE_SECONDS)
                    self._processes.orphans()
                    if time.monotonic() < self._deadline:
                        self._processes.measure()
                    else:
                        self._over.set()
            except KeyboardInterrupt:
                self._deadline = -_FINISH_SECONDS
                self._over.set()
                raise
        for lane in lanes:
            lane.result()

    def _chance(self, name):
        return random.Random(f"{self._options.seed} {name}")

    def _long_run(self):
        """Two attempts at a time, and enough of them to keep one engine busy to the end."""
        seconds_each = (ACTIONS + 1) * self._options.latency + 3
        size = max(_SHORT_RUN, round(2 * self._options.minutes * 60 / seconds_each))
        self._finish("long", size, self._chance("long"), spared=True)

    def _short_runs(self):
        chance = self._chance("short")
        for n in count():
            if self._over.is_set():
                return
            self._finish(f"short{n}", _SHORT_RUN, chance, spared=False)

    def _finish(self, name, size, chance, spared):
        """Start a run, and resume it until each of its tasks is graded."""
        file, tasks = self._workload.suite(name, size, chance, controls=not spared)
        self.planned += tasks
        undisturbed, places = 0, self._chance(f"{name} places")
        graded = "SELECT DISTINCT task FROM attempts WHERE outcome IN ('passed', 'failed') AND task GLOB ?"
        while undisturbed <= _UNDISTURBED_RESUMES and not self._is_late():
            run = self._query("SELECT status FROM runs WHERE name = ?", name)
            if run == [("finished",)] and len(self._query(graded, f"{name}-*")) == size:
                return
            self.resumes += bool(run)
            arguments = ["resume", name] if run else ["run", file, "--name", name]
            if not spared and (places.random() < 0.5 or not self._processes.killed("worker")):
                arguments += ["--cluster", "local"]
            is_ripe = self._after_requests(name, places.choice(_REQUESTS_BEFORE_KILL))
            command = self._processes.start(
                "engine", name, *arguments, "--plain", spared=spared, is_ripe=is_ripe
            )
            self._wait(command)
            undisturbed += not command.hit

    def _after_requests(self, name, wanted):
        """On a slow machine, kills by the clock alone would meet only engines that are still starting."""
        served, since = self._server.script.served, len(self._server.script.served)
        return lambda: sum(record.task.startswith(f"{name}-") for record in served[since:]) >= wanted

    def _exec(self):
        chance, price = self._chance("exec"), f"{PRICE['input']},{PRICE['output']}"
        variables = {"OPENAI_BASE_URL": f"{self._server.url}/v1", "OPENAI_API_KEY": "a-dummy-key"}
        for n in count():
            name = f"exec-{n}"
            flags = ["--plain", "--name", name, "--price", price]
            program = [sys.executable, "-S", "agent.py", f"{name}: count."]
            command = self._processes.start("exec", name, "exec", *flags, "--", *program, **variables)
            self._wait(command)
            self.programs[name] = command.hit
            # A run that is killed before its supervisor starts is closed by the next one.
            if self._over.wait(chance.uniform(0, 8 * self._options.latency)) and not command.hit:
                return

    def _follow(self, files, spared):
        def start():
            arguments = ["import", "--follow", "--plain", files.folder]
            return self._processes.start("follower", files.folder.name, *arguments, spared=spared)

        command = start()
        while not self._over.wait(self._options.latency / 5):
            files.grow()
            if command.process.poll() is not None:
                self._wait(command)
                command = start()
        files.finish()
        self._killing.result()  # A last kill may come just after the time is up.
        if command.hit:
            self._wait(command)
            command = start()
        stored = "SELECT count(*) FROM events WHERE type = 'ran' AND json_extract(data, '$.answered') IS NULL"
        stored += " AND attempt_id IN (SELECT id FROM attempts WHERE task GLOB ?)"
        for _ in range(_CATCH_UP_SECONDS):
            rows = self._query(stored, f"{files.folder.name}-*")
            is_watching = "following its files" in command.log.read_text()
            if is_watching and rows and rows[0][0] >= sum(files.steps.values()):
                break
            time.sleep(1)
        command.process.send_signal(signal.SIGTERM)
        self._wait(command)

    def _kill(self):
        """Each sort has its turn in every round. One that is not running keeps its place in the queue."""
        chance, queue, acting = self._chance("kills"), [], self._server.script.browser_acts
        while not self._over.wait(chance.uniform(0, 2 * self._options.kill_every)):
            if chance.random() < 0.5:  # Clicks and grading take little of the time, and need kills too.
                acting.clear()
                acting.wait(self._options.kill_every)
                time.sleep(chance.uniform(0, 0.4))
            for _ in range(2):
                if victim := next((each for each in queue if self._processes.kill(each, chance)), None):
                    queue.remove(victim)
                    break
                queue += [each for each in chance.sample(VICTIMS, len(VICTIMS)) if each not in queue]

    def _wait(self, command):
        while command.process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                command.process.wait(1)
            if self._is_late() and command.process.poll() is None:
                self.faults.append(f"{command.log.name} never ended")
                command.process.kill()
                command.process.wait()
        status, printed = command.process.returncode, command.log.read_text()
        if status and not command.hit:
            self.faults.append(f"{command.log.name} exited with {status}: {printed.splitlines()[-1]}")
        if "Traceback" in printed:
            self.faults.append(f"{command.log.name} has a traceback")

    def _is_late(self):
        return time.monotonic() > self._deadline + _FINISH_SECONDS

    def _query(self, query, *parameters):
        try:
            return self._project.sql(query, *parameters)
        except sqlite3.OperationalError:  # The store is not there yet.
            return []
