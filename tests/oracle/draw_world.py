"""Random worlds over one vocabulary, in which much is left to entailment."""

import itertools

from oracle.chance import shuffled, some_of
from oracle.world import Enumeration, Property, World

SUPERCLASSES = {
    "Craft": None,
    "Skiff": "Craft",
    "Dinghy": "Skiff",
    "Wreck": "Craft",  # never has an individual
    "Zone": None,
    "Inlet": "Zone",
    "Buoy": None,
    "Arc": None,  # its individuals are blank nodes
}
NAMED_CLASSES = ("Craft", "Zone", "Buoy")

# (property, class, class of the value). Every individual of the class has exactly one value.
FUNCTIONS = (
    ("home", "Craft", "Zone"),
    ("grade", "Craft", "Level"),
    ("beyond", "Zone", "Zone"),
    ("watches", "Buoy", "Craft"),
    ("cause", "Arc", "Craft"),
    ("effect", "Arc", "Craft"),
)
# Likewise, with any number of values.
RELATIONS = (
    ("near", "Craft", "Craft"),
    ("follows", "Craft", "Craft"),
    ("covers", "Buoy", "Zone"),
    ("hosts", "Zone", "Craft"),
)
# Every individual has exactly one value of each of these.
ATTRIBUTES = {
    "share": (0, 0.1, 0.2, 0.25, 0.3, 0.3, 0.45, 0.5, 0.5, 0.6, 0.7, 0.85, 0.9, 1),
    "pull": (-1, -0.9, -0.66, -0.5, -0.3, 0, 0.2, 0.33, 0.5, 0.8, 1),
    "size": (2.1, 2.5, 3, 3, 4.2, 5),
    "delay": (0, 1, 1, 2),
    "armed": ("true", "false"),
}
PROPERTIES = (
    Property("home", "Craft", "Zone"),
    Property("berth", parent="home"),
    Property("hosts", inverse="home"),
    Property("grade"),
    Property("beyond", range="Zone"),
    Property("watches", "Buoy", "Craft"),
    Property("cause", "Arc"),
    Property("effect"),
    Property("near", symmetric=True),
    Property("follows", transitive=True),
    Property("covers"),
    Property("guards", parent="covers"),
    Property("share", datatype="xsd:decimal"),
    Property("pull", datatype="xsd:decimal"),
    Property("size", datatype="xsd:decimal"),
    Property("delay", datatype="xsd:integer"),
    Property("armed", datatype="xsd:boolean"),
)


def draw_world(rng, craft_count=None):
    levels = rng.sample(["Amber", "Blue", "Coral", "Dun"], rng.choice([2, 3, 3, 3, 4]))
    enumerations = (
        Enumeration("Level", tuple(levels), tuple(rng.sample([0, 1, 2, 3, 9, 10, 25], len(levels)))),
        Enumeration("Mode", tuple(some_of(rng, ["Survey", "Hold", "Return"], 2))),
    )
    crafts = [f"c{index + 1}" for index in range(craft_count or rng.choice([2, 3, 3, 3, 4]))]
    zones = some_of(rng, ["north", "south", "東灣"], 2)
    buoys = [f"b{index + 1}" for index in range(rng.randint(1, 2))]
    arcs = [f"_:arc{index + 1}" for index in range(rng.randint(2, 5))]
    upstream = shuffled(rng, crafts)

    triples = [(crafts[0], "a", rng.choice(["Skiff", "Dinghy"])), (zones[0], "a", "Inlet")]
    for craft in crafts:
        zone = rng.choice(zones)
        triples.append(rng.choice([(craft, "home", zone), (craft, "berth", zone), (zone, "hosts", craft)]))
        triples.append((craft, "grade", rng.choice(levels)))
        if rng.random() < 0.5:
            triples.append((craft, "a", rng.choice(["Craft", "Skiff", "Dinghy"])))
    triples += [(zone, "beyond", rng.choice(zones)) for zone in zones]
    reached = {item for triple in triples if triple[1] != "beyond" for item in triple}
    reached |= {value for _, predicate, value in triples if predicate == "beyond"}
    triples += [
        (zone, "a", rng.choice(["Zone", "Inlet"])) for zone in zones if zone not in reached or rng.random() < 0.3
    ]
    for buoy in buoys:
        triples.append((buoy, "watches", rng.choice(crafts)))
        triples += [(buoy, rng.choice(["covers", "guards"]), zone) for zone in zones if rng.random() < 0.7]
    for arc in arcs:
        cause, effect = sorted(rng.sample(crafts, 2), key=upstream.index)
        triples += [(arc, "cause", cause), (arc, "effect", effect)]
    for first, second in itertools.combinations(shuffled(rng, crafts), 2):
        if rng.random() < 2.4 / len(crafts):
            triples.append((first, "near", second))
    triples += [(later, "follows", earlier) for earlier, later in itertools.pairwise(upstream) if rng.random() < 0.85]
    for individual in crafts + zones + buoys + arcs:
        triples += [(individual, name, rng.choice(values)) for name, values in ATTRIBUTES.items()]
    return World(SUPERCLASSES, enumerations, PROPERTIES, tuple(triples))
