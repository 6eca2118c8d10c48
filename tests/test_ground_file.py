import json

import numpy as np
import pytest
import trimesh

from lmaik_core.errors import LmaikError
from lmaik_core.formats import ground_file
from lmaik_core.formats.ground_file import FILE_TYPES, MeshGround, read_ground
from lmaik_core.formats.shot_file import files_named_by, read_shot
from lmaik_core.maths.box_grid import BoxGrid

RAMP = "v 0 0 0\nv 2 0 0\nv 2 1 2\nv 0 1 2\nf 1 2 3 4\n"


def shot_with(folder, **fields):
    path = folder / "shot.json"
    path.write_text(json.dumps({"frame_start": 1, "frame_end": 5, **fields}))
    return path


@pytest.mark.parametrize("kind", FILE_TYPES)
def test_the_first_surface_below_is_found_in_every_type_of_file(tmp_path, kind):
    scene = trimesh.Scene()
    for size, place in (((4, 0.2, 4), (0, -0.1, 0)), ((1, 0.1, 1), (1, 0.7, 1))):
        scene.add_geometry(trimesh.creation.box(size), transform=trimesh.transformations.translation_matrix(place))
    scene.export(tmp_path / f"set.{kind}")
    over_table, under_table, on_floor, outside, sunk = (1, 2, 1), (1, 0.5, 1), (0, 0, 0), (3, 1, 0), (0, -1, 0)
    points = np.array([[over_table, under_table, on_floor], [outside, sunk, (np.nan, 0, 0)]])
    ground = read_ground(tmp_path / f"set.{kind}")
    np.testing.assert_allclose(ground.height_at(points), [[0.75, 0, 0], [np.nan] * 3], atol=1e-6)
    np.testing.assert_allclose(ground.normal_at(points), np.tile((0, 1, 0), (2, 3, 1)), atol=1e-6)
    assert ground.height_at(np.zeros((0, 3))).shape == (0,)


def test_no_point_falls_through_a_slope_of_many_faces_wound_either_way():
    random = np.random.default_rng(0)
    corners = np.mgrid[:20, :20].reshape(2, -1).T[:, None, None] + [[(0, 0), (1, 0), (1, 1)], [(0, 0), (0, 1), (1, 1)]]
    x, z = (0.1 * corners.reshape(-1, 3, 2) + 1000).transpose(2, 0, 1)
    ground = MeshGround(np.stack([x, 0.3 * x - 0.4 * z, z], axis=-1))
    level = np.vstack([random.uniform(1000, 1002, (500, 2)), np.column_stack([x.mean(1), z.mean(1)])])
    level = np.vstack([level, np.column_stack([x.ravel(), z.ravel()])])
    points = np.insert(level, 1, 5, axis=1)
    np.testing.assert_allclose(ground.height_at(points), level @ (0.3, -0.4))
    assert abs(ground.normal_at(points) - np.array([-0.3, 1, 0.4]) / 1.25**0.5).max() < 1e-6


def test_the_grid_finds_the_same_boxes_as_trying_them_all():
    random = np.random.default_rng(0)
    lows, points = random.uniform(-50, 50, (3000, 2)), random.uniform(-60, 60, (400, 2))
    highs = lows + 10 ** random.uniform(-4, 2, lows.shape)
    points = np.vstack([points, lows[:50], highs[:50]])
    expected = np.argwhere(((points[:, None] >= lows) & (points[:, None] <= highs)).all(axis=-1))
    assert sorted(np.transpose(BoxGrid(lows, highs).containing(points)).tolist()) == expected.tolist()


def test_a_shot_has_its_ground_route_and_grip_and_reads_a_changed_ground_again(tmp_path):
    (tmp_path / "set.obj").write_bytes(b"mtllib gone.mtl\no Stra\xdfe\n" + RAMP.encode())
    fist = [{"frame": 1, "value": 0}, {"frame": 5, "value": 1}]
    path = shot_with(tmp_path, ground="set.obj", route=[[0, 0, 0], [1, 0, 2]], grip={"left_hand": fist})
    shot = read_shot(path).shot
    assert shot.ground.height_at(np.array([1, 9, 1])) == pytest.approx(0.5)
    assert shot.route.tolist() == [[0, 0, 0], [1, 0, 2]]
    assert shot.grip["left_hand"][::2].tolist() == [0, 0.5, 1]
    assert read_shot(path).shot.ground is shot.ground
    assert files_named_by(path) == [tmp_path / "set.obj"]
    (tmp_path / "set.obj").write_text(RAMP.replace(" 1 2\n", " 3 2\n"))
    assert read_shot(path).shot.ground.height_at(np.array([1, 9, 1])) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("set.fbx", RAMP, "ends in .obj"),
        ("set.obj", "", "empty"),
        ("set.obj", "hello", "no faces"),
        ("set.obj", "v 0 0 0\nv 1 0 0\nv 0 0 1\n", "no faces"),
        ("set.obj", RAMP.replace("3 4", "3 9"), "not a valid OBJ"),
        ("set.obj", RAMP.replace("v 2 0", "v nan 0"), "NaN"),
        ("set.obj", RAMP.replace("1 2\n", "1 0\n"), "Y up"),
        ("set.obj", RAMP + "f 1 2 3\n" * 9, "limit of 10 triangles"),
        ("set.glb", RAMP, "not a valid GLB"),
        ("set.ply", RAMP, "not a valid PLY"),
        ("set.stl", RAMP, "no faces"),
    ],
)
def test_a_bad_ground_gets_one_message_that_names_it(tmp_path, monkeypatch, name, text, message):
    monkeypatch.setattr(ground_file, "MAX_GROUND_TRIANGLES", 10)
    (tmp_path / name).write_text(text)
    with pytest.raises(LmaikError, match=f"{name}: .*{message}"):
        read_shot(shot_with(tmp_path, ground=name))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"route": [[0, 0, 0]]}, "two or more points"),
        ({"route": [[0, 0, 0], [1, 2]]}, r"route\[1\] must be a list of 3"),
        ({"grip": {"left_hand": 2}}, "grip.left_hand must be a number from 0 to 1"),
        ({"grip": {"left_foot": 1}}, "left_hand"),
    ],
)
def test_a_bad_route_or_grip_is_refused(tmp_path, fields, message):
    with pytest.raises(LmaikError, match=message):
        read_shot(shot_with(tmp_path, **fields))
