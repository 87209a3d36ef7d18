"""An illustrative theory with a reference, a count, a Boolean context and time."""

from .theories import BOOLEAN, MFrag, Node, Theory

HOSTILE = """if any z have (Traffic = Busy) [ true = .1, absurd = 0 ]
else if any z have (Traffic = Quiet) [ true = .4, absurd = 0 ]
else [ true = .2, absurd = 0 ]"""
ALERT = """if any c have (Hostile = true) [
    High = MIN(.9; .3 * CARDINALITY(c)), Low = 1 - High
] else if any s have (Alert = High) [ High = .5, Low = .5 ]
else [ High = .05, Low = .95 ]"""


def patrol(findings=None, **scripts):
    types = {"s": "Ship", "c": "Ship", "z": "Zone", "t": "Step", "before": "Step"}
    roots = [
        Node("Traffic", "z", ["Busy", "Quiet"], "[ Busy = .7, Quiet = .3 ]"),
        Node("Area", "c", "Zone", "[ Bay = .8 ]"),
        Node("Own", "s", BOOLEAN),
    ]
    hostile = Node("Hostile", "c", BOOLEAN, HOSTILE, [("Traffic", "z")])
    alert = Node("Alert", "s t", ["Low", "High"], ALERT, [("Hostile", "c"), ("Alert", "s", "before")])
    fragments = [
        MFrag("Roots", types, roots),
        MFrag("Contacts", types, [hostile], [("equalto", "z", ("Area", "c"))]),
        MFrag("Watch", types, [alert], [("Own", "s"), ("not", ("equalto", "s", "c"))]),
    ]
    entities = {"Ship": ["Cutter", "Dhow", "Skiff"], "Zone": ["Bay", "Strait"], "Step": ["T0", "T1", "T2"]}
    theory = Theory(entities, fragments, findings or {}, ("Step",))
    for name, script in scripts.items():
        theory.nodes[name].script = script
    return theory
