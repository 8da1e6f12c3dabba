"""OpenMP's device data environment, as one host thread sees it. It knows no runtime."""

import zlib
from array import array
from dataclasses import dataclass, field
from typing import TypeAlias

# interpreter.c has the same numbers.
VARIABLE_ARRAY, SHARED_ARRAY, MOST_ARRAYS, MOST_BLOCKS, HOST = 0, 1, 6, 4, -1
VARIABLE_WORDS, SHARED_WORDS, NOISE_WORDS = 64, 3000, 1 << 19
MANY_ITEMS, MOST_RECORDS = 8, 40
WORD_MASK = 0xFFFFFFFF
NOISE = array("I", (i * 2654435761 & WORD_MASK for i in range(NOISE_WORDS)))

Words: TypeAlias = "array[int]"


@dataclass(eq=False)
class Memory:
    """A host array, the device's copy of a section, or a block from `omp_target_alloc`."""

    device: int
    words: Words
    array: int | None = None  # the host array that it is, or stands for
    shares_block: bool = False  # libgomp makes one allocation for all items of a directive

    @staticmethod
    def undefined(device: int, count: int, host_array: int | None = None) -> "Memory":
        return Memory(device, array("I", bytes(4 * count)), host_array)

    def __len__(self) -> int:
        return len(self.words)

    def write(self, first: int, source: Words, start: int, count: int) -> None:
        assert 0 <= first <= len(self) - count and 0 <= start <= len(source) - count
        self.words[first : first + count] = source[start : start + count]

    def write_bytes(self, first: int, source: "Memory", start: int, count: int) -> None:
        own, other = (memoryview(each.words).cast("B") for each in (self, source))
        own[first : first + count] = other[start : start + count]

    def checksum(self, first: int, count: int) -> int:
        return zlib.adler32(self.words[first : first + count])

    def change(self, first: int, touch: int, stride: int, times: int, plus: int) -> int:
        """What a region does. Returns the sum of the words that it read."""
        total = 0
        for at in range(first, first + touch * stride, stride):
            old = self.words[at] if times else 0
            total += old
            self.words[at] = (old * times + plus) & WORD_MASK
        return total & WORD_MASK


@dataclass(frozen=True)
class Section:
    device: int
    array: int
    first: int
    count: int

    @property
    def end(self) -> int:
        return self.first + self.count


@dataclass(eq=False)
class Mapping:
    section: Section
    memory: Memory
    start: int = 0  # of the section in that memory
    references: int = 0
    held: int = 0  # those of the references that an open construct or an attachment will drop
    is_permanent: bool = False  # a `declare target` variable, or an association

    def place_of(self, section: Section) -> int:
        return self.start + section.first - self.section.first


@dataclass
class DataEnvironment:
    arrays: dict[int, Memory] = field(default_factory=dict)
    mappings: list[Mapping] = field(default_factory=list)

    def mappings_of(self, device: int, host_array: int) -> list[Mapping]:
        key = (device, host_array)
        return [each for each in self.mappings if (each.section.device, each.section.array) == key]

    def find(self, section: Section) -> Mapping | None:
        """A section lies within one mapping, or outside all."""
        for mapping in self.mappings_of(section.device, section.array):
            if mapping.section.first <= section.first < mapping.section.end:
                assert section.end <= mapping.section.end
                return mapping
        return None

    def update(self, section: Section, direction: str) -> None:
        if mapping := self.find(section):
            host, place = self.arrays[section.array], mapping.place_of(section)
            if direction == "to":
                mapping.memory.write(place, host.words, section.first, section.count)
            else:
                host.write(section.first, mapping.memory.words, place, section.count)

    def enter(self, section: Section, map_type: str) -> Mapping:
        mapping = self.find(section)
        copies = mapping is None or map_type.startswith("always_")
        if mapping is None:
            memory = Memory.undefined(section.device, section.count, section.array)
            mapping = Mapping(section, memory)
            self.mappings.append(mapping)
        mapping.references += 1
        if copies and map_type.removeprefix("always_") in ("to", "tofrom"):
            self.update(section, "to")
        return mapping

    def exit(self, section: Section, map_type: str) -> bool:
        """Returns whether the device's copy was freed."""
        mapping = self.find(section)
        if mapping is None:
            return False
        mapping.references = 0 if map_type == "delete" else mapping.references - 1
        is_last = mapping.references == 0 and not mapping.is_permanent
        if map_type.endswith("from") and (is_last or map_type.startswith("always_")):
            self.update(section, "from")
        if is_last:
            self.mappings.remove(mapping)
        return is_last
