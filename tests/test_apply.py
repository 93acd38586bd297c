"""`sarbench apply`, on files that the tests write and on the real data."""

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.io import savemat
from support import refused, sarbench, succeeded

from sarbench.errors import UserError
from sarbench.expectation import WrongError
from sarbench.workload import Trial
from sarbench.workloads import PROBLEMS, picture, read_trial, real_trials
from sarbench.workloads.sar import collection, compress, scenes


def saved(folder, *arrays):
    paths = [folder / f"input {index} é.npy" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    return paths


def flags(parameters):
    for name, value in parameters.items():
        yield from (f"--{name.replace('_', '-')}", *np.atleast_1d(value))


def brightest(image, spacing):
    row, column = np.unravel_index(np.abs(image).argmax(), image.shape)
    return (column - image.shape[1] // 2) * spacing, (row - image.shape[0] // 2) * spacing


@pytest.mark.parametrize("name", [name for name in PROBLEMS if name != "image"])
def test_each_problem_gives_its_reference(tmp_path, name):
    problem = PROBLEMS[name]
    trial = next(problem.awkward(np.random.default_rng(0)))
    files = saved(tmp_path, *trial.inputs)
    succeeded(
        sarbench(
            "apply",
            name,
            *files,
            *flags(trial.parameters),
            "--with",
            "numpy",
            "--out",
            tmp_path / "out.npy",
        )
    )
    output = np.load(tmp_path / "out.npy")
    ser_db = problem.expect(*trial.inputs, **trial.parameters).check(output)
    assert ser_db is None or ser_db >= 80
    assert np.isfinite(picture(name, trial, output).values).all()


def test_a_target_in_a_mat_file_lands_in_place(tmp_path):
    antenna, ranges = collection.track(64)
    frequency = collection.frequencies(64, 512, 0.04, collection.X_BAND)
    history = collection.point_returns(np.array([2.0, -1.0, 0]), antenna, ranges, frequency)
    savemat(
        tmp_path / "a.mat",
        {"data": {"fp": history.T, "freq": frequency, **dict(zip("xyz", antenna.T, strict=True))}},
    )
    for name in "image.npy", "image.png":
        succeeded(
            sarbench(
                "apply",
                "image",
                tmp_path / "a.mat",
                "--shape",
                40,
                60,
                "--spacing",
                0.1,
                "--out",
                tmp_path / name,
            )
        )
    assert brightest(np.load(tmp_path / "image.npy"), 0.1) == pytest.approx((2, -1))
    assert imread(tmp_path / "image.png").std() > 0


def test_a_picture_shows_a_pixel_where_it_lies_on_the_ground():
    image = np.zeros((4, 6), np.complex64)
    image[3, 1] = 1  # x = -4 m, y = 2 m
    shown = picture("image", Trial("t", (), {"spacing": 2.0}), image)
    assert shown.extent == (-7, 5, -5, 3)
    assert shown.values[0, 1] == 0


def test_byte_order_precision_and_memory_order_change_nothing(tmp_path):
    slc = scenes.slc(np.random.default_rng(0), (9, 14))
    (odd,) = saved(tmp_path, np.asfortranarray(slc.astype(">c16")))
    (read,) = read_trial("multilook", [odd], {}).inputs
    assert read.dtype == np.complex64
    assert read.tobytes() == slc.tobytes()


ONES = np.ones((8, 8), np.complex64)


@pytest.mark.parametrize(
    ("problem", "arrays", "options", "complaint"),
    [
        ("coherence", [ONES, ONES[1:]], [], "differ in shape"),
        ("coherence", [ONES], [], "got 1 file"),
        ("coherence", [ONES, ONES], ["--window", 4, 5], "must be odd"),
        ("coherence", [ONES, ONES.real], [], "complex numbers are needed"),
        ("calibrate", [ONES * np.nan], [], "holds NaN"),
        ("calibrate", [ONES, np.ones(7)], [], "as many gains"),
        ("multilook", [ONES], ["--looks", 9, 1], "smaller than one block"),
        ("multilook", [ONES], ["--window", 3, 3], "does not take --window"),
        ("despeckle", [-ONES.real], [], "not dB"),
        ("image", [ONES], [], "needs --shape and --spacing"),
        ("image", [ONES], ["--shape", 8, 8, "--spacing", 1], "not a readable MAT"),
    ],
)
def test_bad_input_is_refused_and_the_old_output_stays(
    tmp_path, problem, arrays, options, complaint
):
    out = tmp_path / "out.npy"
    out.write_text("earlier work")
    assert complaint in refused(
        sarbench("apply", problem, *saved(tmp_path, *arrays), *options, "--out", out)
    )
    assert out.read_text() == "earlier work"


def test_an_input_is_never_the_output(tmp_path):
    (path,) = saved(tmp_path, ONES)
    assert "one of the inputs" in refused(sarbench("apply", "multilook", path, "--out", path))


def test_a_truncated_file_is_refused(tmp_path):
    (path,) = saved(tmp_path, ONES)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(UserError, match="cannot be read"):
        read_trial("multilook", [path], {})


def test_gotcha_gives_the_known_answers(tmp_path, data):
    files = sorted(data.glob("gotcha/*.mat"))
    succeeded(
        sarbench(
            "apply",
            "image",
            *files,
            "--shape",
            512,
            512,
            "--spacing",
            0.2,
            "--out",
            tmp_path / "x.npy",
        )
    )
    power = np.abs(np.load(tmp_path / "x.npy")).astype(float) ** 2
    assert brightest(power, 0.2) == pytest.approx((-15.6, 21.6))
    y, x = (np.indices(power.shape) - 256) * 0.2
    rest = np.where(np.hypot(x + 15.6, y - 21.6) > 2, power, 0)
    assert brightest(rest, 0.2) == pytest.approx((-27.8, 38.8))
    assert 10 * np.log10(rest.max() / power.max()) == pytest.approx(-5.9, abs=0.05)
    share = power / power.sum()
    assert -(share * np.log(share)).sum() == pytest.approx(9.043, abs=0.001)


def test_float32_geometry_fails_on_gotcha(data):
    trial = dict(real_trials(data))["backproject"]
    profiles, antenna, ranges = trial.inputs
    rounded = antenna.astype(np.float32).astype(float), ranges.astype(np.float32).astype(float)
    image = PROBLEMS["backproject"].expect(profiles, *rounded, **trial.parameters).reference
    with pytest.raises(WrongError):
        PROBLEMS["backproject"].expect(*trial.inputs, **trial.parameters).check(
            image.astype(np.complex64)
        )
    assert profiles.shape == (469, compress.default_bins(424))


def test_sentinel1_gives_the_known_coherence(tmp_path, data):
    files = sorted(data.glob("sentinel1/*.npy")) or sorted(data.glob("sentinel1/*.slc"))
    succeeded(sarbench("apply", "coherence", *files, "--window", 5, 5, "--out", tmp_path / "x.npy"))
    assert np.load(tmp_path / "x.npy")[2:-2, 2:-2].mean() == pytest.approx(0.7552, abs=5e-5)
