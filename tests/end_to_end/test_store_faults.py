import resource
import subprocess

from support import calc
from support.model_server import ModelServer
from support.project import STEPSCOPE


def test_a_store_that_cannot_grow_stops_the_run_and_loses_no_committed_step(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    noise = "head -c 20000 /dev/urandom | base64"
    with ModelServer(calc.plays(half=[*[noise] * 30, calc.RIGHT])) as server:
        project.suite(models={"coder": calc.author(server)}, tasks=[calc.task(project)])
        done = subprocess.run(
            [STEPSCOPE, "run", "suite.toml"],
            cwd=project.folder,
            env=project.env,
            preexec_fn=limit_file_size,
            capture_output=True,
            text=True,
        )
        (line,) = done.stderr.splitlines()
        assert done.returncode == 1 and "cannot write to the store" in line
        commands_run = sum(message["role"] == "tool" for message in server.requests[-1].json["messages"])
        assert 0 < commands_run <= project.sql("SELECT count(*) FROM steps")[0][0]
        project.stepscope("verify")

        server.script = calc.plays(half=[calc.RIGHT])
        project.stepscope("resume")
    assert project.sql("SELECT reason FROM attempts ORDER BY rowid") == [("interrupted",), ("done",)]


def test_a_store_on_a_read_only_disk_can_be_read_but_not_run_in(project):
    project.suite(tasks=[calc.task(project, models=["script"], solution=[{"run": calc.RIGHT}])])
    project.run()

    def read_only(*arguments):
        mounted = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", project.folder, project.folder]
        command = [*mounted, "--chdir", project.folder, STEPSCOPE, *arguments]
        return subprocess.run(command, env=project.env, capture_output=True, text=True)

    assert "1/1" in read_only("report").stdout
    assert "sound" in read_only("verify").stdout
    refused = read_only("run", "suite.toml")
    assert refused.returncode == 2 and "read-only" in refused.stderr
