import numpy as np
import pytest
from PIL import Image

from camt.errors import UserError
from camt.vision.folder import PictureFolder
from camt.vision.pictures import open_picture


@pytest.mark.parametrize(
    ("picture", "colour"),
    [
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), (255, 255, 255)),
        (Image.new("L", (4, 4), 100), (100, 100, 100)),
        (Image.fromarray(np.full((4, 4), 100 * 256, np.uint16)), (100, 100, 100)),
    ],
)
def test_other_modes_look_as_they_do_in_a_viewer(tmp_path, picture, colour):
    picture.save(tmp_path / "a.png")
    assert open_picture(tmp_path / "a.png").getpixel((0, 0)) == colour


def test_a_picture_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "a.jpg", exif=exif)
    assert open_picture(tmp_path / "a.jpg").size == (4, 8)


def test_a_damaged_or_changed_picture_is_named(tmp_path):
    path = tmp_path / "a.jpg"
    Image.effect_noise((64, 64), 50).save(path)
    with pytest.raises(UserError, match=r"a\.jpg changed during the run"):
        open_picture(path, "the hash that the corpus recorded")
    for damaged in (path.read_bytes()[:-300], b"<html>"):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match=r"a\.jpg"):
            open_picture(path)


def test_a_name_cannot_lead_out_of_the_folder(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "private.jpg").touch()
    folder = PictureFolder(tmp_path / "photos")
    assert [folder.find(name) for name in ("../private.jpg", str(tmp_path / "private.jpg"))] == [None, None]


def test_two_pictures_of_one_name_are_not_guessed_between(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.jpg").write_text(name)
    folder = PictureFolder(tmp_path)
    assert folder.find("b/1.jpg") == str(tmp_path / "b/1.jpg")
    assert folder.find("c/1.jpg") is None
    with pytest.raises(UserError, match="could be"):
        folder.find("1.jpg")


def test_a_link_that_leads_nowhere_is_a_missing_picture(tmp_path):
    (tmp_path / "1.jpg").symlink_to(tmp_path / "gone")
    assert PictureFolder(tmp_path).find("1.jpg") is None
