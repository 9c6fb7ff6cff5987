import java.util.Map;
import java.util.Properties;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.state.Stores;

/** Does one of the benchmark's workloads in the Kafka Streams DSL: {@code Peer WORKLOAD STATE_DIR}. */
public final class Peer {
    // Keys and values stay bytes, so that no job pays for decoding that it does not need.
    private static final Map<String, UnaryOperator<KStream<byte[], byte[]>>> WORKLOADS = Map.of(
        "forward", records -> records,
        "transform", Transform::apply,
        "wordcount", WordCount::apply,
        "sum", orders -> Sum.apply(orders, Stores.inMemoryKeyValueStore("sums")),
        "sum10m", orders -> Sum.apply(orders, Stores.persistentTimestampedKeyValueStore("sums")),
        "tumbling", Tumbling::apply,
        "restart", orders -> Sum.apply(orders, Stores.persistentTimestampedKeyValueStore("sums")));

    private Peer() {}

    public static void main(String[] args) {
        var builder = new StreamsBuilder();
        WORKLOADS.get(args[0]).apply(builder.stream(System.getenv("IN"))).to(System.getenv("OUT"));

        var settings = settings(args[1]);
        if (args[0].equals("restart")) {
            tuneForRestarts(settings);
        }
        if (commitMillis() < 1000) {
            tuneForLatency(settings);
        }
        var streams = new KafkaStreams(builder.build(), settings);
        streams.setUncaughtExceptionHandler(error -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
            return null;
        });
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
            Runtime.getRuntime().halt(0); // SIGTERM would make it 143
        }));
        streams.start();
    }

    private static Properties settings(String stateDir) {
        var p = new Properties();
        p.put(StreamsConfig.APPLICATION_ID_CONFIG, System.getenv("NAME"));
        p.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, System.getenv("KAFKA_BROKERS"));
        p.put(StreamsConfig.STATE_DIR_CONFIG, stateDir);
        p.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
        p.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);

        // Equal for all subjects.
        p.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        p.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, commitMillis());
        p.put(StreamsConfig.producerPrefix(ProducerConfig.COMPRESSION_TYPE_CONFIG), System.getenv("COMPRESSION"));

        // The cache holds every key that a commit touches, so that each is written once.
        p.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 64L << 20);
        p.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, RocksTuning.class);
        p.put(RocksTuning.MEMTABLE_BYTES, 32L << 20);
        // The broker and the producers need the other cores, and more threads do less for each CPU-second.
        p.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, Math.max(Math.min(Runtime.getRuntime().availableProcessors() / 2, 8), 1));
        p.put(StreamsConfig.TOPOLOGY_OPTIMIZATION_CONFIG, StreamsConfig.OPTIMIZE);
        p.put(StreamsConfig.MAX_TASK_IDLE_MS_CONFIG, StreamsConfig.MAX_TASK_IDLE_MS_DISABLED);

        // Otherwise closed windows are looked for once a second, and the last ones wait for more input.
        p.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_WINDOWED_AGGREGATION, 0L);

        // Large polls, and room for them, so that partitions are not paused and resumed all the time.
        p.put(StreamsConfig.consumerPrefix(ConsumerConfig.MAX_POLL_RECORDS_CONFIG), 2_000);
        p.put(StreamsConfig.BUFFERED_RECORDS_PER_PARTITION_CONFIG, 4_000);
        p.put(StreamsConfig.consumerPrefix(ConsumerConfig.MAX_PARTITION_FETCH_BYTES_CONFIG), 1 << 20);

        p.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 512 << 10);
        p.put(StreamsConfig.producerPrefix(ProducerConfig.LINGER_MS_CONFIG), 100);
        p.put(StreamsConfig.producerPrefix(ProducerConfig.MAX_REQUEST_SIZE_CONFIG), 8 << 20);
        p.put(StreamsConfig.producerPrefix(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG), 60_000);

        // The kernel sizes socket buffers, as it does for the Go subjects.
        p.put(StreamsConfig.SEND_BUFFER_CONFIG, -1);
        p.put(StreamsConfig.RECEIVE_BUFFER_CONFIG, -1);
        return p;
    }

    private static long commitMillis() {
        return Long.parseLong(System.getenv("COMMIT_INTERVAL").replace("ms", ""));
    }

    private static void tuneForLatency(Properties p) {
        // A commit is then never long overdue, and has little left to flush.
        p.put(StreamsConfig.POLL_MS_CONFIG, 10);
        p.put(StreamsConfig.producerPrefix(ProducerConfig.LINGER_MS_CONFIG), 5);
    }

    private static void tuneForRestarts(Properties p) {
        // The new process takes the old one's place in the group, without waiting for its session to end.
        p.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG), "peer");
        // Without this, exactly-once wipes the store after a crash and restores all of it.
        p.put(StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG, true);
        // Stores have no write-ahead log, so what a memtable held must be restored.
        p.put(RocksTuning.MEMTABLE_BYTES, 1L << 20);
        p.put(StreamsConfig.restoreConsumerPrefix(ConsumerConfig.MAX_PARTITION_FETCH_BYTES_CONFIG), 8 << 20);
    }
}
