import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import org.apache.kafka.streams.kstream.KStream;

/** Keeps paid orders and reshapes them, in one pass of Jackson's streaming parser and without a tree. */
final class Transform {
    private static final JsonFactory JSON = JsonFactory.builder()
        .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
        .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
        .build();

    private long id;
    private String user;
    private String country;
    private long qty;
    private double price;

    private Transform() {}

    static KStream<byte[], byte[]> apply(KStream<byte[], byte[]> orders) {
        return orders.flatMapValues(order -> {
            try {
                var fields = new Transform();
                return fields.readIfPaid(order) ? List.of(fields.payment()) : List.<byte[]>of();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    /** Gives up on an order as soon as it proves unpaid, though that leaves the rest of it unvalidated. */
    private boolean readIfPaid(byte[] order) throws IOException {
        boolean paid = false;
        try (JsonParser in = JSON.createParser(order)) {
            in.nextToken();
            for (String name; (name = in.nextFieldName()) != null; ) {
                in.nextToken();
                switch (name) {
                    case "id" -> id = in.getLongValue();
                    case "qty" -> qty = in.getLongValue();
                    case "price" -> price = in.getDoubleValue();
                    case "user" -> readUser(in);
                    case "status" -> {
                        paid = "paid".equals(in.getText());
                        if (!paid) {
                            return false;
                        }
                    }
                    default -> in.skipChildren();
                }
            }
        }
        return paid;
    }

    private void readUser(JsonParser in) throws IOException {
        for (String name; (name = in.nextFieldName()) != null; ) {
            in.nextToken();
            switch (name) {
                case "id" -> user = in.getText();
                case "country" -> country = in.getText();
                default -> in.skipChildren();
            }
        }
    }

    private byte[] payment() throws IOException {
        var bytes = new ByteArrayOutputStream(96);
        try (JsonGenerator out = JSON.createGenerator(bytes)) {
            out.writeStartObject();
            out.writeNumberField("id", id);
            out.writeStringField("user", user);
            out.writeStringField("country", country.toUpperCase(Locale.ROOT));
            out.writeNumberField("total", qty * price);
            out.writeEndObject();
        }
        return bytes.toByteArray();
    }
}
