"""`addArchive`: what it unpacks, what it refuses, and how executors get an archive."""

import gzip
import io
import os
import stat
import tarfile
import unittest
import zipfile
from pathlib import Path
from tarfile import CHRTYPE, DIRTYPE, FIFOTYPE, LNKTYPE, REGTYPE, SYMTYPE
from unittest import mock

from support import Case

from iskra import ConfigError, IoError, JobError, SparkFiles
from iskra._runtime import _added_files


def write_tar(path, *members, mode="w:gz"):
    """Each member is a name, a type, and a file's text or a link's target."""
    with tarfile.open(path, mode) as archive:
        for name, kind, text in members:
            member = tarfile.TarInfo(str(name))
            member.type, member.mode, member.mtime = kind, 0o4555, 1_000_000
            if kind == REGTYPE:
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
            else:
                member.linkname = str(text)
                archive.addfile(member)
    return path


def write_zip(path, *members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, kind, text in members:
            member = zipfile.ZipInfo(str(name))
            member.external_attr = (stat.S_IFLNK if kind == SYMTYPE else 0o755) << 16
            archive.writestr(member, str(text))
    return path


def in_tasks(sc, read, count=4):
    return set(sc.range(count, numSlices=count).map(lambda _: read()).collect())


class Unpacking(Case):
    def test_each_format_gives_files_and_links_to_the_driver_and_to_tasks(self):
        members = (("bin/tool", REGTYPE, "text"), ("bin/alias", SYMTYPE, "tool"))
        sc = self.context("local-cluster[2,1,128]")
        sc.range(2).count()
        paths = [write_zip(self.folder / "a.zip", *members)]
        for ending in ("", "gz", "bz2", "xz"):
            paths.append(write_tar(self.folder / f"a.tar{ending}", *members, mode=f"w:{ending}"))
        for path in paths:
            sc.addArchive(path)

            def read(name=path.name):
                alias = Path(SparkFiles.get(name), "bin/alias")
                return alias.read_text(), alias.is_symlink(), os.access(alias, os.X_OK)

            self.assertEqual({read()} | in_tasks(sc, read), {("text", True, True)})
        self.assertEqual(sc.listArchives, [f"file:{path}" for path in paths])

    def test_a_tar_keeps_hard_links_times_and_links_to_anywhere_but_no_setuid(self):
        members = (
            ("./", DIRTYPE, ""),
            ("./one", REGTYPE, "old"),
            ("./one", REGTYPE, "new"),
            ("two", LNKTYPE, "./one"),
            ("python", SYMTYPE, "/usr/bin/python3"),
        )
        self.context().addArchive(f"{write_tar(self.folder / 'a.tgz', *members)}#env")
        env = Path(SparkFiles.get("env"))
        self.assertEqual((env / "two").read_text(), "new")
        found = (env / "two").stat()
        self.assertEqual((found.st_nlink, found.st_mtime), (2, 1_000_000))
        self.assertEqual(stat.S_IMODE(found.st_mode), 0o755)
        self.assertEqual(os.readlink(env / "python"), "/usr/bin/python3")

    def test_no_archive_writes_outside_its_folder(self):
        outside = self.folder / "outside"
        outside.mkdir()
        kept = outside / "kept"
        kept.write_text("kept")
        climb = "../" * 20 + str(outside)
        link = ("link", SYMTYPE, outside)
        either = {
            "outside the": [(kept, REGTYPE, "x")],
            "would lie outside": [(f"a/{climb}/new", REGTYPE, "x")],
            "through its link": [link, ("link/kept", REGTYPE, "x")],
            "its link 'link'": [link, ("link/new", SYMTYPE, "x")],
            "directory": [("link/kept", REGTYPE, "x"), link],
        }
        only_tar = {
            "outside the": [("hard", LNKTYPE, kept), ("hard", REGTYPE, "x")],
            "would lie outside": [("hard", LNKTYPE, f"{climb}/kept")],
            "No such file": [link, ("hard", LNKTYPE, "link/kept")],
            "through its link": [link, ("link/new", DIRTYPE, "")],
            "a device": [("node", CHRTYPE, "")],
            "a pipe": [("node", FIFOTYPE, "")],
        }
        sc = self.context()
        for write, cases in ((write_tar, either), (write_zip, either), (write_tar, only_tar)):
            for words, members in cases.items():
                with self.subTest(members), self.assertRaisesRegex(IoError, f"bad: .*{words}"):
                    sc.addArchive(write(self.folder / "bad", *members))
        sc.addArchive(write_tar(self.folder / "a", ("f", SYMTYPE, kept), ("f", REGTYPE, "x")))
        self.assertEqual(Path(SparkFiles.get("a/f")).read_text(), "x")
        self.assertEqual(os.listdir(SparkFiles.getRootDirectory()), ["a"])
        self.assertEqual(list(outside.iterdir()), [kept])
        self.assertEqual((kept.read_text(), kept.stat().st_nlink), ("kept", 1))

    def test_a_damaged_archive_is_never_taken_for_a_shorter_one(self):
        members = (("a", REGTYPE, "x"), ("b", REGTYPE, "y"))
        plain = write_tar(self.folder / "whole", *members, mode="w").read_bytes()
        packed = gzip.compress(plain)
        sc = self.context()
        for content in (
            b"",
            b"text",
            plain[:1024],
            plain[:1024] + b"?" + plain[1025:],
            packed[:-4],
            packed[:-8] + bytes(4) + packed[-4:],
            write_zip(self.folder / "whole", *members).read_bytes()[:-30],
        ):
            (self.folder / "bad").write_bytes(content)
            with self.subTest(len(content)), self.assertRaisesRegex(IoError, "cannot unpack bad"):
                sc.addArchive(self.folder / "bad")
        with self.assertRaisesRegex(IoError, "No such file.*absent.zip"):
            sc.addArchive(self.folder / "absent.zip")
        self.assertEqual(sc.listArchives, [])

    def test_a_name_belongs_to_one_thing_and_stays_in_the_root(self):
        first = write_tar(self.folder / "first", ("link", SYMTYPE, self.folder))
        second = write_tar(self.folder / "second", ("a", REGTYPE, "x"))
        (self.folder / "env/link").mkdir(parents=True)
        (self.folder / "env/link/new").touch()
        sc = self.context(**{"spark.archives": f"{first}#env"})
        sc.addArchive(f"{first}#env")
        self.assertEqual(sc.listArchives, [f"file:{first}#env"])
        with self.assertRaisesRegex(ValueError, "added as env"):
            sc.addArchive(f"{second}#env")
        with self.assertRaisesRegex(ValueError, "added as env"):
            sc.addFile(self.folder / "env", recursive=True)
        with self.assertRaisesRegex(ConfigError, "cannot be the name"):
            sc.addArchive(f"{second}#..")
        self.assertFalse((self.folder / "new").exists())


class AsForPods(Case):
    """Executors that are taken not to share the driver's disk. tests/cluster has real pods."""

    def setUp(self):
        super().setUp()
        (self.folder / "files").mkdir()
        self.enterContext(mock.patch.dict(os.environ, ISKRA_BUNDLE=str(self.folder)))
        self.enterContext(mock.patch.object(_added_files, "_PIECE_BYTES", 1000))
        self.sc = self.context("local-cluster[2,2,256]")
        self.sc._environment.files._has_pods = True

    def test_each_executor_unpacks_an_archive_once_for_all_its_workers(self):
        path = write_tar(self.folder / "files/0-a", ("f", REGTYPE, "text"), mode="w")
        for name, location in (("own", path), ("image", f"local://{path}"), ("sent", "sent:0-a")):
            self.sc.addArchive(f"{location}#{name}")

            def read(name=name):
                file = Path(SparkFiles.get(name), "f")
                return file.read_text(), os.getppid(), file.stat().st_ino

            found = in_tasks(self.sc, read, 16)
            self.assertEqual({text for text, _, _ in found}, {"text"})
            self.assertEqual([len(set(each)) for each in zip(*found, strict=True)], [1, 2, 2])
            self.assertEqual(len(found), 2)
            self.assertNotIn(read()[2], {inode for _, _, inode in found})

    def test_an_archive_that_is_no_longer_the_one_that_the_driver_read_fails_the_job(self):
        path = write_tar(self.folder / "a", ("f", REGTYPE, "old"))
        with mock.patch("iskra._runtime._locations.is_url", return_value=True):
            self.sc.addArchive(path)
        write_tar(path, ("f", REGTYPE, "new"))
        with self.assertRaisesRegex(JobError, "the archive a has changed"):
            self.sc.range(1).count()

    def test_files_of_any_size_arrive_whole(self):
        for size in (0, 1000, 2500):
            (path := self.folder / f"f{size}").write_bytes(content := os.urandom(size))
            self.sc.addFile(path)
            found = in_tasks(
                self.sc, lambda name=path.name: Path(SparkFiles.get(name)).read_bytes()
            )
            self.assertEqual(found, {content})


if __name__ == "__main__":
    unittest.main()
