"""Draws a thread's operations. Each is applied to the model, which says what it must observe."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from random import Random

from model import (
    HOST,
    MANY_ITEMS,
    MOST_ARRAYS,
    MOST_BLOCKS,
    MOST_RECORDS,
    NOISE,
    NOISE_WORDS,
    SHARED_ARRAY,
    SHARED_WORDS,
    VARIABLE_ARRAY,
    VARIABLE_WORDS,
    WORD_MASK,
    DataEnvironment,
    Mapping,
    Memory,
    Section,
)
from script import Line, Platform, Script

STREAMS = ["blocking", "blocking", "legacy", "per_thread", "non_blocking", "non_blocking"]
REGION_MAPS = ["to", "from", "tofrom", "alloc", "always_to", "always_from", "always_tofrom"]
# The runtimes change their ways at sizes such as these, in words: 8, 32 and 64 KiB, and 1 MiB.
THRESHOLDS = [2048, 2048, 8192, 8192, 16384, 16384, 262144]
MOST_TOUCHED = 6
# On a nearly full device, one thread holds this much, and the rest of the data is small.
HOARD_WORDS = 6 << 20
MOST_WORDS_IF_FULL = 2100
PAGE_WORDS = 1024  # a driver may round up to this


@dataclass
class Attachment:
    section: Section
    mapping: Mapping
    host_tag: int
    device_tag: int


class Generator:
    def __init__(self, random: Random, platform: Platform):
        self.random, self.platform = random, platform
        self.script = Script(platform)
        self.data = DataEnvironment()
        self.blocks: dict[int, Memory] = {}
        self.attachments: dict[tuple[int, int], Attachment] = {}
        # What the library is reading: the memory, the number of words and their checksum.
        self.reading: tuple[Memory, int, int] | None = None
        self.has_records = False
        self.device = random.randrange(platform.devices)

    # Choices

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def nowait(self, probability: float) -> bool:
        return self.chance(probability) and self.platform.has_nowait

    def size(self) -> int:
        if self.chance(0.6):
            return self.random.randint(1, self.random.choice([8, 300]))
        size = self.random.choice(THRESHOLDS) + self.random.randint(-8, 8)
        return min(size, MOST_WORDS_IF_FULL) if self.platform.is_full else size

    def part(self, first: int, count: int) -> tuple[int, int]:
        if self.chance(0.5):
            return first, count
        length = self.random.randint(1, count)
        return first + self.random.randint(0, count - length), length

    def odd_bytes(self, first: int, count: int) -> tuple[int, int]:
        """These words as bytes, without up to three at their start, and perhaps at their end."""
        skipped = self.random.randint(0, 3)
        return 4 * first + skipped, max(1, 4 * count - skipped - self.random.randint(0, 3))

    def noise(self, count: int) -> int:
        return self.random.randrange(NOISE_WORDS - count)

    def own_array(self) -> int:
        return self.random.choice([each for each in self.data.arrays if each != SHARED_ARRAY])

    def within(self, section: Section) -> Section:
        return Section(section.device, section.array, *self.part(section.first, section.count))

    def section(self, array: int | None = None) -> Section:
        """Part of a mapping, or of a gap between mappings."""
        array = self.own_array() if array is None else array
        if array == VARIABLE_ARRAY:
            self.define_variable()
        mapped = [mapping.section for mapping in self.data.mappings_of(self.device, array)]
        if mapped and self.chance(0.7):
            return self.within(self.random.choice(mapped))
        edges = {0, len(self.data.arrays[array])}
        ordered = sorted(edges.union(*((each.first, each.end) for each in mapped)))
        index = self.random.randrange(len(ordered) - 1)
        first, end = ordered[index : index + 2]
        return self.within(Section(self.device, array, first, end - first))

    def block(self) -> int:
        if not self.blocks:
            self.alloc()
        return self.random.choice(list(self.blocks))

    def work(self, count: int, defines: bool = False) -> dict[str, int]:
        """What a region does to a section. The last word that it touches lies near the end."""
        touch = min(count, MOST_TOUCHED if defines else self.random.randint(1, MOST_TOUCHED))
        return {
            "touch": touch,
            "stride": max(1, (count - 1) // max(1, touch - 1)),
            "times": 0 if defines else self.random.choice([1, 3, 5]),
            "plus": self.random.randint(1, 9999),
        }

    def prepare(self, section: Section, has_depend: bool = False) -> Mapping | None:
        """Adds the waits that a construct on the section needs."""
        mapping = self.data.find(section)
        memory = mapping.memory if mapping else self.data.arrays[section.array]
        self.script.before_runtime_use(memory, has_depend)
        return mapping

    # The host's data

    def declare_arrays(self) -> None:
        self.data.arrays[SHARED_ARRAY] = Memory(HOST, NOISE[:SHARED_WORDS], SHARED_ARRAY)
        self.data.arrays[VARIABLE_ARRAY] = Memory.undefined(HOST, VARIABLE_WORDS, VARIABLE_ARRAY)
        self.fill_part(VARIABLE_ARRAY, 0, VARIABLE_WORDS)
        for array in range(SHARED_ARRAY + 1, self.random.randint(SHARED_ARRAY + 3, MOST_ARRAYS)):
            count = self.size()
            noise = self.noise(count)
            self.data.arrays[array] = Memory(HOST, NOISE[noise : noise + count], array)
            self.script.add("array", array=array, count=count, noise=noise)

    def define_variable(self) -> None:
        """The device's copy has what an earlier program left."""
        if not self.data.mappings_of(self.device, VARIABLE_ARRAY):
            whole = Section(self.device, VARIABLE_ARRAY, 0, VARIABLE_WORDS)
            memory = Memory.undefined(self.device, VARIABLE_WORDS, VARIABLE_ARRAY)
            self.data.mappings.append(Mapping(whole, memory, is_permanent=True))
            self.update_section(whole, "to")

    def fill_part(self, array: int, first: int, count: int) -> None:
        self.script.before_host_use(array)
        noise = self.noise(count)
        self.data.arrays[array].write(first, NOISE, noise, count)
        self.script.add("fill", array=array, first=first, count=count, noise=noise)

    def fill(self) -> None:
        array = self.own_array()
        self.fill_part(array, *self.part(0, len(self.data.arrays[array])))

    def checksum(self, array: int | None = None) -> None:
        array = self.own_array() if array is None else array
        self.script.before_host_use(array)
        memory = self.data.arrays[array]
        expected = (memory.checksum(0, len(memory)), 0)
        self.script.add("checksum", expected, array=array, count=len(memory))

    # Data constructs

    def add_construct(self, action: str, section: Section, map_type: str, nowait: bool) -> None:
        clauses = {"nowait": 1} if nowait else {}
        self.script.add(action, map=map_type, **asdict(section), **clauses)
        if nowait:
            self.script.after_nowait(section.array)
        else:
            self.script.after_construct(section.device)

    def update_section(self, section: Section, direction: str, nowait: bool = False) -> None:
        mapping = self.prepare(section, nowait)
        self.data.update(section, direction)
        self.add_construct("update", section, direction, nowait)
        if mapping and not nowait:
            self.script.after_construct(section.device, calls_driver=True)

    def update(self) -> None:
        self.update_section(self.section(), self.random.choice(["to", "from"]), self.nowait(0.3))

    def update_bytes(self) -> None:
        section, direction = self.section(), self.random.choice(["to", "from"])
        if mapping := self.prepare(section):
            first, count = self.odd_bytes(section.first, section.count)
            host = self.data.arrays[section.array]
            place = first + 4 * (mapping.place_of(section) - section.first)
            if direction == "to":
                mapping.memory.write_bytes(place, host, first, count)
            else:
                host.write_bytes(first, mapping.memory, place, count)
            fields = asdict(section) | {"first": first, "count": count}
            self.script.add("update_bytes", map=direction, **fields)
            self.script.after_construct(section.device, calls_driver=True)

    def enter(self, action: str, section: Section, map_type: str, nowait: bool = False) -> Mapping:
        is_new = self.prepare(section, nowait) is None
        mapping = self.data.enter(section, map_type)
        self.add_construct(action, section, map_type, nowait)
        self.script.depth += action == "begin_data"
        if is_new and map_type in ("alloc", "from"):
            self.update_section(section, "to")
        elif is_new and not nowait and section.array != SHARED_ARRAY:
            self.script.after_construct(section.device, calls_driver=True)
        return mapping

    def enter_data(self) -> None:
        map_type = self.random.choice(["to", "to", "alloc", "always_to"])
        self.enter("enter_data", self.section(), map_type, map_type == "to" and self.nowait(0.3))

    def exit_section(self, section: Section, map_type: str, nowait: bool = False) -> None:
        mapping = self.data.find(section)
        if mapping and map_type in ("release", "delete"):
            self.script.before_free(mapping.memory)
        else:
            self.prepare(section, nowait)
        is_freed = self.data.exit(section, map_type)
        self.add_construct("exit_data", section, map_type, nowait)
        if mapping and is_freed and not nowait:
            self.script.after_free(mapping.memory)

    def exit_data(self) -> None:
        section = self.section()
        map_type = self.random.choice(["from", "from", "always_from", "release", "delete"])
        # OpenMP has one count, so a program must leave an open construct its reference.
        mapping = self.data.find(section)
        if (
            mapping
            and mapping.held
            and (map_type == "delete" or mapping.references == mapping.held)
        ):
            return
        self.exit_section(section, map_type, map_type == "from" and self.nowait(0.3))

    def structured(self, section: Section, map_type: str, body: Callable[[], None]) -> None:
        mapping = self.enter("begin_data", section, map_type)
        mapping.held += 1
        body()
        self.prepare(section)
        mapping.held -= 1
        self.data.exit(section, map_type)
        self.script.depth -= 1
        self.script.add("end_data")
        self.script.after_construct(section.device)

    def target_data(self) -> None:
        if self.script.depth <= 3:
            map_type = self.random.choice(["to", "from", "tofrom", "alloc", "always_tofrom"])
            self.structured(self.section(), map_type, lambda: self.steps(self.random.randint(1, 5)))

    def read_shared_array(self) -> None:
        """All threads map this array, whole, and so share its reference count."""
        whole = Section(self.device, SHARED_ARRAY, 0, SHARED_WORDS)
        if self.chance(0.5):
            self.region("reduce", whole, "to")
        else:
            self.structured(whole, "to", lambda: self.region("reduce", self.within(whole), "to"))

    # Many items in one directive

    def group(self) -> None:
        """Maps parts of an array as the items of one directive, or through a mapper of records."""
        uses_mapper = not (self.platform.is_gcc or self.has_records) and self.chance(0.5)
        kind = "records" if uses_mapper else "many"
        gap = self.section(self.random.choice(list(self.data.arrays)[2:]))
        rows = self.random.randint(2, MOST_RECORDS) if uses_mapper else MANY_ITEMS
        if self.data.find(gap) or gap.count < rows or self.script.depth > 3:
            return
        stride = gap.count // rows
        count = self.random.choice([stride, self.random.randint(1, min(stride, 20))])
        items = [Section(gap.device, gap.array, gap.first + i * stride, count) for i in range(rows)]
        fields = asdict(items[0]) | {"rows": rows, "stride": stride}

        def directive(verb: str, apply: Callable[[Section], object], **more: str) -> None:
            for item in items:
                self.prepare(item)
                apply(item)
            self.script.add(f"{verb}_{kind}", (rows * uses_mapper, 0), **fields, **more)
            self.script.after_construct(gap.device, calls_driver=verb != "exit")

        if uses_mapper and self.chance(0.4):
            self.target_records(items, "tofrom", fields)
            return
        directive("enter", lambda item: self.data.enter(item, "to"))
        mappings = self.data.mappings[-rows:]
        for mapping in mappings:
            mapping.held += 1
            mapping.memory.shares_block = self.platform.is_gcc
        self.has_records |= uses_mapper
        self.script.depth += 1
        for _ in range(self.random.randint(1, 4)):
            choice = self.random.choice(["to", "from", "region", "other"])
            if choice == "other":
                self.steps(2)
            elif choice != "region":
                self.fill_part(gap.array, gap.first, gap.count)
                directive("update", partial(self.data.update, direction=choice), map=choice)
            elif uses_mapper:
                self.target_records(items, "alloc", fields)
            else:
                self.region("target", self.random.choice(items), "tofrom")
        self.script.depth -= 1
        self.has_records &= not uses_mapper
        for mapping in mappings:
            mapping.held -= 1
        directive("exit", lambda item: self.data.exit(item, "from"))

    def target_records(self, items: list[Section], map_type: str, fields: dict[str, int]) -> None:
        """It changes the last word of each item."""
        times, plus, total = self.random.choice([1, 3]), self.random.randint(1, 9999), 0
        for item in items:
            self.prepare(item)
            memory = self.data.enter(item, map_type).memory
            total += memory.change(item.count - 1, 1, 1, times, plus)
            self.data.exit(item, map_type)
        expected = (items[0].device + 1, total & WORD_MASK)
        self.script.add("target_records", expected, map=map_type, **fields, times=times, plus=plus)
        self.script.after_region(items[0].device)

    # Attachments

    def attach(self) -> Attachment:
        section = self.section(self.random.choice(list(self.data.arrays)[2:]))
        key = (section.device, section.array)
        if key not in self.attachments:
            self.prepare(section)
            mapping, tag = self.data.enter(section, "to"), self.random.randint(1, 9999)
            mapping.held += 1
            self.attachments[key] = Attachment(section, mapping, tag, tag)
            self.script.add("attach", (tag, 1), **asdict(section), plus=tag)
            self.script.after_construct(section.device, calls_driver=True)
        return self.attachments[key]

    def detach(self, attachment: Attachment) -> None:
        section = attachment.section
        self.prepare(section)
        attachment.mapping.held -= 1
        self.data.exit(section, "from")
        del self.attachments[section.device, section.array]
        self.script.add("detach", (attachment.device_tag, 1), **asdict(section))
        self.script.after_construct(section.device, calls_driver=True)

    def use_attachment(self) -> None:
        known = list(self.attachments.values())
        attachment = self.random.choice(known) if known and self.chance(0.8) else self.attach()
        section, mapping = self.within(attachment.section), attachment.mapping
        holder = {"device": section.device, "array": section.array}
        choice = self.random.choice(["region", "region", "region", "to", "from", "detach"])
        if choice == "detach":
            self.detach(attachment)
        elif choice == "region":
            self.prepare(section)
            work = self.work(section.count)
            with_tag = work | {"plus": work["plus"] + attachment.device_tag}
            total = mapping.memory.change(mapping.place_of(section), **with_tag)
            attachment.device_tag += 1
            self.script.add("target_holder", (section.device + 1, total), **asdict(section), **work)
            self.script.after_region(section.device)
        else:
            tag = self.random.randint(1, 9999) if choice == "to" else attachment.device_tag
            attachment.host_tag = attachment.device_tag = tag
            self.script.add("update_holder", (tag, 1), map=choice, **holder, plus=tag)
            self.script.after_construct(section.device, calls_driver=True)

    # Regions

    def region(self, action: str, section: Section, map_type: str, nowait: bool = False) -> None:
        is_new = self.prepare(section, nowait or action == "target_depend") is None
        is_undefined = is_new and not map_type.endswith(("to", "tofrom"))
        if is_undefined and map_type != "alloc":
            # All that is copied back must have been written.
            count = min(section.count, MOST_TOUCHED)
            section = Section(section.device, section.array, section.first, count)
        work = self.work(section.count, is_undefined)
        if action == "reduce":
            work |= {"times": 1, "plus": 0}
        mapping = self.data.enter(section, map_type)
        total = mapping.memory.change(mapping.place_of(section), **work)
        self.data.exit(section, map_type)
        expected = (section.device + 1, 0 if action == "teams" else total)
        clauses = {"nowait": 1} if nowait else {}
        self.script.add(action, expected, map=map_type, **asdict(section), **work, **clauses)
        if nowait:
            self.script.after_nowait(section.array)
        else:
            self.script.after_region(section.device)

    def target(self) -> None:
        self.region("target", self.section(), self.random.choice(REGION_MAPS))

    def target_nowait(self) -> None:
        for _ in range(self.random.randint(1, 3)):
            self.region("target", self.section(), "tofrom", self.platform.has_nowait)

    def target_depend(self) -> None:
        self.region("target_depend", self.section(), "tofrom")

    def teams(self) -> None:
        action, map_type = self.random.choice([("teams", "tofrom"), ("reduce", "to")])
        self.region(action, self.section(), map_type)

    def target_variable(self) -> None:
        self.region("target_variable", self.section(VARIABLE_ARRAY), "alloc")

    def target_pair(self) -> None:
        arrays = self.random.sample(list(self.data.arrays)[2:], 2)
        section, other = map(self.section, arrays)
        word = Section(other.device, other.array, other.first, 1)
        self.prepare(section)
        self.prepare(word)
        mapping, source = self.data.enter(section, "tofrom"), self.data.enter(word, "to")
        work = self.work(section.count)
        plus = (work["plus"] + source.memory.words[source.place_of(word)]) & WORD_MASK
        total = mapping.memory.change(mapping.place_of(section), **work | {"plus": plus})
        self.data.exit(word, "to")
        self.data.exit(section, "tofrom")
        fields = asdict(section) | {"from_array": word.array, "from_first": word.first} | work
        self.script.add("target_pair", (section.device + 1, total), **fields)
        self.script.after_region(section.device)

    def target_pointer(self) -> None:
        block = self.block()
        memory = self.blocks[block]
        self.script.before_runtime_use(memory)
        first, count = self.part(0, len(memory))
        work = self.work(count)
        expected = (memory.device + 1, memory.change(first, **work))
        fields = {"device": memory.device, "block": block, "first": first} | work
        self.script.add("target_pointer", expected, **fields)
        self.script.after_region(memory.device)

    def target_shared(self) -> None:
        if not self.platform.is_gcc:
            section = self.section()
            self.script.before_host_use(section.array)
            work = self.work(section.count)
            total = self.data.arrays[section.array].change(section.first, **work)
            self.script.add("target_shared", (section.device + 1, total), **asdict(section), **work)
            self.script.after_region(section.device)

    # Routines

    def alloc(self) -> None:
        """The block is as large as an array, and gets its words."""
        unused = [block for block in range(1, MOST_BLOCKS + 1) if block not in self.blocks]
        if unused:
            array = self.own_array()
            count = len(self.data.arrays[array])
            self.blocks[unused[0]] = Memory.undefined(self.device, count)
            self.script.add("alloc", device=self.device, block=unused[0], count=count)
            self.script.after_construct(self.device, calls_driver=self.platform.is_gcc)
            self.copy(("block", unused[0]), ("array", array), count=count)

    def free_block(self, block: int) -> None:
        memory = self.blocks[block]
        if memory.array is not None and not self.disassociate(memory):
            return
        self.script.before_free(memory)
        del self.blocks[block]
        self.script.add("free", device=memory.device, block=block)
        self.script.after_free(memory)

    def free(self) -> None:
        self.free_block(self.block())
        if self.chance(0.5):
            self.alloc()

    def copy(self, to: tuple[str, int], source: tuple[str, int], count: int = 0) -> None:
        """Each end is an array or a block. With no count it copies a part, or a rectangle."""
        target, origin = (
            (self.blocks if kind == "block" else self.data.arrays)[number]
            for kind, number in (to, source)
        )
        if target is origin:
            return
        self.script.before_runtime_use(target)
        self.script.before_runtime_use(origin)
        if target.device == origin.device and not self.script.can_copy_within(target.device):
            return
        shorter = min(len(target), len(origin))
        if count:
            action, fields = "memcpy", self.copy_words(target, origin, count)
        elif shorter >= 30 and self.chance(0.4):
            action, fields = "memcpy_rect", self.copy_rectangle(target, origin)
        elif self.chance(0.5):
            action, fields = "memcpy", self.copy_words(target, origin, self.part(0, shorter)[1])
        else:
            first, count = self.odd_bytes(*self.part(0, shorter))
            start = self.random.randint(0, 4 * len(origin) - count)
            target.write_bytes(first, origin, start, count)
            action, fields = "memcpy_bytes", {"first": first, "count": count, "from_first": start}
        ends = {"device": target.device, to[0]: to[1]}
        ends |= {"from_device": origin.device, f"from_{source[0]}": source[1]}
        self.script.add(action, (0, 0), **ends, **fields)
        devices = {target.device, origin.device} - {HOST}
        if len(devices) == 2:
            self.script.after_copy_between(target.device, origin.device, action == "memcpy_rect")
        else:
            self.script.after_construct(devices.pop(), calls_driver=True)

    def copy_words(self, target: Memory, origin: Memory, count: int) -> dict[str, int]:
        first, start = (self.random.randint(0, len(each) - count) for each in (target, origin))
        target.write(first, origin.words, start, count)
        return {"first": first, "count": count, "from_first": start}

    def copy_rectangle(self, target: Memory, origin: Memory) -> dict[str, int]:
        """It leaves out the first row of each of the target's planes, and the origin's last."""
        planes, rows = self.random.randint(1, 3), self.random.randint(2, 4)
        height = rows + 1
        stride, from_stride = (len(each) // (planes * height) for each in (target, origin))
        count = self.part(0, min(stride, from_stride))[1]
        first, start = (self.random.randint(0, each - count) for each in (stride, from_stride))
        for row in range(planes * height):
            if row % height != rows:
                place = (row + 1) * stride + first
                target.write(place, origin.words, row * from_stride + start, count)
        shape = {"planes": planes, "rows": rows, "stride": stride, "from_stride": from_stride}
        return {"first": first, "count": count, "from_first": start} | shape

    def memcpy_between_devices(self) -> None:
        block = self.block()
        home, devices = self.blocks[block].device, self.platform.devices
        if all(memory.device == home for memory in self.blocks.values()) and devices > 1:
            self.device = (home + self.random.randrange(1, devices)) % devices
            self.alloc()
        others = [number for number, memory in self.blocks.items() if memory.device != home]
        if others:
            self.copy(("block", block), ("block", self.random.choice(others)))

    def memcpy(self) -> None:
        ends = [("block", self.block())]
        ends.append(("block", self.block()) if self.chance(0.5) else ("array", self.own_array()))
        self.random.shuffle(ends)
        self.copy(ends[0], ends[1])

    def associate(self) -> None:
        block = self.block()
        memory = self.blocks[block]
        if memory.array is not None:
            self.disassociate(memory)
            return
        self.device = memory.device
        gap = self.section()
        if self.data.find(gap) is None:
            self.script.before_host_use(gap.array)
            section = Section(gap.device, gap.array, gap.first, min(gap.count, len(memory)))
            start = self.random.randint(0, len(memory) - section.count)
            memory.array = section.array
            self.data.mappings.append(Mapping(section, memory, start, is_permanent=True))
            self.script.add("associate", **asdict(section), block=block, from_first=start)
            self.script.after_construct(section.device)

    def disassociate(self, memory: Memory) -> bool:
        mapping = next(each for each in self.data.mappings if each.memory is memory)
        if not mapping.held:
            self.script.before_host_use(memory.array)
            self.data.mappings.remove(mapping)
            memory.array = None
            self.script.add("disassociate", **asdict(mapping.section))
            self.script.after_construct(memory.device)
        return not mapping.held

    def is_present(self) -> None:
        section = self.section()
        self.script.before_host_use(section.array)
        # libgomp takes the address just past a mapping for part of it.
        mapped = self.data.mappings_of(section.device, section.array)
        if all(mapping.section.end != section.first for mapping in mapped):
            expected = (int(self.data.find(section) is not None), 0)
            self.script.add("is_present", expected, **asdict(section))
            self.script.after_construct(section.device)

    # The foreign library

    def library(self) -> None:
        """A copy, and often a use of the same data straight after it."""
        mappings = [each for each in self.data.mappings if each.section.array > SHARED_ARRAY]
        mapping = self.random.choice(mappings) if mappings and self.chance(0.6) else None
        if mapping:
            section = self.within(mapping.section)
            memory, place, count = mapping.memory, mapping.place_of(section), section.count
            fields = asdict(section)
        else:
            block = self.block()
            memory = self.blocks[block]
            place, count = self.part(0, len(memory))
            fields = {"device": memory.device, "block": block, "first": place, "count": count}
        stream = self.random.choice(STREAMS) if self.platform.is_cuda else "non_blocking"
        fields |= {"stream": stream} | self.script.before_library_use(memory, stream)
        if self.reading or self.chance(0.7):
            noise = self.noise(count)
            memory.write(place, NOISE, noise, count)
            self.script.add("library_write", **fields, noise=noise)
        else:
            self.reading = (memory, count, memory.checksum(place, count))
            self.script.add("library_read", **fields)
        if self.chance(0.4):
            return
        self.device = memory.device
        if not mapping:
            self.random.choice([self.target_pointer, self.memcpy, self.free])()
        elif self.chance(0.5):
            self.region("target", section, self.random.choice(REGION_MAPS))
        else:
            self.update_section(section, self.random.choice(["to", "from"]))

    def library_result(self) -> None:
        if self.reading:
            memory, count, checksum = self.reading
            if memory in self.script.queued:
                self.script.wait_for_library()
            self.script.add("library_result", (checksum, 0), count=count)
            self.script.queued.clear()
            self.reading = None

    # Whole threads

    def steps(self, count: int) -> None:
        weights: dict[Callable[[], None], int] = {
            self.fill: 5,
            self.checksum: 5,
            self.enter_data: 9,
            self.exit_data: 6,
            self.target_data: 4,
            self.update: 5,
            self.update_bytes: 3,
            self.group: 4,
            self.target_shared: 1,
            self.memcpy_between_devices: 3,
            self.use_attachment: 6,
            self.read_shared_array: 1,
            self.target: 8,
            self.target_nowait: 3,
            self.target_depend: 1,
            self.target_variable: 2,
            self.target_pair: 2,
            self.target_pointer: 2,
            self.teams: 2,
            self.alloc: 3,
            self.free: 3,
            self.memcpy: 6,
            self.associate: 2,
            self.is_present: 3,
            self.library: 12,
            self.library_result: 3,
        }
        for step in self.random.choices(list(weights), list(weights.values()), k=count):
            if self.chance(0.25):
                self.device = self.random.randrange(self.platform.devices)
            step()
            if self.chance(0.3):
                self.script.observe_current_gpu()

    def steps_beside_hoard(self, count: int) -> None:
        """The pieces are just over a power of two, so rounding would make them much larger."""
        words = (1 << self.random.randint(14, 19)) + self.random.choice([1, 256])
        pieces = HOARD_WORDS // (words + PAGE_WORDS)
        fields: dict[str, int | str] = {"device": self.device, "count": words, "pieces": pieces}
        fields |= {"map": "alloc"} if self.chance(0.5) else {}
        self.script.add("hoard", (pieces, 0), **fields)
        self.script.current_gpu = None
        self.steps(count)
        self.script.add("unhoard", (0, 0), **fields)
        self.script.current_gpu = None

    def finish(self) -> None:
        """Brings all data home and observes it, and leaves the devices empty."""
        for attachment in list(self.attachments.values()):
            self.detach(attachment)
        for mapping in list(self.data.mappings):
            self.update_section(mapping.section, "from")
            self.checksum(mapping.section.array)
            if not mapping.is_permanent:
                self.exit_section(mapping.section, "delete")
        for array in self.data.arrays:
            self.checksum(array)
        for block, memory in list(self.blocks.items()):
            array = max(list(self.data.arrays)[2:], key=lambda each: len(self.data.arrays[each]))
            count = min(len(memory), len(self.data.arrays[array]))
            self.copy(("array", array), ("block", block), count)
            self.checksum(array)
            self.free_block(block)
        self.library_result()
        self.script.wait_for_library()
        assert not self.script.busy_arrays


def draw_program(random: Random, platform: Platform) -> list[Line]:
    threads = 1 if platform.runs_one_kernel_at_once else random.randint(1, 4)
    # libgomp frees later teams too early after a target task outside a parallel region, and libomp
    # fails on one in a region of one thread. The first pthread is the main one.
    is_outside = platform.uses_pthreads or (threads == 1 and not platform.is_gcc)
    kind = "pthread" if is_outside else "omp_thread"
    lines = []
    for thread in range(threads):
        generator = Generator(random, platform)
        generator.declare_arrays()
        generator.steps(random.randint(2, 36 // threads))
        if platform.is_full and thread == 0:
            generator.steps_beside_hoard(random.randint(5, 15))
        # So that no program passes without a region.
        generator.target()
        generator.finish()
        lines += [Line(kind), *generator.script.lines]
    return [*lines, Line("end")]


def opening_program(platform: Platform) -> list[Line]:
    """The library makes its contexts, each just before the first use of its GPU."""
    generator = Generator(Random(0), platform)
    generator.declare_arrays()
    if platform.has_nowait and not platform.is_gcc:
        # libomp fails if it starts its helper threads while other threads are new to it. This
        # construct is for the host, and opens no device.
        generator.script.add("update", map="to", device=platform.devices, count=1, nowait=1)
        generator.script.taskwait()
    for device, context in enumerate(platform.contexts):
        if context:
            generator.script.add(
                "library_context", device=device, primary=int(context == "primary")
            )
            generator.device = device
            generator.target()
            generator.script.observe_current_gpu()
    return [Line("pthread"), *generator.script.lines, Line("end")]


def measuring_program(platform: Platform) -> list[Line]:
    """Its last operation observes what the runtime leaves free after each kind of launch."""
    generator = Generator(Random(0), platform)
    generator.declare_arrays()
    for action, map_type in (("target", "tofrom"), ("teams", "tofrom"), ("reduce", "to")):
        generator.region(action, generator.section(), map_type)
    generator.script.add("free_bytes")
    return [Line("pthread"), *generator.script.lines, Line("end")]
