import org.apache.spark.sql.api.java.UDF2;

public class Shout implements UDF2<String, Long, String> {
  @Override
  public String call(String text, Long marks) {
    return text == null ? null : text + "!".repeat(marks.intValue());
  }
}
