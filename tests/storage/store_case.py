"""What the tests of file systems share: running storage_job on one, and reading its files."""

import atexit
import functools
import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path

from servers import ROOT, certificates

BUILD = ROOT / os.environ.get("BUILD", "build")
JOB = BUILD / "tests/storage/storage_job"
TABLE_JOB = BUILD / "tests/storage/table_job"
ISKRA = BUILD / "bin/iskra"
ONE_THREAD = {"iskra.master": "local[1]"}
PROCESS = {"iskra.master": "local-cluster[1,1,256]"}
OVERWRITE = {"app.overwrite": "true"}
SHORT_LEASE = {"ISKRA_STORE_LEASE_SECONDS": "2"}
IMPATIENT = {"ISKRA_STORE_TIMEOUT_SECONDS": "4"}
LARGE = 180_000  # Lines that take several requests to write.


@functools.cache
def text_parts(count, partitions):
    lines = [f"{i} искра{'.' * (i % 100)}\n".encode() for i in range(count)]
    ends = [count * i // partitions for i in range(partitions + 1)]
    return {f"part-{i:05}": b"".join(lines[ends[i] : ends[i + 1]]) for i in range(partitions)}


def text_output(count, partitions):
    return text_parts(count, partitions) | {"_SUCCESS": b""}


def descendants(pid):
    found = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, file.read_text().split())
    return [each for child in found for each in (child, *descendants(child))]


def kill(pids, how=signal.SIGKILL):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, how)


def write_job_file(parent: Path, uid: str, attempt: int) -> str:
    """Makes the files that a driver's pod has, in a new folder. Returns the job file's path."""
    pod = Path(tempfile.mkdtemp(dir=parent))
    (pod / "secret").write_text("5e" * 32)
    file = json.loads((ROOT / "tests/kube/v1/job.json").read_text())
    file["executors"]["pod"]["metadata"]["labels"]["iskra.dev/attempt"] = str(attempt)
    file |= {"jobUid": uid, "secretFile": str(pod / "secret"), "driverFolder": str(pod)}
    (pod / "job.json").write_text(json.dumps(file))
    return str(pod / "job.json")


def visible(files):
    return {name: data for name, data in files.items() if not name.startswith("_temporary/")}


@functools.cache
def started(kind):
    """One server of each kind serves all the classes of a run."""
    store = kind()
    atexit.register(store.close)
    return store


class Folder:
    """The local file system, in the shape of a Store."""

    def __init__(self):
        self.root = tempfile.mkdtemp(prefix="iskra-disk-")
        self.alias = f"file://{self.root}"
        self.environment = {}

    def close(self):
        shutil.rmtree(self.root)

    def heal(self):
        pass

    def put(self, path, content):
        self.mark_folder(os.path.dirname(path))
        Path(self.root, path).write_bytes(content)

    def mark_folder(self, path):
        Path(self.root, path).mkdir(parents=True, exist_ok=True)

    def files(self, folder):
        top = Path(self.root, folder)
        return {str(p.relative_to(top)): p.read_bytes() for p in top.rglob("*") if p.is_file()}

    def unfinished(self, _folder):
        return []


class StoreCase:
    """A class of tests names its `kind` of store."""

    folders = itertools.count()

    def setUp(self):
        self.store = started(self.kind)
        self.store.heal()
        self.folder = f"test {next(self.folders)}/искра+&%41"
        self.url = f"{self.store.root}/{self.folder}"

    def environment(self, conf=None, **variables):
        """Nothing of the caller's environment may lead to another store."""
        found = {name: os.environ[name] for name in os.environ if name.endswith("SAN_OPTIONS")}
        found["AWS_EC2_METADATA_DISABLED"] = "true"
        found["SSL_CERT_FILE"] = str(certificates() / "authority.pem")
        found["ISKRA_CONNECTOR"] = str(BUILD / "bin/iskra-connector")
        found["ISKRA_CONF"] = json.dumps({"iskra.master": "local[2]"} | (conf or {}))
        found |= self.store.environment | variables
        return {name: value for name, value in found.items() if value is not None}

    def attempt(self, *arguments, program=JOB, **options):
        with subprocess.Popen(
            [program, *map(str, arguments)],
            env=self.environment(**options),
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as self.job:
            self.out, self.err = self.job.communicate()
        return self.job.returncode

    def succeeds(self, *arguments, **options):
        self.assertEqual(self.attempt(*arguments, **options), 0, self.err)
        return self.out.splitlines()

    def fails(self, words, *arguments, **options):
        self.assertEqual(self.attempt(*arguments, **options), 1, self.err)
        for word in words:
            self.assertIn(word, self.err.splitlines()[-1])

    def save_table(self, mode, kind, url, rows, *columns, row="Sale", **options):
        """Saves dictionaries with table_job, and returns its exit code."""
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines(json.dumps(each, default=str) + "\n" for each in rows)
            file.flush()
            arguments = (row, mode, kind, url, file.name, *columns)
            return self.attempt(*arguments, program=TABLE_JOB, **options)

    def read_table(self, kind, url, *conditions, row="Sale"):
        """The rows by their ids, without nulls and with exact fractions; None if it is refused."""
        if self.attempt(row, "read", kind, url, *conditions, program=TABLE_JOB) != 0:
            return None
        rows = (json.loads(line, parse_float=Decimal) for line in self.out.split("\n")[:-1])
        return sorted(rows, key=lambda each: each["id"])

    def finish_save(self, url):
        return self.attempt("finish-save", url, program=ISKRA, **SHORT_LEASE)

    def put_all(self, folder, files):
        for name, content in files.items():
            self.store.put(f"{folder}/{name}", content)

    def assert_holds(self, found, expected):
        self.assertEqual(sorted(found), sorted(expected))
        self.assertTrue(found == expected, "the files' bytes differ")

    def at_request(self, step, counts, act):
        """Has `act` answer the request with this number among those that count."""
        numbers, reached = itertools.count(1), threading.Event()

        def fault(request, answer):
            if not counts(request) or next(numbers) != step:
                return answer(request)
            reached.set()
            return act(request, answer)

        self.store.fault = fault
        return reached

    @contextmanager
    def frozen(self, begins=lambda _: True, then=lambda: None):
        """From the first request that `begins` picks, the store takes requests and answers none."""
        first, has_begun, thawed = threading.Lock(), threading.Event(), threading.Event()

        def fault(request, answer):
            if not has_begun.is_set() and not begins(request):
                return answer(request)
            has_begun.set()
            if first.acquire(blocking=False):
                then()
            thawed.wait()
            return None

        self.store.fault = fault
        try:
            yield
        finally:
            thawed.set()
            self.store.cut_off()
            self.store.heal()
        self.assertTrue(has_begun.is_set())
