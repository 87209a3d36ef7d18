import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.formats.*;
import org.semanticweb.owlapi.model.*;
import org.semanticweb.owlapi.profiles.OWL2DLProfile;

/**
 * The OWL API, the library that Protege reads and saves with, for the tests.
 *
 * A request is a line of words between tabs. Its reply is some lines, and then an empty one.
 *
 *   map IRI FILE       where an import is
 *   profile FILE       what keeps an ontology and its imports out of OWL 2 DL
 *   save FILE FOLDER   write FOLDER/SYNTAX/NAME.owl in each syntax
 *   axioms FILE        all that an ontology states
 */
public class OwlApi {
    static final Map<String, Supplier<OWLDocumentFormat>> SYNTAXES = Map.of(
        "rdfxml", RDFXMLDocumentFormat::new,
        "turtle", TurtleDocumentFormat::new,
        "owlxml", OWLXMLDocumentFormat::new,
        "functional", FunctionalSyntaxDocumentFormat::new,
        "manchester", ManchesterSyntaxDocumentFormat::new,
        "jsonld", RDFJsonLDDocumentFormat::new);
    static final Map<IRI, IRI> IMPORTS = new HashMap<>();

    public static void main(String[] arguments) {
        var out = new PrintStream(System.out, false, StandardCharsets.UTF_8);
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().forEach(request -> {
            Stream<?> reply;
            try {
                reply = answer(request.split("\t"));
            } catch (Exception error) {
                reply = Stream.of("failed: " + error);
            }
            reply.forEach(item -> out.println(item.toString().replace("\r", "\\r").replace("\n", "\\n")));
            out.println();
            out.flush();
        });
    }

    static Stream<?> answer(String[] words) throws Exception {
        if (words[0].equals("map")) {
            IMPORTS.put(IRI.create(words[1]), IRI.create(new File(words[2])));
            return Stream.empty();
        }
        var file = new File(words[1]);
        var manager = OWLManager.createOWLOntologyManager();
        // An import that is not mapped would be fetched, so it is sent to a file that does not exist.
        manager.getIRIMappers().add(iri -> IMPORTS.getOrDefault(iri, IRI.create(new File(file, "unmapped"))));
        var ontology = manager.loadOntologyFromOntologyDocument(file);
        switch (words[0]) {
            case "profile":
                var unparsed = ontology.getFormat().getOntologyLoaderMetaData().stream()
                    .flatMap(notes -> notes.getUnparsedTriples()).map(triple -> "not OWL: " + triple);
                return Stream.concat(new OWL2DLProfile().checkOntology(ontology).getViolations().stream(), unparsed);
            case "save":
                for (var syntax : SYNTAXES.entrySet()) {
                    var name = file.getName().replaceFirst("\\.\\w+$", ".owl");
                    save(ontology, syntax.getValue().get(), new File(new File(words[2], syntax.getKey()), name));
                }
                return Stream.empty();
            default:
                return Stream.of(Stream.of(ontology.getOntologyID()), ontology.importsDeclarations(),
                    ontology.annotations(), ontology.axioms()).flatMap(items -> items);
        }
    }

    static void save(OWLOntology ontology, OWLDocumentFormat format, File file) throws Exception {
        if (format.isPrefixOWLDocumentFormat() && ontology.getFormat().isPrefixOWLDocumentFormat()) {
            format.asPrefixOWLDocumentFormat().copyPrefixesFrom(ontology.getFormat().asPrefixOWLDocumentFormat());
        }
        file.getParentFile().mkdirs();
        ontology.saveOntology(format, IRI.create(file));
    }
}
