"""Checks that the manual's links lead somewhere, and that its reference agrees with the source."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import yaml
from manual import PAGES, ROOT

BUILD = Path(os.environ["BUILD"]).resolve()
OTHER_PAGES = [ROOT / "CHANGELOG.md", ROOT / "bench/README.md", ROOT / "tests/cluster/README.md"]
SOURCE = """bench charts cli core driver engine executor include kube launcher operator python
            runtime storage ui"""


def without_blocks(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links_in(page):
    """Returns the path and the anchor of each relative link."""
    prose = re.sub(r"`.*?`", "", without_blocks(page))
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)


def exists(target, anchor):
    if not target.exists() or not anchor:
        return target.exists()
    titles = re.findall(r"^#+ (.*)", without_blocks(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


class Links(unittest.TestCase):
    maxDiff = None

    def test_every_link_leads_somewhere(self):
        broken = [
            f"{page.relative_to(ROOT)}: {path}#{anchor}"
            for page in PAGES + OTHER_PAGES
            for path, anchor in links_in(page)
            if not exists(page.parent / path if path else page, anchor)
        ]
        self.assertEqual(broken, [])

    def test_every_page_that_the_source_names_exists(self):
        named = [
            (file, path, anchor)
            for folder in SOURCE.split()
            for file in (ROOT / folder).rglob("*")
            if file.suffix in (".cpp", ".h", ".py", ".yaml", ".txt")
            for path, anchor in re.findall(r"(docs/\w+\.md)#?([\w-]*)", file.read_text())
        ]
        self.assertTrue(named)
        self.assertEqual([each for each in named if not exists(ROOT / each[1], each[2])], [])

    def test_the_readme_lists_every_page(self):
        readme, *pages = PAGES
        _, contents = readme.read_text().split("\n## Documentation\n")
        self.assertEqual([page.name for page in pages if f"(docs/{page.name})" not in contents], [])


class Api(unittest.TestCase):
    def test_every_operation_is_in_the_api_reference(self):
        # Each source, transformation and action passes its name on with its call site.
        headers = [ROOT / "include/iskra/context.h", *ROOT.glob("include/iskra/rdd/*.h")]
        code = "".join(header.read_text() for header in headers)
        operations = set(re.findall(r'\{"(\w+)", site\}', code))
        self.assertLessEqual({"text_file", "map", "reduce_by_key", "collect", "sum"}, operations)
        listed = re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text())
        self.assertEqual(operations - set(listed), set())


def names_in(*pages):
    """Returns what the pages set as code. A name like `.b` continues the `a.x` before it."""
    names, parent = set(), ""
    for page in pages:
        for name in re.findall(r"`([\w.]*\w)[^`]*`", without_blocks(ROOT / "docs" / page)):
            names.add(parent + name if name.startswith(".") else name)
            parent = parent if name.startswith(".") else name.rpartition(".")[0]
    return names


class Kubernetes(unittest.TestCase):
    maxDiff = None

    def test_the_manual_has_each_value_of_the_chart_and_no_other(self):
        values = yaml.safe_load((ROOT / "charts/iskra/values.yaml").read_text())
        values["podSecurityContext"] = None  # Its fields are Kubernetes' own.
        groups = {name: group for name, group in values.items() if isinstance(group, dict)}
        wanted = {f"{name}.{key}" for name, group in groups.items() for key in group}
        wanted |= values.keys() - groups.keys()
        named = names_in("kubernetes.md", "monitoring.md", "sharing.md")
        self.assertEqual(wanted - named, set())
        of_groups = {
            ".".join(name.split(".")[:2]) for name in named if name.split(".")[0] in groups
        }
        self.assertEqual(of_groups - wanted - groups.keys(), set())

    def test_the_manual_has_each_field_of_the_resources(self):
        pages = {"IskraJob": "iskrajob.md", "IskraCronJob": "schedules.md"}
        for document in yaml.safe_load_all((ROOT / "manifests/install.yaml").read_text()):
            if document["kind"] == "CustomResourceDefinition":
                page = pages.pop(document["spec"]["names"]["kind"])
                parts = document["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
                fields = {*parts["spec"]["properties"], *parts["status"]["properties"]}
                named = {word for name in names_in(page) for word in name.split(".")}
                with self.subTest(page):
                    self.assertEqual(fields - named, set())
        self.assertEqual(pages, {})


class GeneratedTables(unittest.TestCase):
    """Runs scripts/reference on a copy of what it reads."""

    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for folder in ("core", "docs", "operator", "scripts", "ui"):
            shutil.copytree(ROOT / folder, self.root / folder)
        shutil.copy(ROOT / "Makefile", self.root)

    def reference(self, *options):
        """Returns its complaints, which are empty if and only if it succeeds."""
        done = subprocess.run(
            [sys.executable, self.root / "scripts/reference", *options],
            env=os.environ | {"BUILD": str(BUILD)},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode != 0, bool(done.stderr), done.stderr)
        return done.stderr

    def change(self, path, old, new):
        text = (self.root / path).read_text()
        self.assertIn(old, text)
        (self.root / path).write_text(text.replace(old, new))

    def test_they_are_up_to_date(self):
        complaints = self.reference("--check")
        self.assertFalse(complaints, complaints)

    def test_a_change_of_the_source_is_noticed_and_written(self):
        self.change("core/settings.h", "locality_wait{250}", "locality_wait{3000}")
        self.change("docs/commands.md", "--dry-run", "--wet-run")
        self.change("docs/metrics.md", "The jobs that exist", "Words that must stay")
        self.change("operator/metrics.cpp", "iskra_operator_leader", "iskra_operator_chief")
        self.change("Makefile", "\nhelp:", "\nadvice:")
        complaints = self.reference("--check")
        for page in ("settings", "commands", "metrics", "contributing"):
            self.assertIn(f"docs/{page}.md is out of date", complaints)

        self.assertIn("replace each ? in | `iskra_operator_chief` | Gauge | ? |", self.reference())
        self.change("docs/metrics.md", "| ? |", "| None |")
        self.assertEqual(self.reference("--check"), "")
        pages = "".join(page.read_text() for page in self.root.glob("docs/*.md"))
        self.assertIn("| `iskra.locality.wait` | A time | `3s` |", pages)
        self.assertIn("Words that must stay", pages)
        self.assertNotIn("--wet-run", pages)


if __name__ == "__main__":
    unittest.main()
