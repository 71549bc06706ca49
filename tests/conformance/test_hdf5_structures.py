"""Files with so much in them that HDF5 uses its deepest structures, each under a checksum."""

import h5py
import numpy as np
from numpy.testing import assert_allclose

from support.cli import predict, report, trueshape
from support.models import Layers


def test_paged_chunk_indexes_and_nested_heaps(tmp_path):
    web = Layers([50]).dense("y", 50, 50).save(tmp_path / "web")
    plain, deep = tmp_path / "plain.h5", tmp_path / "deep.h5"
    trueshape("convert", web, "-o", plain)
    with h5py.File(plain) as source, h5py.File(deep, "w", libver="latest") as target:

        def copy(name, item):
            if isinstance(item, h5py.Dataset):
                target.create_dataset(name, data=item, chunks=(1,) * item.ndim, fletcher32=True)
            else:
                target.require_group(name).attrs.update(item.attrs)

        target.attrs.update(source.attrs)
        source.visititems(copy)
        for i in range(3000):
            target.attrs[f"padding {i}"] = np.zeros(100, "int32")
    x = [np.ones((1, 50), "float32")]
    assert_allclose(predict(deep, x, tmp_path)["y"], predict(web, x, tmp_path)["y"], rtol=1e-6)

    intact = deep.read_bytes()
    # The last table of the heap is a nested one. The kernel's index has pages of 1,024 entries.
    for place in (intact.rindex(b"FHIB") + 4, intact.rindex(b"FADB") + 30_000):
        deep.write_bytes(intact[:place] + bytes([intact[place] ^ 1]) + intact[place + 1 :])
        assert "checksum" in report("check", deep, status=1)["findings"][0]["message"]
