"""The text of one thread's operations, with the waits that keep it free of races.

This file holds all that a program may assume of its compiler's own runtime. It adds a wait only
where that runtime gives no order, so that every order that it does give is relied on.
"""

from dataclasses import dataclass, field

from model import Memory

# LLVM's runtime keeps a block up to this size when it is freed, and calls no driver.
LLVM_KEPT_WORDS = 2048


@dataclass(frozen=True)
class Platform:
    """What is the same for all programs of one process."""

    is_gcc: bool
    version: int
    is_cuda: bool
    devices: int
    # For each GPU, the context that the library makes before its first use: "primary", "created"
    # or "".
    contexts: tuple[str, ...]
    is_full: bool
    uses_pthreads: bool  # or else the threads of a parallel region
    overlaps_nowait: bool  # Gangway runs with --overlap-nowait

    @property
    def runs_one_kernel_at_once(self) -> bool:
        """GCC's AMD plugin takes stacks for each running kernel, and dies where they don't fit."""
        return self.is_full and self.is_gcc and not self.is_cuda

    @property
    def has_nowait(self) -> bool:
        """libgomp and libomp both crash when a pthread ends that has made target tasks."""
        return not (self.uses_pthreads or self.runs_one_kernel_at_once)

    @property
    def uses_legacy_stream(self) -> bool:
        return self.is_gcc and self.is_cuda

    def shares_context(self, device: int) -> bool:
        """GCC's plugin adopts the thread's context, and LLVM's always takes the primary one."""
        return self.is_gcc or self.contexts[device] != "created"


@dataclass(frozen=True)
class Line:
    text: str
    expected: tuple[int, int] | None = None  # None if it is no operation


@dataclass
class Script:
    platform: Platform
    lines: list[Line] = field(default_factory=list)
    depth: int = 1
    # The arrays that a `nowait` construct may still use.
    busy_arrays: set[int] = field(default_factory=set)
    # The memory that the library may still use, with the stream.
    queued: dict[Memory, str] = field(default_factory=dict)
    # The devices whose legacy stream may still hold a copy of the runtime's.
    copying: set[int] = field(default_factory=set)
    current_gpu: int | None = None  # None if it is not certain

    def add(self, action: str, expected: tuple[int, int] = (0, 0), /, **fields: int | str) -> None:
        words = [action, *(f"{name}={value}" for name, value in fields.items())]
        self.lines.append(Line("  " * self.depth + " ".join(words), expected))

    def taskwait(self) -> None:
        self.add("taskwait")
        self.busy_arrays.clear()
        self.copying.update(range(self.platform.devices))
        self.current_gpu = None

    def wait_for_library(self) -> None:
        self.add("library_wait")
        self.queued.clear()

    def before_host_use(self, array: int | None) -> None:
        if array in self.busy_arrays:
            self.taskwait()

    def before_runtime_use(self, memory: Memory, has_depend: bool = False) -> None:
        """GCC's plugin works in the legacy stream, which follows every blocking stream."""
        if not has_depend:
            self.before_host_use(memory.array)
        stream = self.queued.get(memory)
        if stream and not (self.platform.uses_legacy_stream and stream != "non_blocking"):
            self.wait_for_library()

    def freeing_waits(self, memory: Memory) -> bool:
        """`cuMemFree` waits for all work of the context."""
        is_kept = memory.shares_block if self.platform.is_gcc else len(memory) <= LLVM_KEPT_WORDS
        shares_context = self.platform.shares_context(memory.device)
        return self.platform.is_cuda and shares_context and not is_kept

    def before_free(self, memory: Memory) -> None:
        self.before_host_use(memory.array)
        if memory in self.queued and not self.freeing_waits(memory):
            self.wait_for_library()

    def can_copy_within(self, device: int) -> bool:
        """An older GCC's plugin queues it in the current context, which may be another GPU's."""
        is_selected = not self.platform.uses_legacy_stream or self.platform.version >= 16
        return is_selected or self.current_gpu == device

    def before_library_use(self, memory: Memory, stream: str) -> dict[str, int]:
        """Returns the fields that say what the library must do first."""
        self.before_host_use(memory.array)
        if self.queued.get(memory, stream) != stream:
            self.wait_for_library()
        self.queued[memory] = stream
        device, fields = memory.device, {}
        is_in_context = self.current_gpu == device and self.platform.shares_context(device)
        if self.platform.is_cuda and not is_in_context:
            fields["select"] = 1
            self.current_gpu = device if self.platform.shares_context(device) else None
        if self.platform.uses_legacy_stream and stream == "non_blocking" and device in self.copying:
            fields["after_default_stream"] = 1
            self.copying.remove(device)
        return fields

    def after_construct(self, device: int, calls_driver: bool = False) -> None:
        """A call of the driver leaves the device's context current."""
        self.copying.add(device)
        if calls_driver:
            self.current_gpu = device
        elif self.current_gpu != device:
            self.current_gpu = None

    def after_copy_between(self, to: int, source: int, is_rectangle: bool) -> None:
        """LLVM's plugin copies in the source's context. From 14, libgomp uploads a rectangle."""
        self.after_construct(to)
        self.after_construct(source, calls_driver=not self.platform.is_gcc)
        if self.platform.is_gcc and is_rectangle and self.platform.version >= 14:
            self.current_gpu = to

    def after_nowait(self, array: int) -> None:
        self.busy_arrays.add(array)
        self.current_gpu = None

    def after_region(self, device: int) -> None:
        """GCC's plugin ends a region with `cuCtxSynchronize`."""
        self.current_gpu = device
        if self.platform.uses_legacy_stream:
            self.after_context_wait(device)

    def after_free(self, memory: Memory) -> None:
        self.after_construct(memory.device, calls_driver=self.freeing_waits(memory))
        if self.freeing_waits(memory):
            self.after_context_wait(memory.device)

    def after_context_wait(self, device: int) -> None:
        """With --overlap-nowait it is left out beside a deferred region, maybe another thread's."""
        self.copying.discard(device)
        if self.platform.overlaps_nowait and self.platform.has_nowait:
            return
        self.queued = {each: kind for each, kind in self.queued.items() if each.device != device}

    def observe_current_gpu(self) -> None:
        device = self.current_gpu
        if self.platform.is_cuda and device is not None:
            is_own = self.platform.contexts[device] and self.platform.shares_context(device)
            self.add("current_gpu", (device + (100 if is_own else 0), 0))
