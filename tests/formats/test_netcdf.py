"""netCDF-4 files give the values that netCDF4 gives, with NaN where it masks."""

import os
from unittest import mock

import numpy as np
import pytest

import safeio
from safeio import HDF5Source
from support.hdf5 import assert_holds, numbers

with mock.patch.dict(os.environ):  # It would have h5py write with its own filter plugins.
    netCDF4 = pytest.importorskip("netCDF4")

CASES = {
    "scaled": ("i2", {"scale_factor": 0.01, "add_offset": 280.0}),
    "scaled in float32": ("i2", {"scale_factor": np.float32(0.1), "_FillValue": 3}),
    "only an offset": ("u1", {"add_offset": np.float32(-2)}),
    "wide": ("i4", {"scale_factor": np.float32(0.3)}),
    "filled": ("f4", {"_FillValue": 1e20}),
    "filled by default": ("f4", {}),
    "integers": ("i8", {"_FillValue": -1}),
    "several missing": ("f8", {"missing_value": [2.0, -4.0], "_FillValue": 3}),
    "range": ("i2", {"scale_factor": 2.0, "valid_range": np.int16([-3, 4])}),
    "unsigned": ("i1", {"_Unsigned": "true", "_FillValue": -2, "scale_factor": np.float32(0.5)}),
}


def write_variable(path, dtype, marks, **options):
    """Returns its values as they are stored, and as netCDF4 gives them."""
    marks = dict(marks)
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", None), file.createDimension("place", 6)
        fill = marks.pop("_FillValue", None)
        x = file.createVariable("x", dtype, ("time", "place"), fill_value=fill, **options)
        x.setncatts(marks)
        x.set_auto_maskandscale(False)
        x[:, :5] = (numbers((20, 5), "i2", most=12) - 6).astype(dtype)
    with netCDF4.Dataset(path) as file:
        values = file["x"][:]
        file.set_auto_maskandscale(False)
        stored = file["x"][:]
    return stored, values


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}], ids=str)
@pytest.mark.parametrize("case", CASES)
def test_packed_and_masked(tmp_path, case, options):
    stored, values = write_variable(tmp_path / "a.nc", *CASES[case], **options)
    if values.dtype.kind != "f":
        values = values.astype("f8")
    assert_holds(HDF5Source(tmp_path / "a.nc"), values.filled(np.nan))
    assert_holds(HDF5Source(tmp_path / "a.nc", unpack=False), stored)


def test_integers_stay_integers(tmp_path):
    _, values = write_variable(tmp_path / "a.nc", "i2", {"_Unsigned": "true"})
    assert_holds(HDF5Source(tmp_path / "a.nc"), values.data)


def test_each_file_has_its_own_scale(tmp_path):
    parts = [
        write_variable(tmp_path / f"{i}.nc", "i2", {"scale_factor": 0.5 + i})[1] for i in range(3)
    ]
    assert_holds(HDF5Source(tmp_path), np.ma.concatenate(parts).filled(np.nan))


def test_of_the_dimensions_only_the_samples_own_coordinate_is_a_field(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name in "time", "lat", "edge":
            file.createDimension(name, 2)
        for name in "time", "lat":
            file.createVariable(name, "f4", (name,))[:] = [1, 2]
        file["lat"].bounds = "lat_edges"
        file.createVariable("lat_edges", "f4", ("lat", "edge"))[:] = 0
        file.createVariable("air", "f4", ("time", "lat"))[:] = 3
        file.createVariable("station", str, ("time",))[:] = np.array(["a", "é"], object)
    assert HDF5Source(tmp_path / "a.nc").fields == ("air", "time")
    assert tuple(HDF5Source(tmp_path / "a.nc", ["lat", "station"])[1]) == (2, "é")


@pytest.mark.parametrize("kind", ["CLASSIC", "64BIT_OFFSET", "64BIT_DATA"])
def test_the_classic_format_is_named(tmp_path, kind):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=f"NETCDF3_{kind}") as file:
        file.createDimension("time", 3)
    with pytest.raises(safeio.FormatError, match=r"(?s)netCDF in the classic format.*nccopy"):
        HDF5Source(tmp_path / "a.nc")
