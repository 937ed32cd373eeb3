"""What LCA does about lobes that share a source or win too little.

The C twin is codegen/templates/stages/upkeep.c.j2.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from lobekit.reference.formats import Values
from lobekit.reference.lobes import Lobes
from lobekit.reference.stage import Field, Settings, State

REVIEW_HITS = 64  # before a lobe's first review
GROUPS = 4  # of lobes, which are searched in turn for a twin
YOUNG_HITS = 8  # the age of a re-seeded or reopened lobe
WINDOW_HITS = 256  # for each lobe, in a window over which shares of the hits are judged
TRIES = 4  # a lobe that comes back so often is where the data wants it
PARDON_HITS = 4096  # from this age, each review that a lobe passes gives it a try back
PROBATION = 36  # the tries that it counts as having had, once it fails with none left
SWEEPS = 3  # of Gram-Schmidt: the other lobes are only roughly orthogonal
SALT, SCRAMBLE = 7, 73  # make a first direction that differs for each lobe and try


@dataclass(frozen=True)
class Upkeep(Settings):
    """Re-seeds such lobes or, as in section 2.12 of the paper, eliminates them."""

    eliminate: bool = False

    def counts_hits(self, lobes: Lobes) -> bool:
        """Whether lobes are judged by their share of the hits, rather than by their overlap.

        While there is room for them all to be orthogonal, overlap tells sooner, and spares a
        lobe whose source is merely rare. Beyond that, lobes must overlap.
        """
        return self.eliminate or lobes.c > lobes.k * (1 if lobes.symmetric else 2)

    @property
    def least_quarters(self) -> int:
        """A lobe starves below so many quarters of the average hit rate."""
        return 3 if self.eliminate else 1

    def overlap_limit(self, lobes: Lobes) -> Values:
        """Unrelated directions overlap by about 1 / sqrt(k)."""
        return lobes.cosine(min(0.55, 0.2 + 1.3 / sqrt(lobes.k)))

    def fields(self, lobes: Lobes) -> list[Field]:
        fields: list[Field] = [("tries", np.uint32, (lobes.c,))]
        if self.counts_hits(lobes):
            return [*fields, ("marks", np.uint32, (lobes.c,))]  # the hits as the window opened
        return [*fields, ("progress", np.uint32, ())]

    def review(self, lobes: Lobes, state: State, j: int, responses: Values, group: int) -> None:
        """Judge lobe j, which has just won. If it has a twin, that is often the runner-up.

        A review searches one group of the lobes.
        """
        hits, tries = state["hits"], state["tries"]
        if self.counts_hits(lobes):
            self._review_shares(lobes, state)
        else:
            searched = np.arange(lobes.c) % GROUPS == group
            rivals = np.where(searched, lobes.belongingness(responses), 0)
            rivals[j] = 0
            twin = int(np.argmax(rivals))
            if rivals[twin] <= 0:
                return
            if lobes.belongingness(lobes.overlaps(state, j)[twin]) > self.overlap_limit(lobes):
                self._vacate(state, twin if hits[twin] < hits[j] else j)
                return
        if hits[j] >= PARDON_HITS and tries[j]:
            tries[j] -= 1

    def _review_shares(self, lobes: Lobes, state: State) -> None:
        hits, marks = state["hits"], state["marks"]
        recent = hits - marks
        # Over the survivors alone, each elimination would raise the bar and cause the next.
        average = int(recent.sum()) // lobes.c
        if average < WINDOW_HITS:
            return
        recent[(hits == 0) | (state["tries"] >= TRIES)] = average
        j = int(np.argmin(recent))
        if 4 * int(recent[j]) >= self.least_quarters * average:
            self.open_window(lobes, state)
        elif self.eliminate:
            overlaps = lobes.belongingness(lobes.overlaps(state, j))
            overlaps[j] = 0
            if overlaps.max() > 0:  # or the lobe that it shared with would go next
                hits[np.argmax(overlaps)] += recent[j]
            hits[j] = marks[j] = 0
            lobes.clear(state, j)
        else:
            self._vacate(state, j)
            marks[j] = (YOUNG_HITS - average) % 2**32  # it passes in this window

    def _vacate(self, state: State, j: int) -> None:
        if state["tries"][j] < TRIES:
            state["tries"][j] += 1
            state["settled"], state["vacant"], state["hits"][j] = 0, j, YOUNG_HITS
        else:
            state["tries"][j] = PROBATION

    def reseed(self, lobes: Lobes, state: State, j: int, x: Values) -> bool:
        """One step, of O(k), towards a new direction for lobe j. True after the last.

        A starved lobe takes the sample. A duplicate takes the direction that no other lobe
        covers: an unclaimed source or, if the input has lost rank, a place where it never wins.
        """
        if self.counts_hits(lobes):
            return lobes.seed(state, j, x)
        step = int(state["progress"])
        state["progress"] = (step + 1) % (self.steps(lobes) + 2)
        if step > self.steps(lobes):
            if not lobes.seed(state, j, lobes.direction(state, j)):
                lobes.seed(state, j, x)
            if not lobes.f.fixed:  # or its first win would outweigh the new direction
                state["lengths"][j] = state["lengths"][(j + 1) % lobes.c]
            return True
        if step == 0 and lobes.symmetric:
            i = np.arange(1, lobes.k + 1)
            scrambled = (i * (i + j + SALT * int(state["tries"][j])) * SCRAMBLE >> 1 & 127) - 63
            lobes.seed(state, j, lobes.f.wide(scrambled))
        elif step == 0:
            lobes.clear(state, j)
        elif (other := step % lobes.c) != j:
            # One-sided lobes come in opposite pairs, so the rest sum to minus the missing one.
            share = (
                lobes.overlaps(state, j)[other] if lobes.symmetric else lobes.cosine(1 / lobes.c)
            )
            lobes.subtract(state, j, other, share)
        return False

    def steps(self, lobes: Lobes) -> int:
        return lobes.c * (SWEEPS if lobes.symmetric else 1)

    def open_window(self, lobes: Lobes, state: State) -> None:
        if self.counts_hits(lobes):
            state["marks"] = state["hits"]

    def reopen(self, lobes: Lobes, state: State) -> None:
        state["tries"] = 0
        self.open_window(lobes, state)
