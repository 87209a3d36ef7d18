"""Small search cases for the tests, written as Turtle."""

from functools import cache

import rdflib

import reasoner

PROLOGUE = """@prefix : <https://example.org/case#> . @prefix mar: <https://w3id.org/maritime-reasoner/maritime#> .
@prefix search: <https://w3id.org/maritime-reasoner/search#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix geo: <http://www.opengis.net/ont/geosparql#> . @prefix mebn: <https://w3id.org/maritime-reasoner/mebn#> .
"""
NM = 1852


def at(clock, day=2):
    return f'"2026-03-{day:02}T{clock}:00Z"^^xsd:dateTime'


MISSION = f":loss a mar:SearchMission ; search:searchStart {at('08:00')} .\n"
WRECK = ":wreck a search:SunkenObject .\n"
RAFT = ":raft a search:LifeRaft .\n"
BREEZE = ":loss mar:windSpeed 8 ; mar:windFrom 270 ; mar:surfaceCurrentSpeed 0.5 ; mar:currentSet 0 .\n"
BOAT = ":boat a mar:USV ; mar:assignedTo :loss ; mar:searchSpeed 10 ; mar:timeOnScene 2 .\n"
WIDTH = ":boat mar:sweepWidth 0.5 .\n"
SONAR = ":sonar a mar:SideScanSonar ; mar:installedOn :boat .\n"
CAMERA = ":camera a mar:ElectroOpticalSensor ; mar:installedOn :boat .\n"


def datum(name="fix", latitude=0, longitude=0, spread=1, more="", kind="mar:Datum", time="04:00"):
    place = f"mar:latitude {latitude} ; mar:longitude {longitude} ; search:datumSpread {spread}"
    return f":{name} a {kind} ; {place} ; mar:datumTime {at(time)} ; {more} .\n"


def sortie(name, track, by="boat", start="06:00"):
    return f':{name} search:flownBy :{by} ; search:flownTrack "{track}" ; search:searchStart {at(start)} .\n'


STILL = MISSION + WRECK + BOAT + WIDTH + datum()


def graph(*parts):
    return rdflib.Graph().parse(data=PROLOGUE + "".join(parts), format="turtle")


@cache
def _theory():
    return reasoner.load("search")


def planned(*parts, kept=False, pattern="square", particles=2000, **options):
    """Loading takes longer than planning, so the facts leave a shared theory again unless the case is to be `kept`."""
    kb, facts = reasoner.load("search") if kept else _theory(), graph(*parts)
    kb.add(facts)
    try:
        return reasoner.questions.search(kb, pattern=pattern, particles=particles, **options)
    finally:
        if not kept:
            kb.remove(facts)
