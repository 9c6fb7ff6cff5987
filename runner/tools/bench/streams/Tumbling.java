import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.state.Stores;

/**
 * Gives the final count and quantity of each user's orders in each window. Both are
 * halves of one long, so that the store's values need no serde of their own.
 */
final class Tumbling {
    private static final JsonFactory JSON = new JsonFactory();
    private static final Duration SIZE = Duration.ofMinutes(5);
    private static final Duration GRACE = Duration.ofSeconds(10);
    private static final long ONE_ORDER = 1L << 32;

    private Tumbling() {}

    /** Emitting on close from an uncached store costs less than with a cache, and far less than suppress. */
    static KStream<byte[], byte[]> apply(KStream<byte[], byte[]> orders) {
        // A window must outlast its closing, or it expires before it is emitted.
        var store = Stores.inMemoryWindowStore("windows", SIZE.plus(GRACE).plusMinutes(1), SIZE, false);
        return orders
            .mapValues(order -> ONE_ORDER + quantity(order))
            .groupByKey(Grouped.with(Serdes.ByteArray(), Serdes.Long()))
            .windowedBy(TimeWindows.ofSizeAndGrace(SIZE, GRACE))
            .emitStrategy(EmitStrategy.onWindowClose())
            .reduce(Long::sum, Materialized.<byte[], Long>as(store)
                .withKeySerde(Serdes.ByteArray())
                .withValueSerde(Serdes.Long())
                .withCachingDisabled())
            .toStream()
            .map(Tumbling::result);
    }

    /** Stops reading there, though that leaves the rest of the order unvalidated. */
    private static long quantity(byte[] order) {
        try (JsonParser in = JSON.createParser(order)) {
            in.nextToken();
            while (!in.nextFieldName().equals("qty")) {
                in.nextToken();
                in.skipChildren();
            }
            return in.nextLongValue(0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static KeyValue<byte[], byte[]> result(Windowed<byte[]> user, long both) {
        var json = "{\"orders\":" + both / ONE_ORDER + ",\"qty\":" + both % ONE_ORDER + ",\"start\":" + user.window().start() + "}";
        return KeyValue.pair(user.key(), json.getBytes(StandardCharsets.US_ASCII));
    }
}
