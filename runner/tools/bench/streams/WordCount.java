import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/** Counts words in a cached in-memory store. */
final class WordCount {
    // Only the word need cross the repartition topic, but count() skips null values.
    private static final byte[] EMPTY = {};

    private WordCount() {}

    static KStream<byte[], byte[]> apply(KStream<byte[], byte[]> lines) {
        return lines
            .flatMap((key, line) -> words(line))
            .groupByKey(Grouped.as("aggregate"))
            .count(Materialized.<byte[], Long>as(Stores.inMemoryKeyValueStore("counts"))
                .withKeySerde(Serdes.ByteArray())
                .withValueSerde(Serdes.Long())
                .withCachingEnabled())
            .toStream()
            .mapValues(count -> Long.toString(count).getBytes(StandardCharsets.US_ASCII));
    }

    private static List<KeyValue<byte[], byte[]>> words(byte[] line) {
        var words = new ArrayList<KeyValue<byte[], byte[]>>();
        int start = 0;
        for (int i = 0; i <= line.length; i++) {
            if (i == line.length || (line[i] & 0xff) <= ' ') {
                if (i > start) {
                    words.add(KeyValue.pair(Arrays.copyOfRange(line, start, i), EMPTY));
                }
                start = i + 1;
            }
        }
        return words;
    }
}
