# Kafka, Spark, Flink and RisingWave, for users with Docker: docker compose up
#
# UNTESTED: this file has never been run. cmd/egret-engines is the tested way
# to start Kafka, Spark and Flink; see docs/engines.md.
#
# The services share one network, so localhost:9092 is the broker for the
# engines and for you. They see this folder at the path that you do.
name: egret

x-engine: &engine
  network_mode: service:kafka
  user: root
  depends_on:
    kafka: {condition: service_healthy}
    jars: {condition: service_completed_successfully}
  volumes:
    - jars:/jars:ro
    - ${PWD}:${PWD}

x-flink: &flink
  <<: *engine
  image: flink:2.2.1-java17
  entrypoint: [bash, -c, 'cp /jars/flink/*.jar /opt/flink/lib/ && exec "$$@"', flink]

services:
  kafka:
    image: apache/kafka:4.2.2
    ports:
      - 127.0.0.1:9092:9092 # Kafka
      - 127.0.0.1:15002:15002 # Spark Connect
      - 127.0.0.1:8081:8081 # Flink JobManager
      - 127.0.0.1:8083:8083 # Flink SQL Gateway
      - 127.0.0.1:4566:4566 # RisingWave
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9096
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://localhost:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9096
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_TRANSACTION_MAX_TIMEOUT_MS: 7200000
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9092", --list]
      interval: 10s
      retries: 12

  # Fetches the connector jars that the images lack.
  jars:
    image: maven:3-eclipse-temurin-17
    volumes:
      - jars:/jars
    entrypoint: [bash, -ec]
    command:
      - |
        copy() { mvn --batch-mode --quiet dependency:copy -DoutputDirectory="/jars/$$1" -Dartifact="$$2"; }
        copy flink org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2
        copy spark org.apache.spark:spark-sql-kafka-0-10_2.13:4.1.4
        copy spark org.apache.spark:spark-token-provider-kafka-0-10_2.13:4.1.4
        copy spark org.apache.kafka:kafka-clients:3.9.1
        copy spark org.apache.commons:commons-pool2:2.12.1

  spark:
    <<: *engine
    image: apache/spark:4.1.4
    entrypoint:
      - /opt/spark/bin/spark-submit
      - --class=org.apache.spark.sql.connect.service.SparkConnectServer
      - --master=local[*]
      - --driver-memory=2g
      - --driver-class-path=/jars/spark/*
      - --conf=spark.connect.session.manager.defaultSessionTimeout=-1
      - spark-internal

  flink-jobmanager:
    <<: *flink
    command: [/opt/flink/bin/jobmanager.sh, start-foreground, -Drest.bind-address=0.0.0.0]

  flink-taskmanager:
    <<: *flink
    command: [/opt/flink/bin/taskmanager.sh, start-foreground, -Dtaskmanager.numberOfTaskSlots=8]

  flink-gateway:
    <<: *flink
    command:
      - /opt/flink/bin/sql-gateway.sh
      - start-foreground
      - -Drest.address=localhost
      - -Dsql-gateway.endpoint.rest.address=localhost
      - -Dsql-gateway.endpoint.rest.bind-address=0.0.0.0

  risingwave:
    <<: *engine
    image: risingwavelabs/risingwave:v3.0.3
    command: [single_node]

volumes:
  jars:
