package customtable;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The format: a line with the schema as JSON, then a line for each row. Cells are URL-encoded
 * text with | between them, and ~ is NULL. The driver does the I/O, so it suits small tables.
 */
final class TableFile {
  static void create(Path path, Dataset<Row> rows) {
    List<String> lines = encode(rows, rows.schema());
    lines.add(0, rows.schema().json());
    unchecked(() -> Files.write(path, lines, StandardOpenOption.CREATE_NEW));
  }

  /** Returns the table's new number of rows. */
  static long append(Path path, Dataset<Row> rows) {
    List<String> before = unchecked(() -> Files.readAllLines(path));
    List<String> added = encode(rows, (StructType) DataType.fromJson(before.get(0)));
    unchecked(() -> Files.write(path, added, StandardOpenOption.APPEND));
    return before.size() - 1 + added.size();
  }

  static void copy(Path path, Path target) {
    unchecked(() -> Files.copy(path, target));
  }

  static Dataset<Row> read(SparkSession spark, Path path) {
    List<String> lines = unchecked(() -> Files.readAllLines(path));
    List<Row> rows = lines.stream().skip(1)
        .map(line -> Arrays.stream(line.split("\\|", -1)).map(cell -> cell.equals("~") ? null : URLDecoder.decode(cell, UTF_8)))
        .map(cells -> RowFactory.create(cells.toArray()))
        .toList();
    StructType texts = new StructType();
    List<Column> typed = new ArrayList<>();
    for (StructField field : ((StructType) DataType.fromJson(lines.get(0))).fields()) {
      texts = texts.add(field.name(), DataTypes.StringType);
      typed.add(column(field).as(field.name()));
    }
    return spark.createDataFrame(rows, texts).select(typed.toArray(Column[]::new));
  }

  private static List<String> encode(Dataset<Row> rows, StructType schema) {
    Column[] texts = Arrays.stream(schema.fields()).map(field -> column(field).cast("string")).toArray(Column[]::new);
    List<String> lines = new ArrayList<>();
    for (Row row : rows.select(texts).collectAsList()) {
      StringJoiner line = new StringJoiner("|");
      for (int i = 0; i < row.size(); i++) {
        line.add(row.isNullAt(i) ? "~" : URLEncoder.encode(row.getString(i), UTF_8));
      }
      lines.add(line.toString());
    }
    return lines;
  }

  private static Column column(StructField field) {
    return new Column("`" + field.name().replace("`", "``") + "`").cast(field.dataType());
  }

  static <T> T unchecked(Callable<T> action) {
    try {
      return action.call();
    } catch (Exception cause) {
      throw new IllegalStateException(cause);
    }
  }
}
