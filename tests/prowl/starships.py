"""The starships scenario of UnBBayes' Star Trek theory: the danger to one ship from n others in its zone."""

import re
from math import comb

import reasoner

STATES = ("Un", "Hi", "Medium", "Low")
SPECIES = ("Cardassian", "Romulan", "Unknown", "Klingon", "Friend")  # in the order of the script's branches
SATURATED = 10  # no row changes past this count


def scenario(ubf, enemies, folder):
    """The files to load. The theory has five ships of its own, so a copy is made with none."""
    ontology = ubf.with_suffix(".owl")
    (folder / ontology.name).write_bytes(re.sub(rb"(</?)Starship\b", rb"\1Retired", ontology.read_bytes()))
    (folder / ubf.name).write_bytes(ubf.read_bytes())
    lines = ["(= (ZONEESHIPS Z0) C1)", "(= (ZONEFSHIPS Z0) C1)", "(ISOWNSTARSHIP ST0)"]
    for ship in (f"ST{i}" for i in range(enemies + 1)):
        lines += [f"(STARSHIP_LABEL {ship})", f"(ITEXISTS {ship})", f"(= (STARSHIPZONE {ship}) Z0)"]
        lines += [f"(not (ISOWNSTARSHIP {ship}))"] * (ship != "ST0")
    (folder / "ships.plm").write_text("".join(f"(ASSERT {line})\n" for line in lines))
    return folder / ubf.name, folder / "ships.plm"


class ClosedForm:
    """The ships are alike and independent, so the count of the first harmful species that occurs is binomial.

    A small scenario gives the chances for one ship, and the script's row for so many harmful ships of one species.
    """

    def __init__(self, ubf, folder):
        kb, self.chances, self.rows = reasoner.load(*scenario(ubf, SATURATED, folder)), {}, {}
        for species in SPECIES:
            harm = kb.ask("HarmPotential(ST1, T0)", findings={"OperatorSpecies(ST1)": species})
            self.chances[species] = kb.ask("OperatorSpecies(ST1)")[species] * harm["true"]
            for harmful in range(SATURATED + 1):
                ships = {f"OperatorSpecies(ST{i + 1})": species for i in range(SATURATED)}
                ships |= {f"HarmPotential(ST{i + 1}, T0)": i < harmful for i in range(SATURATED)}
                self.rows[species, harmful] = kb.ask("DangerToSelf(ST0, T0)", do=ships)

    def __call__(self, enemies):
        weights, left = [], 1.0
        for species, chance in self.chances.items():
            left -= chance
            for count in range(1, enemies + 1):
                weight = comb(enemies, count) * chance**count * left ** (enemies - count)
                weights.append((weight, self.rows[species, min(count, SATURATED)]))
        weights.append((left**enemies, self.rows[SPECIES[0], 0]))
        return {state: sum(weight * row[state] for weight, row in weights) for state in STATES}
