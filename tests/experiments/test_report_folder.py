"""A report replaces only an earlier report on the same subjects."""

import pytest

from coldstart_gym import InputError
from coldstart_gym.experiments.cli.out_file import ReportFolder


def write_report(out, subjects, force=False):
    folder = ReportFolder(out, ["report.json", "list.csv"], subjects, force)
    out.mkdir(exist_ok=True)
    (out / "report.json").write_text(str(len(subjects)))
    folder.record()


def test_a_report_is_replaced_by_one_that_covers_its_subjects(tmp_path):
    out = tmp_path / "out"
    write_report(out, ["a"])
    write_report(out, ["a", "b"])
    for subjects in ["a"], ["c"]:
        with pytest.raises(InputError, match=r"report\.json exists.*--force"):
            write_report(out, subjects)
    assert (out / "report.json").read_text() == "2"
    write_report(out, ["c"], force=True)
    write_report(out, ["c"])


def test_a_file_of_the_users_own_is_kept(tmp_path):
    (tmp_path / "list.csv").write_text("mine")
    with pytest.raises(InputError, match=r"list\.csv exists"):
        write_report(tmp_path, ["a"])


def test_a_project_can_be_moved(tmp_path):
    (tmp_path / "old").mkdir()
    write_report(tmp_path / "old/out", [tmp_path / "old/ratings.csv"])
    moved = (tmp_path / "old").rename(tmp_path / "new")
    write_report(moved / "out", [moved / "ratings.csv"])
    with pytest.raises(InputError, match="exists"):
        write_report(moved / "out", [tmp_path / "old/ratings.csv"])
