"""A store's rows: numbered Parquet files, each of which is there whole or not at all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from procgen_lab.checks.check import DOES_NOT_APPLY
from procgen_lab.core.canvas import STATUSES
from procgen_lab.core.seeds import Seeds
from procgen_lab.formats.disk import write_files
from procgen_lab.retry import REJECTION
from procgen_lab.studies.running.rows import Rows
from procgen_lab.studies.running.table import Layout, Positions, Table
from procgen_lab.studies.store.manifest import StoreError

REJECTED = "_rejected"  # a folder, with a file of the same name for each file of rows
_TEXT = pa.dictionary(pa.int32(), pa.string())


def list_parts(folder: Path) -> dict[int, Path]:
    matches = ((re.fullmatch(r"rows-(\d+)\.parquet", path.name), path) for path in folder.glob("rows-*.parquet"))
    return dict(sorted((int(match[1]), path) for match, path in matches if match))


def write_whole(path: Path, data: bytes) -> None:
    """The file gets its name only once all of it is on the disk."""
    try:
        write_files({path: data})
    except OSError as error:
        way_out = "The rows already stored are safe; put that right and run the study again to resume it"
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}. {way_out}") from None


def write_part(folder: Path, number: int, table: Table) -> None:
    name = f"rows-{number:06}.parquet"
    if table.layout.retries:  # first, because they count only once the rows are there
        write_whole(folder / REJECTED / name, _as_parquet(table.rejected()))
    write_whole(folder / name, _as_parquet(table.frame()))


def _as_parquet(frame: pd.DataFrame) -> bytes:
    """Categories get one type whatever their number, so that all the files can be read as one table."""
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    fields = [field.with_type(_TEXT) if pa.types.is_dictionary(field.type) else field for field in table.schema]
    repetitive = [name for name in frame.columns if "seed" not in name and name != "fingerprint"]
    sink = pa.BufferOutputStream()
    table = table.cast(pa.schema(fields, table.schema.metadata))
    pq.write_table(table, sink, compression="zstd", use_dictionary=repetitive, write_page_checksum=True)
    return sink.getvalue().to_pybytes()


def read_by_recipe(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            frame = file.read(use_threads=False, columns=["recipe", *columns]).to_pandas()[["recipe", *columns]]
    except (KeyError, OSError, pa.ArrowException) as error:
        way_out = f"delete {path.name} and run the study again to make its rows anew"
        raise StoreError(f"cannot read {path} ({error}); {way_out}") from None
    for name, rows in frame.groupby("recipe", observed=True, sort=False):
        yield str(name), rows


def read_rows(path: Path, layout: Layout) -> Iterator[tuple[str, Rows]]:
    """What `write_part` was given."""
    columns, logs = ["seed", "status", "fingerprint", "message", *layout.checks, *layout.metrics], {}
    if layout.retries:
        columns += ["attempts", "accepted_seed"]
        logs = dict(read_by_recipe(path.parent / REJECTED / path.name, ["seed", "attempt", "tried_seed", "reasons"]))
    for name, frame in read_by_recipe(path, columns):
        seeds, said = frame["seed"].to_numpy(), np.flatnonzero(frame["message"].notna())
        rows = Rows(
            seeds,
            frame["status"].cat.set_categories(STATUSES).cat.codes.to_numpy().astype(np.int8),
            np.array([frame[check].to_numpy(np.int8, na_value=DOES_NOT_APPLY) for check in layout.checks]),
            np.array([frame[metric].to_numpy() for metric in layout.metrics]),
            frame["fingerprint"].to_numpy(),
            frame["attempts"].to_numpy() if layout.retries else np.ones(len(seeds), np.int32),
            frame["accepted_seed"].to_numpy(np.int64, na_value=0) if layout.retries else seeds,
            messages=dict(zip(said.tolist(), frame["message"].iloc[said], strict=True)),
        )
        if (log := logs.get(name)) is not None:
            fields = Wanted(seeds).positions(log["seed"].to_numpy()), log["attempt"], log["tried_seed"], log["reasons"]
            rows.rejections = np.rec.fromarrays(fields, REJECTION).view(np.ndarray)
        yield name, rows


class Wanted:
    """The seeds that a study asks of a recipe."""

    def __init__(self, seeds: range | Seeds) -> None:
        self.seeds, self._index = seeds, pd.Index(seeds)  # a range takes no memory as an index either

    def positions(self, seeds: Seeds) -> Positions:
        """Where each of these is among the wanted seeds, or -1."""
        return self._index.get_indexer(pd.Index(seeds))


def load(parts: Sequence[Path], layout: Layout, counts: Mapping[str, int], wanted: Mapping[str, Wanted]) -> Table:
    """The stored rows of the recipes in `counts`: those of the wanted seeds, or else all, in the order written."""
    table = Table(layout, counts)
    for path in parts:
        for name, rows in read_rows(path, layout):
            if name in counts:
                table.add(name, rows, wanted[name].positions(rows.seeds) if wanted else None)
    return table
