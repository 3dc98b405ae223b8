"""Files that are cut short, foreign, newer or edited."""

import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import densitas as ds
from densitas.storage import archive, files
from tests.storage.models import SAMPLES, HalfNormal, answers, model

FIRST = SAMPLES / "format-1"


def members(name):
    with zipfile.ZipFile(FIRST / f"{name}.npz") as file:
        return {member: file.read(member) for member in file.namelist()}


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(contents, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(tmp_path / "m.npz", "w", compression) as file:
            for member, content in contents.items():
                file.writestr(member, content)
        return ds.load(tmp_path / "m.npz", families=[HalfNormal])

    return load


def edited(name, old, new):
    contents = members(name)
    assert old.encode() in contents["header.json"]
    return contents | {"header.json": contents["header.json"].replace(old.encode(), new.encode())}


def test_a_file_cut_anywhere_is_refused_and_a_changed_byte_never_gives_other_answers(tmp_path):
    whole, path = (FIRST / "histogram.npz").read_bytes(), tmp_path / "m.npz"
    expected = answers(ds.load(FIRST / "histogram.npz"))
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match=r"truncated|not a densitas model"):
            ds.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
        with suppress(ValueError):
            assert answers(ds.load(path)) == expected


def test_foreign_files(tmp_path, load):
    np.savez(tmp_path / "arrays.npz", x=[1.0])
    (tmp_path / "table.csv").write_text("x\n1\n")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="is not a densitas model"):
            ds.load(path)
    with pytest.raises(ValueError, match="is not a densitas model"):
        load({"header.json": "[]"})
    with pytest.raises(ValueError, match="compressed"):
        load(members("kde"), zipfile.ZIP_DEFLATED)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("kde", '"version":1', '"version":999'),
        ("kde", '"kernel-estimate"', '"wavelet-estimate"'),
        ("kde", '"gaussian"', '"logistic"'),
        ("kde", '"rtol"', '"tilt":2,"rtol"'),
        ("kde", '["boundary"', '["shear",1],["boundary"'),
        ("fits", '"Gamma"', '"threads"'),
        ("KernelDensity", '"leaf_size"', '"twig_size"'),
    ],
)
def test_what_a_later_release_added_asks_for_an_upgrade(name, old, new, load):
    with pytest.raises(ValueError, match="Upgrade"):
        load(edited(name, old, new))


def test_an_older_format_goes_through_each_migration(load, monkeypatch):
    monkeypatch.setattr(files, "VERSION", 3)
    steps = {1: lambda tree, _: tree | {"rtol": 0.25}, 2: lambda tree, _: [tree]}
    monkeypatch.setattr(files, "MIGRATIONS", steps)
    assert [density.rtol for density in load(members("kde"))] == [0.25]


def test_every_earlier_format_has_a_migration_and_samples():
    assert set(files.MIGRATIONS) == set(range(1, files.VERSION))
    assert all((SAMPLES / f"format-{n + 1}").is_dir() for n in range(files.VERSION))


def test_an_array_is_never_unpickled_nor_allocated_on_its_own_word(load):
    with pytest.raises(ValueError, match="not a plain type"):
        load(members("kde") | {"0.npy": npy(np.array([{}]))})
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 2)}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), claim)
    with pytest.raises(ValueError, match="claims a shape"):
        load(members("kde") | {"0.npy": stream.getvalue()})


def test_the_other_byte_order_is_read(load):
    contents = members("kde")
    for member in contents.keys() - {"header.json"}:
        array = np.load(io.BytesIO(contents[member]))
        contents[member] = npy(array.astype(array.dtype.newbyteorder()))
    assert answers(load(contents)) == answers(load(members("kde")))


@pytest.mark.parametrize(
    "name",
    [
        "kde",
        "kde-bounded",
        "histogram",
        "neighbor-density",
        "KNeighborsClassifier",
        "predictive-mixture",
    ],
)
def test_every_array_is_checked_before_compiled_code_sees_it(name, load):
    contents = members(name)
    for member in contents.keys() - {"header.json"}:
        array = np.load(io.BytesIO(contents[member]))
        if array.dtype.kind not in "fi":
            continue
        faults = [array[None, None], array.astype(str), np.full_like(array, np.nan, float)]
        faults += [array + 10**9, -1 - array] if array.dtype.kind == "i" else []
        for fault in faults:
            with pytest.raises(ValueError, match="damaged"):
                load(contents | {member: npy(fault)})


@pytest.mark.parametrize(
    ("name", "field"),
    [
        *(("kde", field) for field in ("points", "masses", "counts", "scales", "correlation")),
        ("kde-bounded", "factors"),
        ("kde-profile", "logs"),
        *(("histogram", field) for field in ("cells", "rows", "weights")),
        *(("neighbor-density", field) for field in ("rows", "counts")),
        *(("KNeighborsClassifier", field) for field in ("labels", "votes", "class_ranks")),
        *(("DensityOutlierDetector", field) for field in ("scores", "below", "fills")),
        ("ParametricDensity", "gap"),
    ],
)
def test_arrays_of_unequal_lengths_are_refused(name, field, load):
    contents = members(name)
    after = contents["header.json"].decode().replace('",{', '":{').split(f'"{field}":{{')[-1]
    member = json.loads("{" + after.split("}")[0] + "}")["member"]
    with pytest.raises(ValueError, match="damaged"):
        load(contents | {member: npy(np.load(io.BytesIO(contents[member]))[:-1])})


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError("disk full")

    (path := tmp_path / "m.npz").write_text("old")
    monkeypatch.setattr(archive.npy, "write_array", fill_the_disk)
    with pytest.raises(OSError, match="disk full"):
        model("kde").save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_saving_keeps_a_link_and_the_old_files_permissions(tmp_path):
    (target := tmp_path / "m.npz").touch(0o600)
    (link := tmp_path / "latest.npz").symlink_to(target)
    ds.Poisson(2).save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o600)
    assert ds.load(target).rate == 2
    with pytest.raises(OSError, match="not a regular file"):
        ds.Poisson(2).save(tmp_path)
