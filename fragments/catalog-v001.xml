<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<catalog prefer="public" xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
    <uri name="https://w3id.org/maritime-reasoner/mebn" uri="../ontology/mebn.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/maritime" uri="../ontology/maritime.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/threat" uri="threat.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/mission" uri="mission.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/deployment" uri="deployment.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/search" uri="search.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/influence" uri="influence.ttl"/>
</catalog>
