"""Iskra as its users meet it on Kubernetes, in a namespace that enforces `restricted`."""

import json
import re

from harness import (
    LAKE,
    NAMESPACE,
    ROOT,
    UNSCHEDULABLE,
    VOLUMES,
    CommandError,
    Job,
    Object,
    get,
    kubectl,
    quick,
    shell,
    thorough,
    wait_until,
)


def refusal(name: str, **spec: object) -> str:
    try:
        Job.apply(name, NAMESPACE, **spec)
    except CommandError as error:
        return str(error)
    return "accepted"


@quick
def word_count_crosses_nodes_and_is_right() -> None:
    shell('zcat "$(scripts/dictionary)" >"$LAKE/books/gcide.txt"')
    kubectl("apply", "--filename=manifests/examples/wordcount.yaml")
    job = Job("wordcount")
    job.wait_for("Complete")

    assert (LAKE / "counts/_SUCCESS").exists()
    shell(r"""tr -s '[:space:]' '\n' <"$LAKE/books/gcide.txt" | sed '/^$/d' | sort | uniq -c |
              sed -E 's/^ *([0-9]+) (.*)/\2\t\1/' | sort >"$LAKE/expected"
              test "$(wc -l <"$LAKE/expected")" -gt 100000
              sort "$LAKE"/counts/part-* | cmp - "$LAKE/expected" """)
    log = job.log()
    assert set(re.findall(r"joined: node (\w+), 1 slot", log)) == {"node1", "node2"}, log
    assert sum(map(int, re.findall(r"(\d+) B of it from other nodes", log))) > 100_000, log
    progress = job.status()["progress"]
    assert progress["tasksDone"] == progress["tasks"] > 0, progress
    assert "Complete" in kubectl("get", "ij", "wordcount")
    wait_until("the executors are gone", lambda: not job.executors())
    job.delete()


@quick
def a_missing_input_fails_with_its_cause() -> None:
    args = ["/data/no-such-folder", "/data/never"]
    job = Job.apply("missing", program="wordcount", args=args, volumes=VOLUMES)
    failed = job.wait_for("Failed")
    assert failed["reason"] == "DriverError", failed
    assert "/data/no-such-folder" in failed["message"], failed
    assert not (LAKE / "never").exists()
    job.delete()


@quick
def a_missing_program_fails_with_its_cause() -> None:
    failed = Job.apply("typo", program="wordcuont").wait_for("Failed")
    assert failed["reason"] == "DriverStartError", failed
    assert "wordcuont" in failed["message"], failed


@quick
def arguments_and_settings_arrive_as_written() -> None:
    args = ["$(ISKRA_POD_IP)", "$$", "a b", "", "искра", '"; exit 1']
    conf = {"iskra.app.name": "$(ISKRA_POD_IP) $$"}
    job = Job.shell("text", 'printf "%s\\n" "$ISKRA_CONF" "$@"', *args, conf=conf)
    job.wait_for("Complete")
    settings, *arrived = job.log().splitlines()
    assert arrived == args, arrived
    assert conf.items() <= json.loads(settings).items(), settings


@quick
def a_bad_job_is_refused_at_apply() -> None:
    assert all("at most 63" in refusal("n" * length, program="p") for length in (64, 253))
    assert "either program or script" in refusal("bad", args=[])
    assert "either program or script" in refusal("bad", program="p", script="pass")
    assert "120,000 bytes" in refusal("bad", script="и" * 60_001)
    assert 'unknown field "spec.arg"' in refusal("bad", program="p", arg=[])
    assert "above max" in refusal("bad", program="p", executors={"min": 3, "max": 2})
    assert "always runs on k8s" in refusal("bad", program="p", conf={"iskra.master": "local"})
    assert "exactly one" in refusal("bad", program="p", volumes=[{"name": "v", "mountPath": "/v"}])
    for limits, words in (
        ({"memory": "2GB"}, "limits.memory"),
        ({"memory": "512m"}, "needs a unit"),
        ({"memory": "512"}, "needs a unit"),
        ({"memory": 512}, "needs a unit"),
        ({"cpu": -1}, "limits.cpu"),
        ({"cpus": 1}, "the resources are"),
        ({"memory": 2**30, "example.com/gpu": 1}, "accepted"),
    ):
        sized = {"resources": {"limits": limits}}
        assert words in refusal("sized", program="p", suspend=True, executors=sized), limits
    for name, more, less in (("cpu", 1, "900m"), ("memory", "1Gi", "1G")):
        for role in ("driver", "executors"):
            above = {"resources": {"requests": {name: more}, "limits": {name: less}}}
            assert "above its limit" in refusal("bad", program="p", **{role: above})
    misnamed = {"template": {"spec": {"containers": [{"name": "main", "workingDir": "/"}]}}}
    assert "is named driver" in refusal("bad", program="p", driver=misnamed)
    assert "are reserved" in refusal("bad", program="p", env=[{"name": "ISKRA_CONF"}])
    assert "backoffLimit" in refusal("bad", program="p", backoffLimit=-1)
    assert "runs once" in refusal("bad", program="p", backoffLimit=1, upload={"sha256": "0" * 64})
    assert "a client again" in refusal("bad", program="p", suspend=True, deployMode="client")
    two_kinds = {"shuffleVolume": {"emptyDir": {}, "sharedClaim": {"claimName": "c"}}}
    assert "exactly one" in refusal("bad", program="p", executors=two_kinds)
    own_command = {"template": {"spec": {"containers": [{"name": "driver", "command": ["x"]}]}}}
    assert "come from the job" in refusal("bad", program="p", driver=own_command)

    def on_node(name: str) -> Object:
        return {"template": {"spec": {"nodeName": name}}}

    Job.apply("frozen", program="p", suspend=True, driver=on_node("a"))
    assert "program cannot be" in refusal("frozen", program="q", suspend=True, driver=on_node("a"))
    assert "driver cannot be" in refusal("frozen", program="p", suspend=True, driver=on_node("b"))


@quick
def every_field_is_described() -> None:
    def undescribed(schema: Object, path: str) -> list[str]:
        found = []
        for name, field in schema.get("items", schema).get("properties", {}).items():
            found += [] if field.get("description") else [f"{path}.{name}"]
            found += undescribed(field, f"{path}.{name}")
        return found

    schema = get("crd/iskrajobs.iskra.dev")["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert undescribed(schema, "") == [".apiVersion", ".kind", ".metadata"], undescribed(schema, "")
    wait_until("it is published", lambda: "iskra.dev/v1" in kubectl("get", "--raw", "/openapi/v3"))
    assert "started again" in kubectl("explain", "ij.spec.backoffLimit")


@quick
def the_v1_sample_is_still_accepted_whole() -> None:
    sample = json.loads((ROOT / "tests/kube/v1/iskrajob.json").read_text())
    sample["metadata"] = {"name": "sample"}
    create = ("create", "--dry-run=server", "--filename=-", "--output=json")
    accepted = json.loads(kubectl(*create, stdin=json.dumps(sample)))["spec"]
    defaults = {"deployMode": "cluster", "startDeadlineSeconds": 600}
    assert accepted == {**sample["spec"], **defaults, "suspend": False}, accepted


@quick
def roles_allow_no_more_than_they_must() -> None:
    def may(account: str, *action: str) -> bool:
        try:
            kubectl("auth", "can-i", f"--as=system:serviceaccount:{NAMESPACE}:{account}", *action)
        except CommandError:
            return False
        return True

    for account in ("iskra-driver", "iskra-operator"):
        assert may(account, "create", "pods")
        assert not may(account, "create", "pods", "--namespace=default")
        assert not any(may(account, verb, "secrets") for verb in ("get", "list"))
        assert not any(may(account, verb, "iskrajobs") for verb in ("update", "patch"))
    assert not may("iskra-driver", "update", "iskrajobs", "--subresource=status")
    assert not may("iskra-driver", "create", "iskrajobs")
    assert not may("iskra-operator", "create", "pods", "--subresource=exec")


@quick
def a_job_gets_no_pod_that_its_namespace_would_refuse_its_author() -> None:
    root = {"template": {"spec": {"securityContext": {"runAsUser": 0}}}}
    for role in ("driver", "executors"):
        failed = Job.apply(f"root-{role}", program="startup", **{role: root}).wait_for("Failed")
        assert "violates PodSecurity" in failed["message"], failed
    elsewhere = {"template": {"metadata": {"namespace": "default"}}}
    assert "unknown field" in refusal("bad", program="p", driver=elsewhere)


@thorough
def a_deleted_executor_is_replaced() -> None:
    job = Job.apply("replaced", program="startup", executors=UNSCHEDULABLE)
    wait_until("there are two executors", lambda: len(job.executors()) == 2)
    first, second = job.executors()
    kubectl("delete", first)
    wait_until("there are two again", lambda: len(job.executors()) == 2)
    assert second in job.executors()
    assert first not in job.executors()
    job.delete()


@thorough
def a_gigabyte_is_sorted_in_pods_of_256_mib() -> None:
    # Ten million lines of 100 bytes, whose keys are a shuffle of 0 to 9,999,999.
    write = r"""BEGIN { for (i = 0; i < 1e7; ++i) { key = (i * step) % 1e7
                                                   printf "%010d%089d\n", key, key } }"""
    shell(f"""awk -v step=7654321 '{write}' >"$LAKE/records" """)
    small = {"resources": {"limits": {"cpu": "1", "memory": "256Mi"}}}
    args = ["/data/records", "/data/sorted"]
    job = Job.apply(
        "sort",
        program="sort",
        args=args,
        volumes=VOLUMES,
        driver=small,
        executors={"min": 2, **small},
    )
    job.wait_for("Complete")
    assert "warning" not in job.log(), job.log()  # A killed executor would be one.
    shell(f"""cat "$LAKE"/sorted/part-* | cmp - <(awk -v step=1 '{write}')
              rm -r "$LAKE/records" "$LAKE/sorted" """)
    job.delete()


@thorough
def odd_names_run() -> None:
    names = ("a", "7.up", "n" * 63, "n" * 62 + "m")
    for job in [Job.apply(name, program="startup") for name in names]:
        job.wait_for("Complete")
