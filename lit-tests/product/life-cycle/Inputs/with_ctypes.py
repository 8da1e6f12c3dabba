"""Uses two offloading libraries from Python: in turn, from two threads, and in forked workers."""

import ctypes
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor


def first_call(name: str) -> None:
    sys.exit(0 if ctypes.CDLL(name).next_call(0) == 1 else 2)


def last_of_many(library: ctypes.CDLL) -> int:
    return max(int(library.next_call(0)) for _ in range(50))


def status_of_worker(name: str) -> int | None:
    worker = multiprocessing.get_context("fork").Process(target=first_call, args=(name,))
    worker.start()
    worker.join()
    return worker.exitcode


print("worker before:", status_of_worker("./libone.so"), flush=True)
libraries = [ctypes.CDLL(name) for name in ("./libone.so", "./libtwo.so")]
print("in turn:", [libraries[which].next_call(0) for which in (0, 0, 1, 0, 1)])
with ThreadPoolExecutor(2) as threads:
    print("from threads:", list(threads.map(last_of_many, libraries)), flush=True)
print("worker after:", status_of_worker("./libone.so"))
