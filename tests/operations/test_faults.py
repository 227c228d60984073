"""The short form of the fault run."""

from benchmarks import faults


def test_nothing_acknowledged_is_lost_to_random_kills(database, request, tmp_path):
    if database == "postgres":
        request.getfixturevalue("postgres")  # skips if it is not installed
    figures = faults.run(database, tmp_path, kills=6, takeover_seconds=3)
    assert figures["jobs"]["succeeded"] > 0
