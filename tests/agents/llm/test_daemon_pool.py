import threading
from queue import SimpleQueue

from verbgym.agents.llm.daemon_pool import DaemonPool


def test_jobs_never_wait_for_each_other_and_idle_threads_end():
    pool, together, threads = DaemonPool(patience=0.01), threading.Barrier(8), SimpleQueue()

    def job():
        together.wait(60)
        threads.put(threading.current_thread())

    used = set()
    for _ in range(3):
        for _ in range(8):
            pool.submit(job)
        used |= {threads.get(timeout=60) for _ in range(8)}
    for thread in used:
        thread.join(60)
        assert thread.daemon and not thread.is_alive()
