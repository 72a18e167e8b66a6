"""The installed `iskra` command, with no more rights than the chart's submitter role gives."""

import base64
import functools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import api

from harness import (
    BUILD,
    LAKE,
    NAMESPACE,
    PATIENCE,
    ROOT,
    VOLUMES,
    CommandError,
    Job,
    Object,
    command,
    get,
    kubectl,
    quick,
    thorough,
    wait_until,
)

HOME = LAKE.parent / "submitter"
SCRIPTED_JOB = str(BUILD / "tests/cli/scripted_job")
GLOBALS_JOB = str(BUILD / "tests/runtime/globals_job")
CONTROL_PLANE = "10.200.0.100"
# In client mode the driver is on the host, so the pods get the lake at the host's path.
VOLUME = f"--volume=lake:{LAKE}"


def image(name: str) -> str:
    tag = command("bash", "-c", "source dockerfiles/common.sh; image_tag").strip()
    return f"iskra-{name}:{tag}"


def token(*options: str) -> str:
    return kubectl("create", "token", "submitter", *options).strip()


def admin(kind: str) -> Object:
    config = json.loads(command("kubectl", "config", "view", "--raw", "--output=json"))
    return dict(config[f"{kind}s"][0][kind])


def kubeconfig(name: str, user: Object, **cluster: object) -> str:
    context = {"cluster": "test", "user": "test", "namespace": NAMESPACE}
    config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": context}],
        "clusters": [{"name": "test", "cluster": {**admin("cluster"), **cluster}}],
        "users": [{"name": "test", "user": user}],
    }
    (HOME / name).write_text(json.dumps(config))
    return str(HOME / name)


@functools.cache
def installation() -> Path:
    command("cmake", "--install", str(BUILD), "--prefix", str(HOME / "prefix"))
    kubectl("create", "serviceaccount", "submitter")
    account = f"--serviceaccount={NAMESPACE}:submitter"
    kubectl("create", "rolebinding", "submitter", "--role=iskra-submitter", account)
    # Only the control plane's network has this address, and there the pods can reach the client.
    server = admin("cluster")["server"].replace("127.0.0.1", CONTROL_PLANE)
    kubeconfig("config", {"token": token("--duration=3h")}, server=server)
    return HOME / "prefix"


@functools.cache
def outside_program() -> str:
    project, build = str(HOME / "project"), str(HOME / "build")
    shutil.copytree(ROOT / "tests/package/project", project)
    prefix = f"-DCMAKE_PREFIX_PATH={installation()}"
    command("cmake", "-S", project, "-B", build, "-GNinja", "-DCMAKE_BUILD_TYPE=Release", prefix)
    command("cmake", "--build", build)
    return f"{build}/myjob"


class Iskra:
    """One run of the command, with a process group and a terminal of its own."""

    def __init__(self, *args: str, variables: tuple[str, ...] = ()) -> None:
        program = installation() / "bin/iskra"
        self.keyboard, terminal = os.openpty()
        self.folder = Path(tempfile.mkdtemp(dir=HOME))
        words = [ROOT / "tests/cluster/cluster", "exec", "env", f"KUBECONFIG={HOME}/config"]
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("w") as err:
            self.process = subprocess.Popen(
                ["setsid", "--ctty", *words, *variables, program, *args],
                stdin=terminal,
                stdout=out,
                stderr=err,
                umask=0,  # Executors are another user, and write where the driver has staged.
            )
        os.close(terminal)

    def __enter__(self) -> "Iskra":
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        if any(error):
            print(self.out[-2000:], self.err[-4000:], sep="\n")

    @property
    def out(self) -> str:
        return (self.folder / "out").read_text()

    @property
    def err(self) -> str:
        return (self.folder / "err").read_text()

    def press_ctrl_c(self) -> None:
        os.write(self.keyboard, b"\x03")

    def ends(self, code: int = 0, saying: str = "") -> "Iskra":
        with self:
            assert self.process.wait(PATIENCE) == code, self.process.returncode
            assert saying in self.err, saying
        return self


def submit(mode: str, name: str, *args: str) -> Iskra:
    return Iskra("submit", "--master=k8s", f"--deploy-mode={mode}", f"--job-name={name}", *args)


def lake_folder(name: str) -> Path:
    folder = LAKE / name
    folder.mkdir()
    folder.chmod(0o777)
    return folder


@contextmanager
def word_count(name: str) -> Iterator[list[str]]:
    """Gives the arguments of the outside program, and then checks what it has saved."""
    folder = lake_folder(name)
    (folder / "in").mkdir()
    (folder / "in/a.txt").write_text("to be or not to be\nthat is the question\n")
    (folder / "in/b.txt").write_text("to sleep perchance to dream that\n")
    yield [str(folder / "in"), str(folder / "out")]
    saved = "".join(part.read_text() for part in folder.glob("out/part-*"))
    assert sorted(saved.splitlines()) == ["be\t2", "that\t2", "to\t4"], saved
    Job(name).wait_for("Complete")
    wait_until("the executors are gone", lambda: not Job(name).executors())


@contextmanager
def holding(mode: str, name: str, *options: str) -> Iterator[Iskra]:
    """A job whose last task has started, and ends once `release` is called."""
    folder = lake_folder(name)
    script = ["hold", str(folder / "out"), str(folder)]
    with submit(mode, name, VOLUME, *options, SCRIPTED_JOB, *script) as client:
        wait_until("a task holds", (folder / "holding").exists)
        yield client


def release(name: str) -> None:
    (LAKE / name / "go").touch()


def await_no_pod(name: str) -> None:
    wait_until(f"no pod of {name} is left", lambda: not Job(name).pods())


@quick
def submit_runs_an_outside_program_in_cluster_mode() -> None:
    labels = get("namespace", NAMESPACE)["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"
    with word_count("sent") as args:
        run = submit("cluster", "sent", VOLUME, "--num-executors=2", outside_program(), *args)
        run.ends(saying="job sent is complete")
    assert run.out.count("joined: node") == 2, run.out
    assert run.out == Job("sent").log() == Iskra("logs", "sent").ends().out
    assert Iskra("logs", "--tail=1", "sent").ends().out == run.out.splitlines(keepends=True)[-1]
    rows = [line.split()[:3] for line in Iskra("list").ends().out.splitlines()]
    assert ["sent", "Complete", "DriverCompleted"] in rows, rows
    assert "Program: myjob" in " ".join(Iskra("status", "sent").ends().out.split())

    submit("cluster", "sent", "startup").ends(2, "has a job sent already")
    assert Iskra("kill", "absent", "sent").ends(2, "no job absent").out == "job sent deleted\n"
    await_no_pod("sent")


@quick
def submit_runs_an_outside_program_in_client_mode() -> None:
    with word_count("client") as args:
        run = submit("client", "client", VOLUME, "--num-executors=2", outside_program(), *args)
        run.ends(saying=f"with its driver here at {CONTROL_PLANE}")
    assert run.err.count("joined: node") == 2, run.err
    progress = Job("client").status()["progress"]
    assert progress["tasksDone"] == progress["tasks"] > 0, progress
    await_no_pod("client")


@quick
def flags_that_main_parses_reach_executor_pods_but_not_their_specs() -> None:
    shutil.copy(GLOBALS_JOB, LAKE)
    events = api.watch(api.pods_of(NAMESPACE), "labelSelector=iskra.dev/role=executor")
    args = ["--least", "90", "least", "$(HOME)", "for no pod to show"]
    job = Job.apply("flags", program="/data/globals_job", args=args, volumes=VOLUMES)
    job.wait_for("Complete")
    assert "10" in job.log().splitlines(), job.log()
    for mode in ("cluster", "client"):
        run = submit(mode, f"flags-{mode}", GLOBALS_JOB, *args).ends()
        assert "10" in run.out.splitlines(), run.out
    submit("cluster", "counter", GLOBALS_JOB, "count").ends(1, "variable g_counter changed")

    unseen = {"flags", "flags-cluster", "flags-client"}
    while unseen:
        pod = next(events)["object"]
        assert args[-1] not in json.dumps(pod), pod
        unseen.discard(pod["metadata"]["labels"]["iskra.dev/job-name"])


@quick
def submit_exits_with_the_code_of_a_failing_job() -> None:
    for mode in ("cluster", "client"):
        submit(mode, f"seven-{mode}", SCRIPTED_JOB, "exit", "7").ends(7)
        Job(f"seven-{mode}").wait_for("Failed")
        assert Job(f"seven-{mode}").status()["exitCode"] == 7
        submit(mode, f"throws-{mode}", SCRIPTED_JOB, "throw").ends(1, "the driver gives up")
        assert "the driver gives up" in Iskra("status", f"throws-{mode}").ends().out
    Iskra("logs", "--follow", "seven-cluster").ends(7, "DriverError")


@thorough
def in_a_pod_a_masters_url_must_be_that_of_its_own_cluster() -> None:
    script = 'for url; do iskra submit --master "k8s://$url" --dry-run sh >&2; echo "code $?"; done'
    job = Job.shell("own-url", script, "https://kubernetes.default.svc:443", "127.0.0.1:1")
    job.wait_for("Complete")
    codes = [line for line in job.log().splitlines() if line.startswith("code ")]
    assert codes == ["code 0", "code 2"], job.log()


@thorough
def submit_runs_an_outside_program_in_client_mode_from_a_pod() -> None:
    with word_count("from-pod") as args:
        program = shutil.copy(outside_program(), LAKE / "from-pod")
        words = ["iskra", "submit", "--master=k8s", "--job-name=from-pod", VOLUME, program, *args]
        confined = {
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        container = {
            "name": "client",
            "image": image("executor"),
            "command": words,
            "securityContext": confined,
            "volumeMounts": [{"name": "lake", "mountPath": str(LAKE)}],
        }
        spec = {
            "serviceAccountName": "submitter",
            "restartPolicy": "Never",
            "containers": [container],
            "volumes": [{"name": "lake", "persistentVolumeClaim": {"claimName": "lake"}}],
        }
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "client"}, "spec": spec}
        kubectl("create", "--filename=-", stdin=json.dumps(pod))
        ended = ("Succeeded", "Failed")
        wait_until("the client ends", lambda: get("pod", "client")["status"]["phase"] in ended)
        assert get("pod", "client")["status"]["phase"] == "Succeeded", kubectl("logs", "client")
        kubectl("delete", "pod", "client")


@thorough
def submit_detaches_on_ctrl_c_and_logs_follows_again() -> None:
    with holding("cluster", "detached") as client:
        wait_until("the log comes while the job runs", lambda: "joined" in client.out)
        client.press_ctrl_c()
        client.ends(-signal.SIGINT, "job detached goes on")
    Job("detached").wait_for_executors(1)
    Iskra("logs", "--executor=1", "detached").ends()
    Iskra("logs", "--executor=9", "detached").ends(2, "no pod for executor 9")
    with Iskra("logs", "-f", "detached") as follower:
        wait_until("the log comes again", lambda: "joined" in follower.out)
        release("detached")
        assert follower.ends().out == Job("detached").log()
    assert (LAKE / "detached/out/_SUCCESS").exists()


@thorough
def submit_with_no_wait_returns_while_the_job_runs() -> None:
    with holding("cluster", "unwatched", "--no-wait") as client:
        assert client.ends().out == "unwatched\n"
    release("unwatched")
    Job("unwatched").wait_for("Complete")
    submit("cluster", "unplaced", "--no-wait", "--driver-cores=100", "startup").ends()
    Job("unplaced").wait_for_reason("Unschedulable")
    Job("unplaced").delete()


@thorough
def submit_withdraws_a_job_whose_program_it_will_never_send() -> None:
    with submit("cluster", "unsent", "--driver-cores=100", SCRIPTED_JOB, "show") as client:
        wait_until("it says why it waits", lambda: "Insufficient cpu" in client.err)
        client.press_ctrl_c()
        client.ends(-signal.SIGINT, "deleted the job unsent")
    Iskra("status", "unsent").ends(2, "no job unsent")
    await_no_pod("unsent")


@thorough
def submit_in_client_mode_stops_on_ctrl_c_and_cleans_up() -> None:
    with holding("client", "ctrl-c") as client:
        client.press_ctrl_c()
        client.ends(128 + signal.SIGINT, "the driver got SIGINT")
    assert "SIGINT" in Job("ctrl-c").wait_for("Failed")["message"]
    assert [file.name for file in (LAKE / "ctrl-c").iterdir()] == ["holding"]
    await_no_pod("ctrl-c")


@thorough
def submit_follows_a_job_through_its_retry() -> None:
    template = lake_folder("retried") / "job.yaml"
    template.write_text("kind: IskraJob\nspec: {backoffLimit: 1}\n")
    script = 'if mkdir "$0/once" 2>/dev/null; then echo first; exit 3; fi; echo second'
    words = [VOLUME, f"--job-template={template}", "sh", "-c", script, str(template.parent)]
    with submit("cluster", "retried", *words) as client:
        Job.shell("failing", "echo last words; exit 3", backoffLimit=9).wait_for_reason("BackOff")
        assert Iskra("logs", "failing").ends().out == "last words\n"
        assert client.ends(0, "BackOff").out == "first\nsecond\n"


@thorough
def submit_gives_a_templates_variables_to_the_driver_in_both_modes() -> None:
    template = lake_folder("region") / "job.yaml"
    template.write_text("kind: IskraJob\nspec: {env: [{name: REGION, value: north}]}\n")
    for mode in ("cluster", "client"):
        words = [f"--job-template={template}", "sh", "-c", 'echo "$REGION"']
        assert submit(mode, f"region-{mode}", *words).ends().out == "north\n", mode


@thorough
def submit_leaves_no_pod_when_its_client_is_killed() -> None:
    for name, kill, number, reason in (
        ("terminated", os.kill, signal.SIGTERM, "DriverError"),
        ("killed-command", os.kill, signal.SIGKILL, "ClientLost"),
        ("killed-with-driver", os.killpg, signal.SIGKILL, "ClientLost"),
    ):
        with holding("client", name, "--num-executors=2") as client:
            assert len(Job(name).executors()) == 2
            kill(client.process.pid, number)
            assert Job(name).wait_for("Failed")["reason"] == reason, Job(name).status()
            await_no_pod(name)


@thorough
def submit_ends_when_its_job_is_killed() -> None:
    for mode in ("cluster", "client"):
        name = f"doomed-{mode}"
        with holding(mode, name) as client:
            Iskra("kill", name).ends()
            client.ends(1, f"job {name} was deleted")
        await_no_pod(name)


@thorough
def submit_says_why_a_program_cannot_run_on_the_image() -> None:
    foreign = installation() / "foreign"
    command("g++", "-static", "-xc++", "-", "-o", str(foreign), stdin="int main() {}")
    with foreign.open("r+b") as file:
        file.seek(18)  # The ELF header's machine.
        file.write(bytes([243, 0]))
    submit("cluster", "foreign", str(foreign)).ends(126, "built for ELF machine 243, and this node")
    bare = f"--image={image('operator')}"
    with submit("cluster", "no-launcher", bare, SCRIPTED_JOB) as client:
        client.ends(128, "built FROM iskra-executor")
    submit("client", "no-launchers", bare, SCRIPTED_JOB, "show").ends(1, "FROM iskra-executor")


@thorough
def submit_copies_a_long_log_whole() -> None:
    # It waits, because a container runtime may drop what is written just before an exit.
    script = """i=0; while [ $i -lt 50000 ]; do echo "line $i"; i=$((i+1)); done
                printf '%40000s\\n' "$0"; until [ -e "$1/go" ]; do sleep 0.1; done"""
    words = ["sh", "-c", script, "$(HOME)", str(lake_folder("chatty"))]
    with submit("cluster", "chatty", VOLUME, *words) as client:
        wait_until("the last line comes", lambda: "$(HOME)" in client.out)
        release("chatty")
        lines = client.ends().out.splitlines()
    assert lines == [*(f"line {i}" for i in range(50000)), "$(HOME)".rjust(40000)], len(lines)


@thorough
def submit_logs_in_with_certificates_tokens_and_plugins() -> None:
    def listing(user: Object, **cluster: object) -> Iskra:
        return Iskra("list", "--kubeconfig", kubeconfig("login", user, **cluster))

    def plugin(**status: str) -> Object:
        version = "client.authentication.k8s.io/v1"
        answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
        return {"exec": {"apiVersion": version, "command": "printf", "args": ["%s", answer]}}

    installation()
    certified = admin("user")
    certificate, key = (certified[f"client-{part}-data"] for part in ("certificate", "key"))
    pems = [base64.b64decode(part).decode() for part in (certificate, key)]
    listing(certified).ends()
    listing(plugin(token=token())).ends()
    listing(plugin(clientCertificateData=pems[0], clientKeyData=pems[1])).ends()
    listing({"token": "wrong"}).ends(2, "does not accept your credentials")
    listing({}).ends(2, "system:anonymous")
    Iskra("list", "-n", "default").ends(2, 'in the namespace "default"')
    everywhere = Iskra("list", "-A", "--kubeconfig", os.environ["KUBECONFIG"], "--context=local")
    everywhere.ends()

    authority = "certificate-authority-data"
    listing(certified, **{"tls-server-name": "kubernetes"}).ends()
    listing(certified, **{"tls-server-name": "another"}).ends(2, "handshake")
    listing(certified, **{authority: certificate}).ends(2, "handshake")
    listing(certified, **{authority: "", "insecure-skip-tls-verify": True}).ends()


@thorough
def submit_reaches_the_cluster_through_a_proxy() -> None:
    server = admin("cluster")["server"].removeprefix("https://")
    tunnels = []

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self) -> None:
            tunnels.append(self.path)
            self.send_response(200)
            self.end_headers()
            relay = ["socat", "-", f"TCP:{server}"]
            subprocess.run(relay, stdin=self.connection, stdout=self.connection, check=False)

    program = str(installation() / "bin/iskra")
    Job.shell("listed", "exit 0")
    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = {"proxy-url": f"http://127.0.0.1:{proxy.server_port}"}
        config = kubeconfig("proxied", admin("user"), **address)
        assert "listed" in command(program, "list", "--kubeconfig", config)
        assert tunnels == [server], tunnels

        # Loopback is never proxied, so the server gets a name that only the proxy knows.
        named = {"server": "https://api.test", "tls-server-name": server.partition(":")[0]}
        listing = (program, "list", "--kubeconfig", kubeconfig("named", admin("user"), **named))
        variable = f"HTTPS_PROXY=me:pass@127.0.0.1:{proxy.server_port}"
        through_proxy = ("env", "-u", "no_proxy", "NO_PROXY=other.test", variable)
        assert "listed" in command(*through_proxy, *listing)
        assert tunnels == [server, "api.test:443"], tunnels

        sending = ["submit", "--master=k8s", "--deploy-mode=cluster", "--no-wait", *listing[2:]]
        words = [*sending, "--conf=iskra.log.level=debug", SCRIPTED_JOB, "exit", "0"]
        said = command(*through_proxy, "sh", "-c", '"$@" 2>&1', "sh", program, *words)
        assert "through a forwarded port" in said, said
        proxy.shutdown()


@thorough
def submit_launches_executors_after_its_token_is_rotated() -> None:
    def is_refused(config: str) -> bool:
        try:
            kubectl("get", "pods", "--kubeconfig", config)
        except CommandError as error:
            return "Unauthorized" in str(error)
        return False

    installation()
    kubectl("create", "secret", "generic", "anchor")
    old = token("--bound-object-kind=Secret", "--bound-object-name=anchor")
    (HOME / "token").write_text(old)
    options = ["--kubeconfig", kubeconfig("rotating", {"tokenFile": "token"})]
    with holding("client", "renewed", *options, f"--driver-host={CONTROL_PLANE}") as client:
        (HOME / "token.new").write_text(token())
        (HOME / "token.new").replace(HOME / "token")
        kubectl("delete", "secret", "anchor")
        stale = kubeconfig("stale", {"token": old})
        wait_until("the old token is refused", lambda: is_refused(stale))
        kubectl("delete", *Job("renewed").executors(), "--grace-period=1")
        wait_until("another executor joins", lambda: "executor 2 joined" in client.err)
        release("renewed")
        client.ends()
    Job("renewed").wait_for("Complete")


@thorough
def submit_runs_an_image_that_the_sdk_has_built() -> None:
    command("tests/cluster/cluster", "base-image")
    command("env", "IMAGE_TOOL=buildah", "dockerfiles/build-images", "sdk")
    own = "localhost/myjob:1"
    recipe = ("--file", "dockerfiles/example.Dockerfile", "--tag", own, "tests/package/project")
    version = "--build-arg=VERSION=" + image("sdk").partition(":")[2]
    command("tests/cluster/cluster", "build", "--layers=false", version, *recipe)
    command("tests/cluster/cluster", "load", own)
    command("buildah", "rmi", own)
    with word_count("own-image") as args:
        run = submit("cluster", "own-image", VOLUME, f"--image={own}", "local:myjob", *args).ends()
    assert "without optimisation" not in run.out, run.out
