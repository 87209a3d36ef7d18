<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<catalog prefer="public" xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
    <uri name="https://w3id.org/maritime-reasoner/mebn" uri="mebn.ttl"/>
    <uri name="https://w3id.org/maritime-reasoner/maritime" uri="maritime.ttl"/>
</catalog>
