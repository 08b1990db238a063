import pytest

from tests.archiving import archive_job
from tests.rig import receipt


@pytest.fixture
def site(make_proxy, printer):
    """A stopped site with three jobs, each with all five files."""
    proxy = make_proxy(printer, rendering=False, start=False)
    store = proxy.store()
    store.record("start", {})
    for n in range(3):
        job = archive_job(store, receipt(f"Tavolo {n}"))
        copies = {suffix: [f"{suffix} {n}".encode()] for suffix in (".txt", ".PULITO.txt", ".pdf")}
        store.record(
            "render", {"job_id": job.job_id, "rendering": {"status": "complete"}}, job.stem, copies
        )
    store.record("stop", {})
    assert not proxy.findings()
    return proxy
