"""Reads the SASS that cuobjdump prints, and finds its loops."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

ARCHITECTURE_OR_KERNEL = re.compile(r"code for (\w+)|Function : (\w+)")
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(@\S+ )?(\S+?)(?: (.*?))? ?;")


@dataclass(frozen=True)
class Instruction:
    address: int
    is_predicated: bool
    opcode: str  # with its modifiers, as in F2F.F64.F32
    operands: str

    @property
    def name(self) -> str:
        return self.opcode.partition(".")[0]

    @property
    def target(self) -> int | None:
        """Where a plain branch leads."""
        return int(self.operands.split()[-1], 16) if self.name == "BRA" else None

    @property
    def may_fall_through(self) -> bool:
        is_conditional = self.is_predicated or (self.name == "BRA" and "," in self.operands)
        return is_conditional or self.name not in ("BRA", "BRX", "BRXU", "EXIT", "RET")


@dataclass
class Kernel:
    architecture: str
    name: str
    code: list[Instruction] = field(default_factory=list)


@dataclass
class Loop:
    start: int  # an address
    own: list[Instruction]  # those that are in no loop inside it
    inside: list["Loop"]  # at any depth
    earlier: list["Loop"]  # those from which it is reached without going round any loop again


def read_kernels(text: str) -> list[Kernel]:
    kernels: list[Kernel] = []
    architecture = ""
    for line in text.splitlines():
        if found := INSTRUCTION.search(line):
            instruction = Instruction(int(found[1], 16), bool(found[2]), found[3], found[4] or "")
            kernels[-1].code.append(instruction)
        elif found := ARCHITECTURE_OR_KERNEL.search(line):
            architecture = found[1] or architecture
            kernels += [Kernel(architecture, found[2])] if found[2] else []
    return kernels


def reachable(start: int, edges: list[list[int]], known: set[int]) -> set[int]:
    """The places in the code that `start` leads to without passing a known one."""
    reached, waiting = set(), [start]
    while waiting:
        if (place := waiting.pop()) not in reached and place not in known:
            reached.add(place)
            waiting += edges[place]
    return reached


def successors_of(code: list[Instruction]) -> list[list[int]]:
    """By place in the code. A call counts as one instruction, and leads to the next."""
    places = {instruction.address: place for place, instruction in enumerate(code)}
    successors: list[list[int]] = [[] for _ in code]
    for place, instruction in enumerate(code):
        if instruction.may_fall_through and place + 1 < len(code):
            successors[place].append(place + 1)
        if instruction.target is not None:
            successors[place].append(places[instruction.target])
    # The listing lacks a switch's table, so code that nothing leads to counts as one of its cases.
    reached, switch = reachable(0, successors, set()), 0
    for place, instruction in enumerate(code):
        if place not in reached:
            successors[switch].append(place)
            reached |= reachable(place, successors, reached)
        switch = place if instruction.name in ("BRX", "BRXU") else switch
    return successors


def closing_branches(successors: list[list[int]]) -> Iterator[tuple[int, int]]:
    """Those that lead back to a place on the way to them. Other backward branches only rejoin."""
    way, seen = {0: iter(successors[0])}, {0}
    while way:
        source = next(reversed(way))
        if (target := next(way[source], None)) is None:
            way.popitem()
        elif target in way:
            yield source, target
        elif target not in seen:
            seen.add(target)
            way[target] = iter(successors[target])


def find_loops(code: list[Instruction]) -> list[Loop]:
    """In the order of the code."""
    successors = successors_of(code)
    closing = set(closing_branches(successors))
    predecessors: list[list[int]] = [[] for _ in code]
    without_closing: list[list[int]] = [[] for _ in code]
    for source, targets in enumerate(successors):
        for target in targets:
            predecessors[target].append(source)
            without_closing[target] += [] if (source, target) in closing else [source]
    bodies: dict[int, set[int]] = {}  # by the place at which each is entered
    for source, head in closing:
        bodies.setdefault(head, {head}).update(reachable(source, predecessors, {head}))
    loops = {head: Loop(code[head].address, [], [], []) for head in sorted(bodies)}
    for head, body in bodies.items():
        inner_heads = [other for other in bodies if bodies[other] < body]
        own = body.difference(*(bodies[other] for other in inner_heads))
        before = reachable(head, without_closing, set()) - body
        loops[head].own = [code[place] for place in sorted(own)]
        loops[head].inside = [loops[other] for other in inner_heads]
        loops[head].earlier = [loops[other] for other in bodies if other in before]
    return list(loops.values())
