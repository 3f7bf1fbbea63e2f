import pytest

pytest_plugins = ["tests.harness.fixtures", "tests.harness.cluster_fixtures"]

DATABASE_FIXTURES = {"db", "transactional_db", "_django_db_helper", "yard", "new_yard"}


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="Fail if any test is skipped.")
    parser.addoption(
        "--database-only",
        action="store_true",
        help="Run only the tests whose database depends on TEST_POSTGRES_URL.",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--database-only"):
        items[:] = filter(_follows_the_database, items)


def _follows_the_database(item):
    uses_one = item.get_closest_marker("django_db") or DATABASE_FIXTURES & set(item.fixturenames)
    return uses_one and not item.get_closest_marker("cluster")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--forbid-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
