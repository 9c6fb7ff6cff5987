import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.CompressionType;
import org.rocksdb.DataBlockIndexType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/** Tunes RocksDB for a point read and a write of each record, at the least CPU. */
public final class RocksTuning implements RocksDBConfigSetter {
    /** The setting for the size of a memtable, in bytes. */
    static final String MEMTABLE_BYTES = "bench.memtable.bytes";

    // All partitions share one cache, with room for the blocks of ten million small keys.
    private static final Cache BLOCKS = new LRUCache(384L << 20);

    private final BloomFilter filter = new BloomFilter(10);

    /** Kafka Streams makes one for each store. */
    public RocksTuning() {}

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
        var table = (BlockBasedTableConfig) options.tableFormatConfig();
        table.setBlockCache(BLOCKS);
        table.setFilterPolicy(filter);
        table.setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash);
        options.setTableFormatConfig(table);

        // A filter spares most reads the search of a memtable.
        options.setMemtablePrefixBloomSizeRatio(0.05);
        options.setMemtableWholeKeyFiltering(true);
        options.setWriteBufferSize((Long) settings.get(MEMTABLE_BYTES));
        options.setMaxWriteBufferNumber(3);
        options.setCompressionType(CompressionType.NO_COMPRESSION);
    }

    @Override
    public void close(String store, Options options) {
        filter.close(); // the cache lasts as long as the process
    }
}
