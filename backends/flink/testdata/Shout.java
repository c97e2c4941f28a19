import org.apache.flink.table.functions.ScalarFunction;

/** Adds exclamation marks to a text. */
public class Shout extends ScalarFunction {
    public String eval(String text, Long count) {
        return text == null || count == null ? null : text + "!".repeat(count.intValue());
    }
}
