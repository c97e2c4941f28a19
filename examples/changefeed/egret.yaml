# The addresses are those of `egret-engines up`. Kafka is at its default, localhost:9092.
profile: duckdb

profiles:
  duckdb:
    backend: duckdb
    state: ./state/duckdb
    sinks: &revenue
      revenue:
        postgres: {port: 15432, database: postgres, username: egret, password: "${PGPASSWORD}"}

  flink:
    backend: flink
    address: http://localhost:8083
    jobmanager: http://localhost:8081
    state: ./state/flink
    sinks: *revenue
