# The addresses are those of `egret-engines up` and of compose.yaml.
# The Kafka profiles need the topics payment_msg and totals to exist.
profile: sample

profiles:
  sample:
    backend: duckdb

  local:
    backend: duckdb
    state: ./state/local
    sources:
      payments: {files: {path: ./in, format: json}}
    sinks:
      totals: {files: {path: ./out, format: json}}

  duckdb:
    backend: duckdb
    state: ./state/duckdb
    sources: &payments
      payments: {kafka: {brokers: ["localhost:9092"], topic: payment_msg}}
    sinks: &totals
      totals: {kafka: {brokers: ["localhost:9092"], topic: totals}}

  flink:
    backend: flink
    address: http://localhost:8083
    jobmanager: http://localhost:8081
    state: ./state/flink
    sources: *payments
    sinks: *totals

  risingwave:
    backend: risingwave
    address: postgres://root@localhost:4566/dev
    sources: *payments
    sinks: *totals

  spark:
    backend: spark
    address: sc://localhost:15002
    state: ./state/spark
    settings: {spark.sql.shuffle.partitions: 4}
    sources: *payments
    sinks: *totals
