package customtable;

import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.spark.connect.proto.Relation;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UrlDecode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.connect.planner.SparkConnectPlanner;
import org.apache.spark.sql.connect.plugin.CommandPlugin;
import org.apache.spark.sql.connect.plugin.ExpressionPlugin;
import org.apache.spark.sql.connect.plugin.RelationPlugin;
import org.sparkproject.connect.protobuf.Any;
import org.sparkproject.connect.protobuf.ByteString;
import org.sparkproject.connect.protobuf.DescriptorProtos.FileDescriptorProto;
import org.sparkproject.connect.protobuf.Descriptors.Descriptor;
import org.sparkproject.connect.protobuf.Descriptors.FileDescriptor;
import org.sparkproject.connect.protobuf.DynamicMessage;

/** The server's side of customtable.proto. A plugin declines what is not its own. */
public final class Plugins {
  public static final class Relations implements RelationPlugin {
    @Override
    public Optional<LogicalPlan> transform(byte[] raw, SparkConnectPlanner planner) {
      return Request.of(raw, "Scan").map(scan -> TableFile.read(planner.session(), scan.path("path")))
          .or(() -> Request.of(raw, "Append").map(append -> {
            long size = TableFile.append(append.path("path"), append.rows(planner));
            return planner.session().createDataset(List.of(size), Encoders.LONG()).toDF("rows");
          }))
          .map(rows -> rows.queryExecution().analyzed());
    }
  }

  public static final class Commands implements CommandPlugin {
    @Override
    public boolean process(byte[] raw, SparkConnectPlanner planner) {
      Optional<Request> create = Request.of(raw, "Create"), clone = Request.of(raw, "Clone");
      create.ifPresent(request -> TableFile.create(request.path("path"), request.rows(planner)));
      clone.ifPresent(request -> TableFile.copy(request.path("path"), request.path("target")));
      return create.isPresent() || clone.isPresent();
    }
  }

  public static final class Expressions implements ExpressionPlugin {
    @Override
    public Optional<Expression> transform(byte[] raw, SparkConnectPlanner planner) {
      return Request.of(raw, "Unescape").map(request -> new UrlDecode(request.cell(planner)));
    }
  }

  /**
   * A message, read by the descriptor in the jar. Spark has its own shaded protobuf, which
   * generated Java code would have to be relocated to.
   */
  private record Request(DynamicMessage message) {
    private static final FileDescriptor MESSAGES = TableFile.unchecked(() -> {
      try (InputStream in = Plugins.class.getResourceAsStream("messages.binpb")) {
        return FileDescriptor.buildFrom(FileDescriptorProto.parseFrom(in), new FileDescriptor[0]);
      }
    });

    static Optional<Request> of(byte[] raw, String name) {
      Descriptor type = MESSAGES.findMessageTypeByName(name);
      Any any = TableFile.unchecked(() -> Any.parseFrom(raw));
      return any.getTypeUrl().endsWith("/" + type.getFullName())
          ? Optional.of(new Request(TableFile.unchecked(() -> DynamicMessage.parseFrom(type, any.getValue()))))
          : Optional.empty();
    }

    Path path(String name) {
      return Path.of((String) field(name));
    }

    Dataset<Row> rows(SparkConnectPlanner planner) {
      Relation rows = TableFile.unchecked(() -> Relation.parseFrom((ByteString) field("rows")));
      return Dataset.ofRows(planner.session(), planner.transformRelation(rows));
    }

    Expression cell(SparkConnectPlanner planner) {
      ByteString cell = (ByteString) field("cell");
      return planner.transformExpression(TableFile.unchecked(() -> org.apache.spark.connect.proto.Expression.parseFrom(cell)));
    }

    private Object field(String name) {
      return message.getField(message.getDescriptorForType().findFieldByName(name));
    }
  }
}
