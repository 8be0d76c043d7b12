import edu.stanford.nlp.trees.LabeledScoredTreeNode;
import edu.stanford.nlp.trees.PennTreeReader;
import edu.stanford.nlp.trees.Tree;
import edu.stanford.nlp.trees.tregex.TregexMatcher;
import edu.stanford.nlp.trees.tregex.TregexPattern;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;

/**
 * CoreNLP's side of benchmarks/tregex.py. Each line in is a request, with tabs between its fields.
 *
 * <p>"trees" and some trees in brackets replaces the trees. "match" and a pattern prints the matching nodes,
 * numbered in post-order through all the trees, or "null" if that takes too long. "time" and some patterns
 * prints the processor seconds that they took, and the count of each.
 */
public class TregexPeer {
  static final long MAX_STEPS = 2_000_000;
  static final List<Tree> trees = new ArrayList<>();
  static long stepsLeft;

  /** CoreNLP would take hours over some random patterns, and has no other way to be stopped. */
  static class Watched extends LabeledScoredTreeNode {
    /** Copies the tree, and lists the copy's nodes in post-order. */
    Watched(Tree tree, List<Tree> nodes) {
      super(tree.label());
      setChildren(Arrays.stream(tree.children()).map(child -> new Watched(child, nodes)).toArray(Tree[]::new));
      nodes.add(this);
    }

    @Override
    public Tree[] children() {
      if (--stepsLeft < 0) {
        throw new CancellationException();
      }
      return super.children();
    }
  }

  public static void main(String[] arguments) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      List<String> fields = List.of(line.split("\t"));
      List<String> given = fields.subList(1, fields.size());
      if (fields.get(0).equals("trees")) {
        trees.clear();
        for (String text : given) {
          trees.add(new PennTreeReader(new StringReader(text)).readTree());
        }
      } else {
        System.out.println(fields.get(0).equals("match") ? match(given.get(0)) : time(given));
      }
    }
  }

  static String match(String text) {
    List<Integer> found = new ArrayList<>();
    List<Tree> nodes = new ArrayList<>();
    stepsLeft = MAX_STEPS;
    try {
      TregexPattern pattern = TregexPattern.compile(text);
      for (Tree tree : trees) {
        int first = nodes.size();
        Tree root = new Watched(tree, nodes);
        // Asking node by node spares it the list of every way in which each one matches.
        for (int node = first; node < nodes.size(); node++) {
          if (pattern.matcher(root).matchesAt(nodes.get(node))) {
            found.add(node);
          }
        }
      }
    } catch (CancellationException error) {
      return "null";
    } catch (RuntimeException error) {
      return error.getClass().getSimpleName();
    }
    return found.toString();
  }

  static String time(List<String> texts) {
    List<TregexPattern> patterns = texts.stream().map(TregexPattern::compile).toList();
    int[] counts = new int[patterns.size()];
    long started = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    for (Tree tree : trees) {
      for (int i = 0; i < counts.length; i++) {
        for (TregexMatcher matcher = patterns.get(i).matcher(tree); matcher.findNextMatchingNode(); ) {
          counts[i]++;
        }
      }
    }
    double seconds = (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - started) / 1e9;
    return "[" + seconds + ", " + Arrays.toString(counts) + "]";
  }
}
