"""Writes the Parquet files that the reader's tests open.

From the repository's root: python benches/reference/formats.py
"""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

FIXTURES = "crates/io/tests/fixtures"

people = pa.table(
    {"age": [31, 45, 58], "dose": [1.5, None, -0.25], "city": ["Zürich", "Bern", "Bern"]}
)
for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]:
    pq.write_table(people, f"{FIXTURES}/people-{codec}.parquet", compression=codec)

noon = datetime.datetime(1970, 1, 3, 12, tzinfo=datetime.UTC)
types = pa.table(
    {
        "dose": pa.DictionaryArray.from_arrays([2, 0, 1], ["low", "mid", "high"]),
        "site": ["b", "NA", "007"],
        "ok": [True, None, False],
        "id": pa.array([2**63 + 1, 2**63 + 2, 1], pa.uint64()),
        "cost": pa.array([Decimal("-1.25"), None, Decimal(300)], pa.decimal128(20, 2)),
        "half": pa.array([0.5, -2, None], pa.float16()),
        "day": [noon.date(), None, None],
        "time": pa.array([noon, None, None], pa.timestamp("ns", "UTC")),
        "bp": [{"high": 120}, None, {"high": None}],
        "drugs": [[1, 2], [], None],
        "__index_level_0__": [7, 8, 9],
    }
)
pq.write_table(
    types,
    f"{FIXTURES}/types.parquet",
    row_group_size=2,
    data_page_version="2.0",
    write_statistics=False,
)
