import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;

/** Adds up each user's quantities in a cached store. Only the user and the quantity cross the repartition topic. */
final class Sum {
    private static final JsonFactory JSON = new JsonFactory();

    private Sum() {}

    static KStream<byte[], byte[]> apply(KStream<byte[], byte[]> orders, KeyValueBytesStoreSupplier store) {
        return orders
            .map((key, order) -> quantityByUser(order))
            .groupByKey(Grouped.with("aggregate", Serdes.ByteArray(), Serdes.Long()))
            .reduce(Long::sum, Materialized.<byte[], Long>as(store)
                .withKeySerde(Serdes.ByteArray())
                .withValueSerde(Serdes.Long())
                .withCachingEnabled())
            .toStream()
            .mapValues(total -> Long.toString(total).getBytes(StandardCharsets.US_ASCII));
    }

    /** Stops reading once it has both, though that leaves the rest of the order unvalidated. */
    private static KeyValue<byte[], Long> quantityByUser(byte[] order) {
        byte[] user = null;
        Long qty = null;
        try (JsonParser in = JSON.createParser(order)) {
            in.nextToken();
            for (String name; (user == null || qty == null) && (name = in.nextFieldName()) != null; ) {
                in.nextToken();
                switch (name) {
                    case "qty" -> qty = in.getLongValue();
                    case "user" -> user = readId(in);
                    default -> in.skipChildren();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return KeyValue.pair(user, qty);
    }

    private static byte[] readId(JsonParser in) throws IOException {
        byte[] id = null;
        for (String name; (name = in.nextFieldName()) != null; ) {
            in.nextToken();
            if (name.equals("id")) {
                id = in.getText().getBytes(StandardCharsets.UTF_8);
            } else {
                in.skipChildren();
            }
        }
        return id;
    }
}
