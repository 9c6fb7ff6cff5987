import java.time.Duration;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.state.Stores;

/**
 * Prints the final sum of each window that closes, until it is killed:
 * {@code Windows BROKERS GROUP STATE_DIR FIXED_TOPIC SESSION_TOPIC}.
 */
public final class Windows {
    private static final Duration GRACE = Duration.ofSeconds(3);
    private static final Duration RETENTION = Duration.ofDays(1);

    public static void main(String[] args) {
        var builder = new StreamsBuilder();
        var events = numbers(builder, args[3]);
        print("tumbling", sum(events, "tumbling", TimeWindows.ofSizeAndGrace(Duration.ofSeconds(5), GRACE)));
        print("hopping", sum(events, "hopping", TimeWindows.ofSizeAndGrace(Duration.ofSeconds(7), GRACE).advanceBy(Duration.ofSeconds(2))));
        print("session", numbers(builder, args[4])
            .windowedBy(SessionWindows.ofInactivityGapAndGrace(Duration.ofSeconds(1), GRACE))
            .reduce(Long::sum, Materialized.<String, Long>as(Stores.inMemorySessionStore("session", RETENTION))
                .withKeySerde(Serdes.String()).withValueSerde(Serdes.Long()).withLoggingDisabled()));

        new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
            StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, args[0],
            StreamsConfig.APPLICATION_ID_CONFIG, args[1],
            StreamsConfig.STATE_DIR_CONFIG, args[2],
            StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class,
            StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class,
            StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 100,
            StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0))).start();
    }

    private static KGroupedStream<String, Long> numbers(StreamsBuilder builder, String topic) {
        return builder.<String, String>stream(topic).mapValues(text -> Long.valueOf(text)).groupByKey();
    }

    private static KTable<Windowed<String>, Long> sum(KGroupedStream<String, Long> events, String name, TimeWindows windows) {
        var store = Stores.inMemoryWindowStore(name, RETENTION, Duration.ofMillis(windows.size()), false);
        return events.windowedBy(windows)
            .reduce(Long::sum, Materialized.<String, Long>as(store).withKeySerde(Serdes.String()).withValueSerde(Serdes.Long()).withLoggingDisabled());
    }

    private static void print(String kind, KTable<Windowed<String>, Long> sums) {
        sums.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded().withLoggingDisabled()))
            .toStream()
            .foreach((w, sum) -> System.out.printf("[\"%s\",\"%s\",%d,%d,%d]%n", kind, w.key(), w.window().start(), w.window().end(), sum));
    }
}
