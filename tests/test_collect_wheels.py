"""Which wheels `make wheelhouse` collects, from made-up packages."""

import zipfile

import pytest
from packaging.requirements import Requirement

from scripts import collect_wheels

NEEDS = {
    "met-plugin": ["torch", "Py_Dantic>=2", "fairseq", "peft; extra == 'pretrained'"],
    "py-dantic": ["core==2.5"],
    "fairseq": ["torchaudio", "numpy", "old; python_version < '3'"],
    "peft": ["torch", "numpy", "hub[pretrained]"],
    "hub": ["xet; extra == 'pretrained'"],
}


@pytest.fixture
def collected(tmp_path, monkeypatch):
    def add_wheels(names, folder):
        for name in names:
            lines = [f"Name: {name}", "Version: 1", "Provides-Extra: pretrained"]
            lines += [f"Requires-Dist: {need}" for need in NEEDS.get(name, [])]
            stem = f"{name.replace('-', '_')}-1"
            with zipfile.ZipFile(folder / f"{stem}.whl", "x") as wheel:
                wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines))

    def collect(project="met-plugin", have=None):
        installed = {}
        if have is not None:
            (tmp_path / "have.txt").write_bytes(have.encode())
            installed = collect_wheels.read_versions(tmp_path / "have.txt")
        add_wheels(["met-plugin"], tmp_path)
        collect_wheels.collect(Requirement(project), tmp_path, installed)
        return {path.name.split("-")[0] for path in tmp_path.glob("*.whl")} - {"met_plugin"}

    monkeypatch.setattr(collect_wheels, "add_wheels", add_wheels)
    return collect


def test_all_is_collected_but_torch(collected):
    assert collected() == {"py_dantic", "core", "fairseq", "numpy"}


def test_an_extra_brings_the_extras_that_it_names(collected):
    assert collected("met-plugin[pretrained]") >= {"peft", "hub", "xet"}


def test_an_installed_package_keeps_its_own_dependencies(collected):
    have = "\ufeffpy.dantic==2.0\r\ncore==2.0\r\n-e git+file:///x\r\nNumPy==2.1rc1\r\n"
    assert collected(have=have) == {"fairseq"}


def test_a_package_that_is_too_old_is_collected(collected):
    assert collected(have="py-dantic==1.10\ncore==2.5\n") == {"py_dantic", "fairseq", "numpy"}


def test_an_unknown_extra_is_refused(collected):
    with pytest.raises(SystemExit, match="no extra named pretraind"):
        collected("met-plugin[pretraind]")


def test_a_list_in_another_format_is_refused(collected):
    with pytest.raises(SystemExit, match="--format=freeze"):
        collected(have="Package Version\nnumpy   2.1\n")
