"""What holds on every file system: the local one, S3, Google's, Azure's and HDFS."""

from store_case import ISKRA, LARGE, OVERWRITE, StoreCase, text_output


class FileChecks(StoreCase):
    def test_each_format_comes_back(self):
        for name in ("text", "csv", "json", "parquet", "sequence", "object"):
            self.succeeds("save", name, f"{self.url}/{name}", 20_000, 3)
            self.succeeds("check", name, f"{self.url}/{name}", 20_000)
        self.assert_holds(self.store.files(f"{self.folder}/text"), text_output(20_000, 3))

    def test_a_large_part_comes_back_in_ranges(self):
        self.succeeds("save", "text", self.url, LARGE, 1)
        self.assert_holds(self.store.files(self.folder), text_output(LARGE, 1))
        self.succeeds("check", "text", self.url, LARGE)

    def test_empty_parts_are_saved(self):
        self.succeeds("save", "text", self.url, 1, 3)
        self.assert_holds(self.store.files(self.folder), text_output(1, 3))

    def test_a_checkpoint_comes_back(self):
        self.succeeds("checkpoint", self.url, 1000)
        self.assertEqual(len(self.store.files(self.folder)), 4)

    def test_an_event_log_comes_back(self):
        self.succeeds(
            "save",
            "text",
            f"{self.url}/out",
            10,
            3,
            conf={"iskra.eventLog.dir": self.url + "/logs"},
        )
        self.succeeds("report", f"{self.url}/logs", "-o", "/dev/stdout", program=ISKRA)
        self.assertRegex(self.out, r'{"":{[^}]*"state":"complete","totals":{[^}]*"complete":3,')

    def test_patterns_and_lists_choose_files(self):
        for name in ("a/1", "a/2", "a/_3", "b/1", "c/1", "c/d/1", ".e/1"):
            self.store.put(f"{self.folder}/{name}", name.encode())
        for pattern, expected in {
            "a": ["a/1", "a/2"],
            "*/1": ["a/1", "b/1", "c/1"],
            "{b,{a,c}/2}": ["a/2", "b/1"],
            "[b-c]/?": ["b/1", "c/1", "c/d/1"],
            "**/1": ["a/1", "b/1", "c/1", "c/d/1"],
            "c/**": ["c/1", "c/d/1"],
            f"b/1,{self.url}/a/2": ["b/1", "a/2"],
        }.items():
            self.assertEqual(self.succeeds("lines", f"{self.url}/{pattern}"), expected, pattern)
        self.fails([f"{self.url}/x", "does not exist"], "lines", f"{self.url}/x")
        self.fails(["matches no file"], "lines", f"{self.url}/x*")

    def test_folders_are_found_with_and_without_markers_and_beside_their_neighbours(self):
        names = ["sales-old/1", "sales.txt", "sales/1", "sales/2", "sales0/1", "salesmen/d/1"]
        for is_marked in (False, True):
            folder, url = f"{self.folder}/{is_marked}", f"{self.url}/{is_marked}"
            for name in ("", "/sales", "/salesmen", "/salesmen/d", "/void") * is_marked:
                self.store.mark_folder(folder + name)
            self.put_all(folder, {name: name.encode() for name in names})
            with self.subTest(is_marked=is_marked):
                self.assertEqual(self.succeeds("lines", f"{url}/sales"), ["sales/1", "sales/2"])
                self.assertEqual(self.succeeds("lines", f"{url}/**"), names)
                self.assertEqual(self.succeeds("lines", f"{url}/*/d/*"), names[-1:])
                self.assertEqual(self.succeeds("lines", f"{url}/salesmen/*"), names[-1:])
                self.fails(["holds the folder"], "lines", f"{url}/salesmen")
                self.fails(["does not exist"], "lines", f"{url}/sale")
                self.fails(["already exists"], "save", "text", f"{url}/salesmen", 8, 2)
                self.succeeds("save", "text", f"{url}/salesmen", 8, 2, conf=OVERWRITE)
                self.assert_holds(self.store.files(f"{folder}/salesmen"), text_output(8, 2))
                self.succeeds("check", "text", f"{url}/salesmen", 8)
                self.assertEqual(
                    self.succeeds("lines", f"{url}/sales[-.0]*"), [*names[:2], names[4]]
                )

    def test_awkward_names_are_taken_as_written(self):
        names = [
            "a b",
            "a+b",
            "a%20b",
            "a#b",
            "a&b=c",
            "a;b",
            "a'b",
            'a"b',
            "a<b>",
            "a@b",
            "é",
            "火",
        ]
        self.put_all(self.folder, {f"{name}/{name}": name.encode() for name in names})
        self.assertEqual(sorted(self.succeeds("lines", f"{self.url}/*")), sorted(names))
        self.succeeds("save", "text", f"{self.url}/{''.join(names)}", 8, 2)
        self.assert_holds(self.store.files(f"{self.folder}/{''.join(names)}"), text_output(8, 2))

    def test_a_table_with_a_log_is_refused(self):
        for name in ("_delta_log/0.json", "day=1/part-0"):
            self.store.put(f"{self.folder}/table/{name}", b"line")
        for path in ("table", "table/day=1", "table/*/part-*", "**"):
            self.fails(["_delta_log", "Delta table"], "lines", f"{self.url}/{path}")

    def test_only_exactly_the_input_may_be_overwritten(self):
        files = {"raw/part-0": b"a\n", "other/part-0": b"b\n"}
        for name, content in files.items():
            self.store.put(f"{self.folder}/{name}", content)
        alias = f"{self.store.alias}/{self.folder}"
        for path in (f"{self.url}/raw", f"{self.url}/r*/*", f"{alias}/raw/part-0"):
            self.fails(["delete this job's input"], "copy", path, self.url, conf=OVERWRITE)
        self.assertEqual(self.store.files(self.folder), files)
        self.succeeds("copy", f"{self.url}/raw", f"{self.url}/raw", conf=OVERWRITE)
        self.succeeds("copy", f"{self.url}/**", self.url, conf=OVERWRITE)
        self.assertEqual(self.succeeds("lines", self.url), ["b", "a"])

    def test_a_listing_has_many_pages(self):
        for number in range(1100):
            self.store.put(f"{self.folder}/{number:04}", b"line" if number % 100 == 99 else b"")
        self.assertEqual(self.succeeds("lines", self.url), ["line"] * 11)

    def test_old_data_is_replaced_only_when_asked(self):
        self.succeeds("save", "text", self.url, 30, 3)
        self.store.put(f"{self.folder}/deep/er", b"old")
        self.store.put(f"{self.folder}-beside", b"kept")
        self.fails([self.url, "already exists"], "save", "text", self.url, 8, 2)
        self.fails(["is a file"], "save", "text", f"{self.url}-beside", 8, 2, conf=OVERWRITE)
        self.succeeds("save", "text", self.url, 8, 2, conf=OVERWRITE)
        self.assert_holds(self.store.files(self.folder), text_output(8, 2))
        self.assertEqual(self.succeeds("lines", f"{self.url}-beside"), ["kept"])

    def test_a_save_that_fails_beside_other_tasks_leaves_nothing(self):
        for turn in range(4):
            self.fails(["a bad row"], "spoil", f"{self.url}/{turn}", 10_000)
            self.assertNotIn("left behind", self.err)
        self.assertEqual(self.store.files(self.folder), {})
        self.assertEqual(self.store.unfinished(self.folder), [])
