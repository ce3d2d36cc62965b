"""Every way of saving a table gives the PDFs of the clean one, or a message that names the cause."""

import gzip
import os
import pickle
import re

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from catalogue_helpers import ERRORS, MAGS, assert_same, summaries, with_format
from pyarrow import parquet

from synthz_stages import SynthZError
from synthz_stages.io.formats import text, text_rows
from synthz_stages.io.tables import open_table

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")


@pytest.fixture
def table(dc2):
    table = dc2[["id", *MAGS, *ERRORS]][:60].round(4).astype(dict.fromkeys(MAGS + ERRORS, float)).round(4)
    table.loc[[0, 7], [MAGS[1], ERRORS[1]]] = np.nan
    return table


def _astropy(table):
    return Table({name: MaskedColumn(c.fillna(17.0), mask=c.isna()) if c.hasnans else c for name, c in table.items()})


def _hdf5_columns(table, path):
    with h5py.File(path, "w") as file:
        file.create_group("survey/photometry").update({**dict(table.items()), "wavelengths": np.arange(6)})


def _ascii_fits(table, path):
    columns = [fits.Column(name, "I12" if name == "id" else "F12.4", array=c.fillna(-99)) for name, c in table.items()]
    fits.TableHDU.from_columns(columns).writeto(path)


BINARY = {
    "a.parquet": lambda table, path: table.to_parquet(path, row_group_size=13),
    "indexed.pq": lambda table, path: table.set_index("id").to_parquet(path),
    "no_suffix": lambda table, path: table.to_parquet(path),
    "columns.hdf5": _hdf5_columns,
    "astropy.h5": lambda table, path: _astropy(table).write(path, path="data", serialize_meta=True),
    "pandas.h5": lambda table, path: table.set_index("id").to_hdf(path, key="galaxies"),
    "pandas_table.h5": lambda table, path: table.to_hdf(path, key="galaxies", format="table"),
    "a.fits": lambda table, path: _astropy(table).write(path),
    "a.fits.gz": lambda table, path: _astropy(table).write(path),
    "ascii.fits": _ascii_fits,
    "a.ecsv": lambda table, path: _astropy(table).write(path),
    "a.vot": lambda table, path: _astropy(table).write(path, format="votable"),
    "binary.xml": lambda table, path: _astropy(table).write(path, format="votable", tabledata_format="binary2"),
    "a.tbl": lambda table, path: _astropy(table).write(path, format="ipac"),
    "a.csv.gz": lambda table, path: path.write_bytes(gzip.compress(table.to_csv(index=False).encode())),
}


def _csv(table, **settings):
    return table.to_csv(index=False, **settings)


def _spaced(table, **settings):
    return table.to_string(index=False, na_rep="nan", **settings) + "\n"


def _numbered(table):
    return "".join(f"# {i:3} {name}  What it is\n" for i, name in enumerate(table, 1)) + _spaced(table, header=False)


TEXT = {
    "plain": _csv,
    "pandas index": lambda table: table.to_csv(),
    "semicolons and decimal commas": lambda table: _csv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: _csv(table, decimal=","),
    "tabs": lambda table: _csv(table, sep="\t"),
    "bars": lambda table: _csv(table, sep="|"),
    "spaces after commas": lambda table: _csv(table).replace(",", ", "),
    "byte-order mark and CRLF": lambda table: "\ufeff" + _csv(table, lineterminator="\r\n"),
    "all quoted": lambda table: _csv(table, quoting=1),
    "title": lambda table: "Deep field, release 2\nMade in 2024\n\n" + _csv(table),
    "SkyServer": lambda table: "#Table1\n" + _csv(table, na_rep="null"),
    "blank rows": lambda table: _csv(table).replace("\n", "\n\n,,,\n"),
    "upper case": lambda table: _csv(table.rename(columns=str.upper)),
    "reversed": lambda table: _csv(table[table.columns[::-1]]),
    "units row": lambda table: _csv(table).replace("\n", "\n" + ",mag" * 12 + "\n", 1),
    "units in names": lambda table: _csv(table.rename(columns={name: f"{name} [mag]" for name in MAGS})),
    "two files joined": lambda table: _csv(table[:30]) + _csv(table[30:]),
    "two from Excel joined": lambda table: "\ufeff" + _csv(table[:30]) + "\ufeff" + _csv(table[30:]),
    "joined, one quoted": lambda table: _csv(table[:30], quoting=2) + _csv(table[30:].rename(columns=str.upper)),
    "joined, with commented headers": lambda table: f"# {_spaced(table[:30])}# mag_u is low\n#{_spaced(table[30:])}",
    "quoted notes in white space": lambda table: _csv(table.assign(note='a 2" aperture'), sep=" ", na_rep="nan"),
    "notes over two lines": lambda table: _csv(table.assign(note='a 2" aperture,\n# blended')),
    "white space": _spaced,
    "commented header": lambda table: "# Photometry of the field\n#" + _spaced(table) + "# the end\n",
    "Source Extractor": _numbered,
    "two from Source Extractor": lambda table: _numbered(table[:30]) + _numbered(table[30:]),
    "page breaks": lambda table: _csv(table, sep=" ", na_rep="nan").replace("\n", "\n\f\n\N{EM SPACE}\n", 9),
    "Fortran exponents": lambda table: re.sub(r"(\d)e", r"\1D", _csv(table, float_format="%.7e", na_rep="--")),
}


@pytest.mark.parametrize("name", BINARY)
def test_a_format_gives_the_clean_result(model, table, tmp_path, name):
    BINARY[name](table, tmp_path / name)
    assert_same(summaries(model, tmp_path / name, chunk_size=17), summaries(model, table))
    ids = [chunk["id"] for chunk in open_table(tmp_path / name).read(["id"], 9, 11, 43)]
    assert np.concatenate(ids).tolist() == table["id"][11:43].tolist()


@pytest.mark.parametrize("name", TEXT)
def test_text_gives_the_clean_result(model, table, tmp_path, name, monkeypatch):
    monkeypatch.setattr(text_rows, "_BLOCK_CHARACTERS", 1500)
    (tmp_path / "a.txt").write_text(TEXT[name](table), encoding="utf-8", newline="")
    assert_same(summaries(model, tmp_path / "a.txt", chunk_size=17), summaries(model, table))


@pytest.mark.parametrize("convert", [_astropy, pa.table, pd.DataFrame.convert_dtypes, pd.DataFrame.to_records, dict])
def test_a_table_in_memory_gives_the_clean_result_and_is_not_changed(model, table, convert):
    before = table.copy()
    assert_same(summaries(model, convert(table)), summaries(model, before))
    assert table.equals(before)


@pytest.mark.parametrize("name", ["v.fits", "v.parquet"])
def test_vector_columns(model, table, tmp_path, name):
    columns = {"id": table["id"].to_numpy(), "MAG": table[MAGS].to_numpy(), "ERR": table[ERRORS].to_numpy()}
    if name.endswith("fits"):
        Table(columns).write(tmp_path / name)
    else:
        parquet.write_table(pa.table({key: list(values) for key, values in columns.items()}), tmp_path / name)

    def element(first):
        return lambda band: {
            key: f"{name}[{first + MAGS.index(band.value)}]" for key, name in (("value", "mag"), ("error", "err"))
        }

    assert_same(
        summaries(model, tmp_path / name, survey=with_format(model.survey, element(0))), summaries(model, table)
    )
    with pytest.raises(SynthZError, match=r"no MAG\[6\].*holds 6 values"):
        summaries(model, tmp_path / name, survey=with_format(model.survey, element(1)))


def test_fits_scaling_and_nulls(tmp_path):
    hdu = fits.BinTableHDU.from_columns(
        [
            fits.Column("mag", "I", null=-1, array=np.array([2100, -1], np.int16)),
            fits.Column("big", "K", bzero=2**63, array=np.array([2**64 - 1, 5], np.uint64)),
            fits.Column("spectrum", "PE()", array=[np.ones(3), np.ones(1)]),
        ]
    )
    hdu.writeto(tmp_path / "a.fits")
    fits.setval(tmp_path / "a.fits", "TSCAL1", value=0.01, ext=1)
    head = open_table(tmp_path / "a.fits").head(["mag", "big"], 5)
    assert (head["mag"].tolist(), head["big"].tolist()) == ([21.0, None], [2**64 - 1, 5])


@pytest.mark.parametrize(
    "ids",
    [
        [2**63 - 1, 3, -4],
        [1, 2, 2**64 - 1],
        ["007", "7", "08"],
        ["J1", "J10", "Zwicky é"],
        ["1", "2", "3b"],
        ["=1+1", "NA", "b"],
    ],
)
def test_ids_in_text_come_back_exactly(model, table, tmp_path, ids, monkeypatch):
    monkeypatch.setattr(text, "_HEAD_LINES", 3)  # so that the last id is a surprise
    table[1:4].assign(id=np.array(ids, dtype=object)).to_csv(tmp_path / "a.csv", index=False)
    assert summaries(model, tmp_path / "a.csv", chunk_size=1)["id"].tolist() == ids


@pytest.mark.parametrize("format", ["fixed", "table"])
def test_pandas_hdf5_is_read_without_running_its_pickles(model, table, tmp_path, format):
    table["id"] = [f"J{number}" for number in range(60)]
    table.to_hdf(path := tmp_path / "a.h5", key="df", format=format)
    assert_same(summaries(model, path, chunk_size=25), summaries(model, table))
    with h5py.File(path, "r+") as file:
        if format == "table":
            file["df"].attrs["info"] = np.bytes_(pickle.dumps(len, 0))
        else:
            text_block = next(item for item in file["df"].values() if item.dtype.kind == "O")
            text_block[0] = np.frombuffer(pickle.dumps(len), np.uint8)
    with pytest.raises(SynthZError, match="holds a pickled"):
        summaries(model, path)


def test_rows_are_numbered_without_ids(model, table):
    survey = with_format(model.survey, id=None)
    assert summaries(model, table.drop(columns="id"), survey=survey, chunk_size=7)["id"].tolist() == list(range(60))


@pytest.mark.parametrize("name", ["a.parquet", "columns.hdf5", "a.fits", "a.fits.gz", "a.vot", "a.csv.gz"])
@pytest.mark.parametrize("share", [0, 0.1, 0.7])
def test_a_truncated_file_is_refused(synthz, model_path, table, tmp_path, name, share):
    BINARY[name](table, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    status, _, error = synthz("estimate", model_path, path, "-o", tmp_path / "pz.hdf5")
    assert status == 1 and name in error and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-30], "does not fit the others, or is cut short"),
        (lambda text: text.replace("id,", "", 1), "has 12 names .* rows have 13 values"),
        (lambda text: text.replace(ERRORS[0], MAGS[0]), "could be any"),
        (lambda text: text + "1" + ",bright" * 12, "should hold numbers.*bright"),
        (lambda text: text + '1,"2' + ",2" * 11, "never closed"),
        (lambda text: text * 60 + "\0" * 9 + text.splitlines()[-1], "NUL bytes"),
        (lambda text: "Dear all\n", "is no table"),
    ],
)
def test_ambiguous_text_is_refused_with_the_cause(model, table, tmp_path, spoil, message):
    (tmp_path / "a.csv").write_text(spoil(_csv(table)))
    with pytest.raises(SynthZError, match=message):
        summaries(model, tmp_path / "a.csv")


@pytest.mark.parametrize("write", [lambda table: "#" + _csv(table), lambda table: "# " + _spaced(table), _numbered])
def test_joined_files_whose_columns_differ_are_refused(model, table, tmp_path, write):
    swapped = table.rename(columns={MAGS[3]: MAGS[4], MAGS[4]: MAGS[3]})
    (tmp_path / "a.txt").write_text(write(table[:30]) + write(swapped[30:]))
    with pytest.raises(SynthZError, match="a later header gives other columns"):
        summaries(model, tmp_path / "a.txt")


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("marked", [[20], [20, 21], [20, 40]])
def test_stray_quotation_marks_swallow_no_rows(model, table, tmp_path, separator, marked):
    noted = table.assign(note=np.where(np.isin(np.arange(len(table)), marked), "DITTO", "ok"))
    (tmp_path / "a.txt").write_text(_csv(noted, sep=separator, na_rep="nan").replace("DITTO", '"'))
    with pytest.raises(SynthZError, match="never closed"):
        summaries(model, tmp_path / "a.txt")


def test_a_pipe_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(SynthZError, match="Save it to a file"):
        open_table(tmp_path / "pipe")


def test_other_encodings_are_named(table, tmp_path):
    (tmp_path / "a.csv").write_text(_csv(table), encoding="utf-16")
    with pytest.raises(SynthZError, match="Save it as UTF-8"):
        open_table(tmp_path / "a.csv")


def test_one_of_several_tables_must_be_named(model, table, tmp_path):
    hdus = [
        fits.BinTableHDU(_astropy(part).filled(np.nan), name=name)
        for name, part in (("N", table[:9]), ("S", table[9:]))
    ]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(path := tmp_path / "two.fits")
    with pytest.raises(SynthZError, match=r"several tables \(N, S\)"):
        open_table(path)
    assert_same(summaries(model, f"{path}#s"), summaries(model, table[9:]))
    with pytest.raises(SynthZError, match="has no table 'x'"):
        open_table(f"{BINARY['a.fits'](table, tmp_path / 'one.fits') or tmp_path / 'one.fits'}#x")


def test_a_folder_of_mixed_files_is_one_table(model, table, tmp_path):
    table[:20].to_parquet(tmp_path / "tile_2.parquet")
    table[:0].to_parquet(tmp_path / "tile_3.parquet")
    _astropy(table[20:]).write(tmp_path / "tile_10.fits")
    assert_same(summaries(model, tmp_path), summaries(model, table))
