"""What managed clusters do differently: user ids, service meshes, firewalls and IPv6."""

import json
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from encryption_scenarios import IN_CLUSTER, capture_between_nodes, send_in_clear
from python_scenarios import load_image
from submit_scenarios import (
    HOME,
    SCRIPTED_JOB,
    VOLUME,
    admin,
    installation,
    kubeconfig,
    lake_folder,
    submit,
    token,
)

from harness import (
    BUILD,
    NAMESPACE,
    CommandError,
    Job,
    command,
    kubectl,
    quick,
    thorough,
    wait_until,
)

DEBUG = "--conf=iskra.log.level=debug"
ASSIGNED_USER = 1000680000

PYTHON_JOB = """
import getpass, os, pathlib, subprocess, sys
from iskra import SparkContext, SparkFiles

def look_around(_):
    (pathlib.Path.home() / ".cache").mkdir(exist_ok=True)
    wheel = SparkFiles.get("tiny-1-py3-none-any.whl")
    subprocess.run(["pip", "install", "--quiet", "--no-index", wheel], check=True)
    subprocess.run([sys.executable, "-c", "import tiny"], check=True)
    return os.getuid(), os.getgid(), getpass.getuser()

sc = SparkContext()
print("seen", look_around(0), sc.parallelize([0], 1).map(look_around).first(), sc.sparkUser())
"""


@contextmanager
def firewall_before_pods() -> Iterator[None]:
    """The control plane's packets to pods are dropped, but for those of connections from pods."""
    rule = [
        "OUTPUT",
        "--destination",
        "10.244.0.0/16",
        "--protocol",
        "tcp",
        "--syn",
        "--jump",
        "DROP",
    ]
    command(*IN_CLUSTER, "iptables", "--insert", *rule)
    try:
        yield
    finally:
        command(*IN_CLUSTER, "iptables", "--delete", *rule)


@quick
def a_program_is_sent_although_the_control_plane_cannot_reach_pods() -> None:
    with firewall_before_pods():
        run = submit("cluster", "walled", DEBUG, SCRIPTED_JOB, "exit", "7")
        run.ends(7, "through a forwarded port")
        operator = kubectl("get", "pods", "-l", "app.kubernetes.io/component=operator", "-oname")
        proxy = f"/api/v1/namespaces/{NAMESPACE}/pods/{operator.strip()[4:]}:8081/proxy/metrics"
        try:
            kubectl("get", "--raw", proxy, "--request-timeout=1s")
        except CommandError:
            return
    raise AssertionError("the firewall lets the pod proxy through")


@thorough
def a_program_is_sent_through_the_pod_proxy_where_no_port_can_be_forwarded() -> None:
    installation()
    kubectl("create", "serviceaccount", "narrow")
    verbs = "--verb=get,list,watch,create,delete"

    def allow(name: str, resources: str) -> None:
        kubectl("create", "role", name, verbs, f"--resource={resources}")
        kubectl(
            "create", "rolebinding", name, "--role", name, f"--serviceaccount={NAMESPACE}:narrow"
        )

    allow("narrow", "iskrajobs,pods,pods/log")
    config = kubeconfig("narrow", {"token": kubectl("create", "token", "narrow").strip()})
    words = ["--kubeconfig", config, DEBUG, SCRIPTED_JOB, "exit", "7"]
    denied = submit("cluster", "denied", *words).ends(2, "pods/portforward")
    assert "pods/proxy" in denied.err and "deleted the job denied" in denied.err, denied.err
    allow("narrow-proxy", "pods/proxy")
    submit("cluster", "proxied", *words).ends(7, "through the pod proxy")


@contextmanager
def ipv6_address() -> Iterator[str]:
    """Gives the control plane one, at which its API server then listens too."""
    address = "fd00:200::100"
    command(*IN_CLUSTER, "ip", "address", "add", f"{address}/128", "dev", "lo", "nodad")
    try:
        yield address
    finally:
        command(*IN_CLUSTER, "ip", "address", "delete", f"{address}/128", "dev", "lo")


@thorough
def a_program_is_sent_to_a_server_at_an_ipv6_address() -> None:
    installation()
    with ipv6_address() as address:
        server = admin("cluster")["server"].replace("127.0.0.1", f"[{address}]")
        cluster = {"server": server, "tls-server-name": "kubernetes"}
        config = ("--kubeconfig", kubeconfig("six", {"token": token()}, **cluster))
        run = submit("cluster", "six", *config, DEBUG, SCRIPTED_JOB, "exit", "7")
        run.ends(7, "through a forwarded port")
        submit("client", "six-client", *config, "true").ends(saying=f"its driver here at {address}")


@thorough
def a_servers_name_may_resolve_first_to_an_ipv6_address_that_refuses() -> None:
    program = str(installation() / "bin/iskra")
    (HOME / "hosts").write_text("::1 kubernetes\n127.0.0.1 kubernetes\n")
    config = kubeconfig("dual", {"token": token()}, server="https://kubernetes:6443")
    script = """mount --bind "$0" /etc/hosts
                getent ahosts kubernetes
                socat TCP4-LISTEN:6443,fork "TCP4:127.0.0.1:$CLUSTER_PORT" >/dev/null &
                trap "kill $!" EXIT
                NO_PROXY='*' "$@" 2>&1 || echo "code $?" """
    words = [program, "submit", "--master=k8s", "--deploy-mode=cluster", "--kubeconfig", config]
    with ipv6_address():  # Without one, a lookup gives no IPv6 address.
        in_shell = (*IN_CLUSTER, "sh", "-ec", script, str(HOME / "hosts"))
        said = command(*in_shell, *words, DEBUG, SCRIPTED_JOB, "exit", "7")
    assert said.startswith("::1") and "a forwarded port" in said and "code 7" in said, said


@thorough
def a_launcher_with_an_ipv6_address_listens_there_and_on_the_loopback() -> None:
    script = """ip link set lo up; ip address add fd00::7/128 dev lo nodad
                ISKRA_POD_IP=fd00::7 ISKRA_UPLOAD_SHA256=wanted ISKRA_SCRATCH=$1 "$0" &
                trap "kill $!" EXIT
                for host in [fd00::7] 127.0.0.1; do
                  curl -gsS --noproxy '*' --retry 8 --retry-connrefused -d '' "$host:7079/v1/pieces"
                done"""
    launcher = str(BUILD / "bin/iskra-launcher")
    said = command("unshare", "--net", "sh", "-ec", script, launcher, str(lake_folder("six")))
    assert said == "wantedwanted", said


def template_for_assigned_user(folder: Path) -> str:
    """As OpenShift runs a pod: under a user id that no image knows, and in the group 0."""
    context = {"runAsUser": ASSIGNED_USER, "runAsGroup": 0, "fsGroup": ASSIGNED_USER}
    role = {"template": {"spec": {"securityContext": context}}}
    job = {"kind": "IskraJob", "spec": {"driver": role, "executors": role}}
    (folder / "job.yaml").write_text(json.dumps(job))
    return f"--job-template={folder}/job.yaml"


@thorough
def any_user_id_runs_a_program_that_is_sent_along() -> None:
    folder = lake_folder("assigned")
    (folder / "go").touch()
    words = [VOLUME, SCRIPTED_JOB, "hold", str(folder / "out"), str(folder)]
    submit("cluster", "assigned", template_for_assigned_user(folder), *words).ends()
    owners = {(file.stat().st_uid, file.stat().st_gid) for file in (folder / "out").iterdir()}
    assert owners == {(ASSIGNED_USER, 0)}, owners


@thorough
def any_user_id_has_a_name_a_home_and_pip_in_python() -> None:
    load_image()
    folder = lake_folder("assigned-python")
    (folder / "job.py").write_text(PYTHON_JOB)
    wheel = folder / "tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr(
            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1"
        )
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    words = [template_for_assigned_user(folder), f"--files={wheel}", str(folder / "job.py")]
    seen = (ASSIGNED_USER, 0, "iskra")
    run = submit("cluster", "assigned-python", *words).ends()
    assert f"seen {seen} {seen} iskra" in run.out, run.out


def first_speakers(packets: bytes) -> dict[bytes, set[str]]:
    """For each server's address and port, which ends have sent the first bytes of a connection."""
    syn, ack, tcp_protocol = 0x02, 0x10, 6
    silent: set[tuple[bytes, bytes]] = set()  # The client and the server of each such connection.
    speakers: dict[bytes, set[str]] = {}
    at = 0
    while at + 20 <= len(packets):
        (length,) = struct.unpack_from("!H", packets, at + 2)
        packet = packets[at : at + length]
        assert length >= 20, "the capture is damaged"
        at += length
        segment = packet[4 * (packet[0] & 15) :]
        if packet[9] != tcp_protocol or len(packet) < length:
            continue
        source, target = packet[12:16] + segment[:2], packet[16:20] + segment[2:4]
        if segment[13] & (syn | ack) == syn:
            silent.add((source, target))
        elif len(segment) > 4 * (segment[12] >> 4):
            for ends, speaker in (((source, target), "client"), ((target, source), "server")):
                if ends in silent:
                    silent.remove(ends)
                    speakers.setdefault(ends[1], set()).add(speaker)
    return speakers


@thorough
def the_client_speaks_first_on_every_port_as_a_service_mesh_needs() -> None:
    folder = lake_folder("meshed")
    (folder / "in").mkdir()
    for number in range(16):
        (folder / f"in/{number}").write_text("".join(f"{word}\n" for word in range(50_000)))
    words = [str(BUILD / "examples/wordcount"), str(folder / "in"), str(folder / "out")]
    with capture_between_nodes() as capture:
        submit("cluster", "meshed", VOLUME, "--num-executors=2", *words).ends()
        send_in_clear("the-end")
        wait_until("the capture has caught up", lambda: b"the-end" in capture.read_bytes())
        speakers = first_speakers(capture.read_bytes())
    # The driver has ports for the program, for its arguments and for the executors, and an executor
    # has one for the shuffle.
    of_pods = [server for server in speakers if server.startswith(bytes([10, 244]))]
    assert len(of_pods) >= 4, (speakers, Job("meshed").log())
    assert all(ends == {"client"} for ends in speakers.values()), speakers
