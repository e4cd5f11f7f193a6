from dataclasses import astuple

from shakedown.postprocess.model.fingerprints import changes, differing_nodes, mixed_facts
from shakedown.postprocess.model.table import Fingerprint


def state(label, facts, run="r", test="t"):
    return Fingerprint(label, run, "", "sys", "batch", "gnu", test, "n1", facts)


def differences(*fingerprints):
    return [(c.key, c.before, c.after) for c in changes(fingerprints, "a", "b")]


def test_likely_causes_come_first_and_each_change_once():
    before = {"package.old": "1", "kernel.release": "6.1", "mitigation.x": "off", "cpu.smt": "on"}
    after = {"package.new": "2", "kernel.release": "6.2", "mitigation.x": "on", "cpu.smt": "on"}
    states = [state(k, f, test=t) for k, f in (("a", before), ("b", after)) for t in "tu"]
    assert differences(*states) == [
        ("mitigation.x", "off", "on"),
        ("kernel.release", "6.1", "6.2"),
        ("package.new", None, "2"),
        ("package.old", "1", None),
    ]


def test_a_node_that_missed_the_patch_shows():
    old, new = {"kernel.release": "6.1"}, {"kernel.release": "6.2"}
    found = differences(state("a", old), state("b", new), state("b", old))
    assert found == [("kernel.release", "6.1", "6.1 | 6.2")]


def test_fill_must_move_five_points_and_a_crash_loses_no_version():
    before = state("a", {"filesystem.fill": "50%", "lammps.version": "2025"})
    assert differences(before, state("b", {"filesystem.fill": "53%"})) == []
    assert differences(before, state("b", {"filesystem.fill": "90%"})) == [
        ("filesystem.fill", "50%", "90%")
    ]


def test_no_fingerprint_is_not_no_change():
    assert changes([state("a", {"k": "1"})], "a", "b") is None


def test_runs_differ_only_within_a_test():
    first = state("a", {"kernel.release": "6.1", "filesystem.fill": "1%"}, run="1")
    assert mixed_facts([first, state("a", {"software.modules": "x"}, run="2", test="u")]) == []
    second = state("a", {"kernel.release": "6.2", "filesystem.fill": "99%"}, run="2")
    assert mixed_facts([first, second]) == ["kernel.release"]


def differing(*states):
    return [astuple(fact) for fact in differing_nodes([states])]


def test_nodes_differ_from_most_nodes_not_from_most_records():
    patched, old = {"kernel.release": "6.2"}, {"kernel.release": "6.1"}
    assert differing((["n1"], old), (["n2"], old), (["n3", "n4", "n5"], patched)) == [
        ("n[1-2]", "kernel.release", "6.1", "6.2")
    ]


def test_a_lacking_package_is_a_difference_but_a_crash_or_a_fuller_disk_is_none():
    usual = {"package.ucx": "1.17", "lammps.version": "2025", "filesystem.fill": "40%"}
    assert differing((["n1", "n2"], usual), (["n3"], {"filesystem.fill": "41%"})) == [
        ("n3", "package.ucx", None, "1.17")
    ]
