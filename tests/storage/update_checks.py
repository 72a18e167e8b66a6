"""What holds on every store for partitioned saves and for updates, wherever they are cut off."""

import copy
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from store_case import SHORT_LEASE, StoreCase, descendants, kill

OLD = [{"id": 1, "shop": "a"}, {"id": 2, "shop": "b"}]
NEW = [{"id": 3, "shop": "a"}, {"id": 4, "shop": "c/d e"}]
AFTER = {"append": OLD + NEW, "replace": OLD[1:] + NEW}
LATER = [{"id": 5, "shop": "z"}]


def is_step(request):
    """The mark of the lock is also written by the clock."""
    return request.writes and not request.names("/_committing")


class UpdateChecks(StoreCase):
    def old_table(self, name):
        """As another tool leaves it, without _SUCCESS."""
        for row in OLD:
            self.store.put(
                f"{self.folder}/{name}/shop={row['shop']}/0.json", b'{"id": %d}' % row["id"]
            )
        return f"{self.url}/{name}"

    def save(self, mode, url, rows):
        return self.save_table(mode, "json", url, rows, "shop", **SHORT_LEASE)

    def kill_driver(self, request, answer):
        kill([*descendants(self.job.pid), self.job.pid])
        return answer(request)

    def assert_is_tidy(self, name):
        files = self.store.files(f"{self.folder}/{name}")
        self.assertEqual([file for file in files if file.startswith("_")], ["_SUCCESS"])
        self.assertEqual(self.store.unfinished(self.folder), [])

    def test_each_mode_leaves_its_rows_and_nothing_else(self):
        for mode, expected in (*AFTER.items(), ("overwrite", NEW)):
            url = self.old_table(mode)
            self.assertEqual(self.save(mode, url, NEW), 0, self.err)
            self.assertEqual(self.read_table("json", url), expected, self.err)
            self.assert_is_tidy(mode)

    def test_a_folder_that_where_rules_out_gets_no_request(self):
        url = self.old_table("t")
        self.store.requests.clear()
        self.assertEqual(self.read_table("json", url, "shop=b"), OLD[1:], self.err)
        self.assertFalse([request for request in self.store.requests if request.names("shop=a")])

    def test_an_update_that_is_killed_at_any_step_is_resolved_by_the_next(self):
        for mode, after in AFTER.items():
            states = Counter()
            for step in itertools.count(1):
                url = self.old_table(f"{mode}{step}")
                reached = self.at_request(step, is_step, self.kill_driver)
                self.save(mode, url, NEW)
                self.store.cut_off()
                self.store.heal()
                if (found := self.read_table("json", url)) is None:
                    self.assertIn("has begun to commit", self.err)
                    self.assertIsNone(self.read_table("json", f"{url}/shop=b"))
                    self.assertEqual(self.save("append", url, LATER), 0, self.err)
                    outcome = "undone" if "is now undone" in self.err else "finished"
                    expected = OLD if outcome == "undone" else after
                    self.assertEqual(self.read_table("json", url), expected + LATER, step)
                else:
                    self.assertIn(found, (OLD, after), step)
                    outcome = "old" if found == OLD else "new"
                states[outcome] += 1
                if not reached.is_set():
                    break
            self.assertEqual(set(states) - {"finished"}, {"old", "undone", "new"})
            self.assertEqual("finished" in states, mode == "replace")

    def test_an_update_with_a_refused_request_has_happened_only_if_it_says_so(self):
        for mode, after in AFTER.items():
            for step in itertools.count(1):
                url = self.old_table(f"{mode}{step}")
                reached = self.at_request(step, is_step, lambda *_: self.store.refusal(409, "no"))
                code = self.save(mode, url, NEW)
                self.store.heal()
                self.assertEqual(self.read_table("json", url), OLD if code else after, step)
                if not reached.is_set():
                    break

    def test_a_partitioned_overwrite_that_is_killed_can_be_finished(self):
        url = self.old_table("t")
        self.cut_off("overwrite", url, NEW, lambda r: self.store.lands(r) and r.names("/shop=a/"))
        self.assertEqual(self.save("append", url, LATER), 1)
        self.assertIn("has not finished", self.err)
        self.assertEqual(self.finish_save(url), 0, self.err)
        self.assertEqual(self.read_table("json", url), NEW)

    def cut_off(self, mode, url, rows, picks):
        """A save that is killed at the first write that `picks` chooses."""
        reached = self.at_request(1, lambda r: r.writes and picks(r), self.kill_driver)
        self.save(mode, url, rows)
        self.store.cut_off()
        self.store.heal()
        self.assertTrue(reached.is_set())

    def test_an_overwrite_that_was_cut_off_cannot_be_finished_over_a_later_append(self):
        self.assertEqual(self.save("create", self.url, OLD), 0, self.err)
        self.cut_off("overwrite", self.url, NEW, lambda request: request.names("/_committing"))
        self.assertEqual(self.save("append", self.url, LATER), 0, self.err)
        self.assertEqual(self.finish_save(self.url), 0, self.err)
        self.assertEqual(self.read_table("json", self.url), OLD + LATER)

    def test_a_cut_off_update_does_not_excuse_a_cut_off_overwrite(self):
        url = self.old_table("t")
        for mode in ("append", "overwrite"):
            self.cut_off(mode, url, NEW, lambda r: self.store.lands(r) and r.names("/shop=a/"))
        self.assertEqual(self.save("append", url, LATER), 1)
        self.assertIn("has not finished", self.err)

    def test_appends_that_overlap_all_succeed(self):
        url = self.old_table("t")
        jobs = [copy.copy(self) for _ in range(3)]
        all_staged = threading.Barrier(len(jobs), timeout=60)
        locking = set()

        def meet_at_the_lock(request, answer):
            # A job that has met a rival tries again under another name, and must not wait then.
            is_first = request.path not in locking and len(locking) < len(jobs)
            if request.writes and request.names("/_committing") and is_first:
                locking.add(request.path)
                all_staged.wait()
            return answer(request)

        self.store.fault = meet_at_the_lock
        with ThreadPoolExecutor() as pool:
            codes = list(
                pool.map(lambda job: job.save_table("append", "json", url, LATER, "shop"), jobs)
            )
        self.assertEqual(codes, [0] * len(jobs), [job.err for job in jobs])
        self.assertEqual(self.read_table("json", url), OLD + LATER * len(jobs))

    def test_a_table_that_is_updated_while_it_is_listed_is_never_read_in_part(self):
        outcomes = set()
        for step in itertools.count(1):
            url, rival = self.old_table(step), copy.copy(self)

            def append(request, answer, url=url, rival=rival):
                self.store.heal()
                rival.save("append", url, [*NEW, {"id": 5, "shop": "b"}])
                return answer(request)

            reached = self.at_request(step, lambda _: True, append)
            found = self.read_table("json", url)
            if found is None:
                self.assertIn("has begun to commit", self.err)
            outcomes.add(len(found or OLD))
            if not reached.is_set():
                break
        self.assertEqual(outcomes, {2, 5})
