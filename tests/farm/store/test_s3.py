"""Every command that takes a store, against moto's S3 server on loopback."""

import logging
import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

import gpfarm
from farm.store.files import Files
from tests.farm.helpers import ROOT, cli, rows
from tests.farm.traps import Traps
from tests.in_process import gpfarm_command

EXAMPLE = ROOT / "examples/table_regression"
SMALL = ["--set", "population=20", "--set", "generations=3", "--set", "seeds=1"]


@pytest.fixture(scope="module")
def bucket():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        # A worker may come back to this module, and a URI's connection is kept for the process.
        name = f"bucket-{uuid.uuid4().hex}"
        boto3.client("s3").create_bucket(Bucket=name)
        yield f"s3://{name}"
    server.stop()


@pytest.fixture(scope="module")
def twins(bucket, tmp_path_factory):
    """One experiment with its pass, on S3 and in a folder."""
    places = f"{bucket}/my results/", tmp_path_factory.mktemp("local")
    for out in places:
        options = [*SMALL, "--set", "schemata.min_support=0.1", "--workers", 0, "--no-report"]
        result = gpfarm_command("run", EXAMPLE / "experiment.toml", "--out", out, *options)
        assert result.status == 0, result.errors
    return places


def test_the_rows_are_those_of_a_local_store(twins):
    remote, local = twins
    assert rows(remote) == rows(local)
    query = "SELECT count(*), min(program_text(problem, program)) FROM populations"
    assert gpfarm.Store(remote).sql(query) == gpfarm.Store(local).sql(query)


@pytest.mark.parametrize(
    "command",
    [
        ["status"],
        ["verify"],
        ["formula"],
        ["schemata", "--workers", 0, "--neutraliser", "mean"],
    ],
)
def test_a_command_prints_what_it_does_for_a_local_store(twins, command):
    remote, local = (gpfarm_command(command[0], store, *command[1:]) for store in twins)
    assert remote.status == 0 and remote.output, remote.errors
    assert remote.output.replace(twins[0].rstrip("/"), str(twins[1])) == local.output


def test_explain_export_and_predict(twins, tmp_path):
    outputs = []
    for store in twins:
        files = tmp_path / "rows.csv", tmp_path / "predicted.csv"
        results = [
            gpfarm_command("explain", store),
            gpfarm_command("export", store, "contributions", "--out", files[0]),
            gpfarm_command("predict", store, EXAMPLE / "new_trials.csv", "--out", files[1]),
        ]
        assert [result.status for result in results] == [0, 0, 0], results
        outputs.append([results[0].output, *(file.read_text() for file in files)])
        for file in files:
            file.unlink()
    assert outputs[0] == outputs[1]


def test_the_report_is_written_to_the_bucket(twins):
    result = gpfarm_command("report", twins[0])
    assert result.status == 0, result.errors
    assert b"<html" in Files(twins[0]).read("report/index.html")


def test_actors_write_resume_and_repair(bucket, tmp_path):
    traps = Traps(tmp_path)
    out, files = f"{bucket}/trapped", Files(f"{bucket}/trapped")
    run = ("run", traps.experiment, "--out", out, "--no-report", "--json")
    traps.set("raise-2")
    assert cli(*run, "--workers", 1).json(status=1)["made"] == 3
    assert "1 failed" in gpfarm_command("status", out).output
    traps.clear("raise-2")
    assert gpfarm_command(*run, "--dry-run").json()["to_make"] == 1
    assert gpfarm_command(*run, "--workers", 0).json()["made"] == 1

    first, *_, last = sorted(files.sizes("populations"))
    files.delete(first)
    files.write(last, files.read(last)[:100])
    verdict = gpfarm_command("verify", out, "--repair", "--workers", 0, "--json").json()
    assert ([fault["path"] for fault in verdict["repaired"]], verdict["whole"]) == (
        [first, last],
        4,
    )
    gpfarm.run(traps.experiment, traps.out, workers=0, quiet=True)
    assert rows(out) == rows(traps.out)


@pytest.mark.parametrize(
    ("out", "code", "named"),
    [
        ("s3://absent/results", 1, "bucket"),
        ("s3://", 2, "s3://BUCKET/FOLDER"),
        ("s3:/bucket/results", 2, "lost a slash"),
        ("s3://key:secret@bucket/results", 2, "AWS_SECRET_ACCESS_KEY"),
        ("gs://bucket/results", 2, "a folder or an s3:// URI"),
    ],
)
def test_a_bad_location_is_named(bucket, out, code, named):
    result = gpfarm_command("run", "quickstart", "--out", out, "--workers", 0)
    assert result.status == code and named in result.errors and "secret" not in result.errors, (
        result.errors
    )
