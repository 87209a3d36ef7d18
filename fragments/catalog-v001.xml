<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<catalog prefer="public" xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
    <uri name="https://w3id.org/maritime-reasoner/mebn" uri="../ontology/mebn.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/maritime" uri="../ontology/maritime.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/threat" uri="threat.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/mission" uri="mission.ttl"/>
</catalog>
