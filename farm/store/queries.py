"""SQL over a store's files."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
from duckdb.func import PythonUDFType

from farm.experiment.cell import Cell
from farm.store.files import Files
from farm.store.reading import programs_as_text
from gpcore.errors import InputError


def run_query(
    files: Files,
    paths: Mapping[str, list[str]],
    absent: Mapping[str, InputError],
    cells: Sequence[Cell],
    query: str,
    parameters: Sequence[Any],
) -> pa.Table:
    """Run a query in which each name in `paths` is a table of those files.

    `absent` says why the store lacks other tables that the query may name.
    """
    by_problem = {cell.problem: cell for cell in cells}

    def program_text(problems: pa.ChunkedArray, programs: pa.ChunkedArray) -> pa.Array:
        groups = [
            (label, pc.indices_nonzero(pc.equal(problems, label))) for label in problems.unique()
        ]
        texts = [
            programs_as_text(by_problem[label.as_py()].language, programs.take(rows))
            for label, rows in groups
        ]
        return pa.concat_arrays(texts).take(
            pc.sort_indices(pa.concat_arrays([rows for _, rows in groups]))
        )

    # PyArrow reads the files, S3 included, so DuckDB never has an extension to download.
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        for name, found in paths.items():
            located = [f"{files.root}/{path}" for path in found]
            database.register(
                name,
                pyarrow.dataset.dataset(located, format="parquet", filesystem=files.filesystem),
            )
        database.create_function(
            "program_text", program_text, ["VARCHAR", "BLOB"], "VARCHAR", type=PythonUDFType.ARROW
        )
        try:
            rows = database.sql(query, params=list(parameters))
            if rows is None:
                raise InputError("the query returns no rows; a store can only be read")
            return rows.to_arrow_table()
        except duckdb.Error as error:
            causes = (why for name, why in absent.items() if f"with name {name} " in str(error))
            raise next(causes, InputError(str(error))) from None
